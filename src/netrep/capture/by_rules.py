"""Labels flows by addresses, ports and time windows. The first rule that matches decides."""

import re
from collections.abc import Iterator
from functools import cache
from ipaddress import ip_address, ip_network
from pathlib import Path
from typing import Any

import polars as pl

from netrep.config.base import validate
from netrep.config.rules import Rule
from netrep.errors import NetrepError
from netrep.io.delimited import LINE, Layout, find_layout, read_cells
from netrep.store.facts import LabelFacts
from netrep.store.records import LabelRecord
from netrep.store.settings import LabelSettings, Params

NOTES = ("note", "notes", "comment", "comments", "remarks", "description")  # columns to ignore
WHOLE_LINES = "\x1f"  # a separator that no line holds
COLUMNS = ["src_ip", "dst_ip", "src_port", "dst_port", "protocol", "start", "end"]


def job(out: Path, settings: LabelSettings) -> LabelRecord:
    clock = settings.zone, settings.offset
    facts = run(out, settings.flows, settings.rules, settings.files, *clock, settings.default)
    return LabelRecord(settings=settings, **facts)


def run(
    out: Path,
    flows: str,
    rules: list[Params],
    files: list[str],
    zone: str | None,
    offset: float,
    default: str,
) -> LabelFacts:
    table = pl.read_parquet(Path(flows, "flows.parquet"), columns=COLUMNS, glob=False)
    times = table["start"].min(), table["end"].max()
    table = table.with_columns(pl.col("start", "end").dt.epoch("ns"))
    addresses = pl.concat([table["src_ip"], table["dst_ip"]]).unique()
    parsed = cache(lambda: [(text, ip_address(text)) for text in addresses])

    @cache
    def members(network: str) -> list[str]:
        block = ip_network(network)
        if block.num_addresses == 1:
            return [str(block.network_address)]
        return [text for text, address in parsed() if address in block]

    written = [(f"rule {number}", rule) for number, rule in enumerate(rules, 1)]
    written += [row for file in files for row in _read_rules(Path(file))]
    labels = pl.repeat(None, len(table), dtype=pl.String, eager=True).alias("label")
    report, edges = {}, []
    for where, given in written:
        rule = validate(Rule, given, f"In {where}")
        try:
            start, end = rule.window(zone, offset)
        except ValueError as error:
            raise NetrepError(f"In {where}: {error}") from None
        conditions, sticks_out = list(_conditions(rule, members)), pl.lit(False)
        if start is not None:
            conditions.append(pl.col("end") >= start)
            sticks_out |= pl.col("start") < start
        if end is not None:
            conditions.append(pl.col("start") <= end)
            sticks_out |= pl.col("end") > end
        hit = table.select(pl.all_horizontal(conditions)).to_series()
        new = hit & labels.is_null()
        labels = labels.scatter(new.arg_true(), rule.label)
        report[f"{where} ({rule.label})"] = {
            "matched": int(hit.sum()),
            "labelled": int(new.sum()),
            "partly_in_window": len(table.filter(new, sticks_out)),
        }
        edges += [edge for edge in (start, end) if edge is not None]
    labels.fill_null(default).to_frame().write_parquet(out / "labels.parquet")

    span = "flows run from {:%F %T} to {:%F %T} UTC".format(*times) if len(table) else ""
    if edges:
        first, last = pl.Series([min(edges), max(edges)]).cast(pl.Datetime("ns"))
        span += f", and the windows from {first:%F %T} to {last:%F %T}"
    return {"rules": report, "span": span}


def _conditions(rule: Rule, members: Any) -> Iterator[pl.Expr]:
    def at(end: str, networks: list[str]) -> pl.Expr:
        found = [address for network in networks for address in members(network)]
        return pl.col(f"{end}_ip").is_in(found) | (not networks)

    def on(end: str, ranges: list[str]) -> pl.Expr:
        port = pl.col(f"{end}_port")
        inside = (port.is_between(int(a), int(b)) for a, b in (text.split("-") for text in ranges))
        return pl.any_horizontal(not ranges, *inside)

    yield at("src", rule.src) & at("dst", rule.dst)
    yield (at("src", rule.hosts) & at("dst", rule.peers)) | (
        at("dst", rule.hosts) & at("src", rule.peers)
    )
    yield on("src", rule.src_ports) & on("dst", rule.dst_ports)
    yield on("src", rule.ports) | on("dst", rule.ports)
    if rule.protocol is not None:
        yield pl.col("protocol") == rule.protocol


def _read_rules(path: Path) -> Iterator[tuple[str, Params]]:
    """Yield a rule for each row, with its place in the file.

    A file without a header is a list, with an address or a pair of addresses on each line.
    """
    layout = find_layout(path, Rule.model_fields)
    if not layout.has_header:
        layout = Layout(WHOLE_LINES, ["addresses"], False, 0, [])
    for row in read_cells(path, layout).iter_rows(named=True):
        where = f"{path}, line {row.pop(LINE)}"
        if not layout.has_header:
            addresses = re.findall(r'[^\s,;|"\ufeff]+', row["addresses"])
            if len(addresses) > 2:
                raise NetrepError(
                    f"{where} is no address or pair: add a header that names columns."
                )
            row = dict(zip(("hosts", "peers"), addresses, strict=False))
        if rule := {
            key: cell for key, cell in row.items() if cell is not None and key not in NOTES
        }:
            yield where, rule
