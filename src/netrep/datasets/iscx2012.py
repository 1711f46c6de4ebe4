"""Reads the labelled flows of ISCX2012 (Shiravi et al., 2012), as XML or converted to CSV."""

import re
from collections import Counter
from collections.abc import Iterator
from itertools import islice
from pathlib import Path
from xml.etree.ElementTree import Element, ParseError, TreeBuilder, XMLParser

import polars as pl

from netrep.datasets.text import write_table
from netrep.errors import NetrepError
from netrep.io.archives import open_source, unpacked_name
from netrep.io.delimited import LINE, blocks, find_layout, parse_text
from netrep.store.facts import TableFacts

NUMBERS = {
    "sourceport": "src_port",
    "destinationport": "dst_port",
    "totalsourcebytes": "src_bytes",
    "totaldestinationbytes": "dst_bytes",
    "totalsourcepackets": "src_packets",
    "totaldestinationpackets": "dst_packets",
}
TEXTS = {
    "source": "src_ip",
    "destination": "dst_ip",
    "protocolname": "protocol",
    "appname": "application",
    "direction": "direction",
    "sourcetcpflagsdescription": "src_flags",
    "destinationtcpflagsdescription": "dst_flags",
}
TIMES = {"startdatetime": "start", "stopdatetime": "end"}
PAYLOADS = ["sourcepayloadasbase64", "destinationpayloadasbase64"]  # the UTF ones lose line ends
FIELDS = [*NUMBERS, *TEXTS, *TIMES, *PAYLOADS, "tag"]
# A flow's tag says only 'Attack'; which one follows from the day in June.
ATTACKS = {
    12: "brute-force", 13: "infiltration", 14: "http-dos", 15: "ddos", 16: "brute-force",
    17: "brute-force",
}  # fmt: skip
BEHIND_UTC = pl.duration(hours=3, time_unit="ns")
# The files hold NULs and other bytes that XML forbids, all in fields that are not used.
NOT_TEXT = bytes(b for b in range(256) if b > 126 or (b < 32 and b not in b"\t\n\r"))
LONGEST_FLOW = 1 << 24


def run(out: Path, file: str, label: str | None) -> TableFacts:
    """Read one of ISCX2012's files.

    `label` changes nothing, because each attack is a family of its own.
    """
    path, skipped = Path(file), Counter[str]()
    is_csv = unpacked_name(path).lower().endswith(".csv")
    parts = _csv(path, skipped) if is_csv else _xml(path, skipped)
    return {"rows": write_table(out, path, (_flows(path, p) for p in parts)), "skipped": skipped}


def _csv(path: Path, skipped: Counter[str]) -> Iterator[pl.DataFrame]:
    layout = find_layout(path, ["appname"])
    for block in blocks(path, layout):
        cells = parse_text(path, block, layout, skipped).rename({"label": "tag"}, strict=False)
        yield cells.with_columns(
            pl.lit(None, pl.String).alias(name) for name in FIELDS if name not in cells.columns
        )


def _xml(path: Path, skipped: Counter[str]) -> Iterator[pl.DataFrame]:
    rows, first = _xml_rows(path, skipped), 1
    while part := list(islice(rows, 20_000)):
        cells = pl.DataFrame(part, dict.fromkeys(FIELDS, pl.String), orient="row")
        yield cells.select(pl.all().str.strip_chars().replace("", None)).with_row_index(LINE, first)
        first += len(part)


def _xml_rows(path: Path, skipped: Counter[str]) -> Iterator[list[str | None]]:
    """Yield a row for each flow of an XML file. Its fields are optional and come in any order."""
    try:
        for element in _elements(path):
            fields = {child.tag.lower(): child.text for child in element}
            if fields.keys().isdisjoint(FIELDS):
                skipped["element that is no flow"] += 1
            else:
                yield list(map(fields.get, FIELDS))
    except (ParseError, LookupError, ValueError) as error:
        raise NetrepError(f"{path} is not whole XML of flows ({error}): get it again.") from None


def _elements(path: Path) -> Iterator[Element]:
    """Yield the root's children.

    They are taken from the tree as it grows, since an event for each tag is slow.
    """
    builder = TreeBuilder()
    above, parser, waiting = builder.start("above", {}), XMLParser(target=builder), 0
    with open_source(path) as stream:
        while data := stream.read(1 << 16):
            waiting += len(data)
            if waiting > LONGEST_FLOW or (not len(above) and b"<!ENTITY" in data):
                raise ParseError("it defines entities, or has a flow of more than 16 MB")
            # With every & escaped, a stray one does no harm and no entity can expand.
            parser.feed(data.translate(None, NOT_TEXT).replace(b"&", b"&amp;"))
            if len(above) and len(above[0]) > 1:  # the last one may be unfinished
                yield from above[0][:-1]
                del above[0][:-1]
                waiting = 0
    parser.close()
    yield from above[0]


def _flows(path: Path, cells: pl.DataFrame) -> pl.DataFrame:
    parsed = {
        **{name: pl.col(name).cast(pl.Float64, strict=False) for name in NUMBERS},
        **{name: _time(pl.col(name)) for name in TIMES},
        **{name: _bytes(pl.col(name)) for name in PAYLOADS},
        "tag": pl.col("tag").str.to_lowercase().replace_strict(
            {"normal": False, "attack": True}, default=None
        ),
    }  # fmt: skip
    table = cells.with_columns(**parsed)
    for name in parsed:
        is_needed = cells[name].is_not_null() | (name == "tag")
        if len(unread := cells.filter(table[name].is_null() & is_needed)):
            row = unread[LINE][0]
            raise NetrepError(f"{path}, row {row}: its {name} cannot be read; get the file again.")

    table = table.rename(NUMBERS | TEXTS | TIMES)
    named = re.search(r"jun(\d\d)", path.name.lower())
    local_end = pl.col("end") - BEHIND_UTC
    day = pl.lit(int(named[1])) if named else local_end.dt.day()
    attack = day.replace_strict(ATTACKS, default="attack")
    label = pl.when("tag").then(attack).otherwise(pl.lit("normal"))
    return table.select(
        *NUMBERS.values(),
        *TEXTS.values(),
        *TIMES.values(),
        duration=(pl.col("end") - pl.col("start")).dt.total_seconds().cast(pl.Float64),
        payload=pl.col(PAYLOADS[0]).fill_null(b"") + pl.col(PAYLOADS[1]).fill_null(b""),
        attack=label,
        label=label,
    )


def _time(text: pl.Expr) -> pl.Expr:
    forms = "%Y-%m-%dT%T", "%Y-%m-%d %T", "%m/%d/%Y %T", "%m/%d/%Y %R"
    local = pl.coalesce(text.str.to_datetime(form, time_unit="ns", strict=False) for form in forms)
    return (local + BEHIND_UTC).dt.replace_time_zone("UTC")


def _bytes(base64: pl.Expr) -> pl.Expr:
    return base64.str.replace_all(r"&#\w+;|\s", "").str.decode("base64", strict=False)
