"""Reads UNSW-NB15 (Moustafa and Slay, 2015): the training and testing sets, or the raw files."""

from pathlib import Path

import polars as pl

from netrep.datasets import classes
from netrep.datasets.families import with_classes
from netrep.datasets.text import convert
from netrep.errors import NetrepError
from netrep.io.delimited import find_layout
from netrep.store.facts import TableFacts

# The raw files have no header. Where the two sets have the same column, this is their name for it.
RAW = """
    src_ip src_port dst_ip dst_port proto state dur sbytes dbytes sttl dttl sloss dloss service
    sload dload spkts dpkts swin dwin stcpb dtcpb smean dmean trans_depth response_body_len sjit
    djit start end sinpkt dinpkt tcprtt synack ackdat is_sm_ips_ports ct_state_ttl
    ct_flw_http_mthd is_ftp_login ct_ftp_cmd ct_srv_src ct_srv_dst ct_dst_ltm ct_src_ltm
    ct_src_dport_ltm ct_dst_sport_ltm ct_dst_src_ltm attack_cat label
""".split()
TEXT = ["src_ip", "dst_ip", "proto", "state", "service", "attack_cat", "label"]
CLASSES = "normal analysis backdoor dos exploits fuzzers generic reconnaissance shellcode worms"
ROWS = {"training": 175_341, "testing": 82_332}


def run(out: Path, file: str, label: str | None) -> TableFacts:
    path = Path(file)
    layout = find_layout(path, ["attack_cat", "sttl"])
    is_raw = len(layout.names) == len(RAW)
    if is_raw:
        layout = layout._replace(names=RAW)
    if not ({"attack_cat", "label"} if label else {"sttl"}) <= set(layout.names):
        raise NetrepError(
            f"{path} has neither attack_cat and label nor the raw files' 49 columns: "
            "use a published file, or format: table."
        )

    def finish(table: pl.DataFrame) -> pl.DataFrame:
        if label:
            table = table.with_columns(map(classes.keyed, table.select("attack_cat", "label")))
        name = pl.col("attack_cat").replace("backdoors", "backdoor")
        name = pl.when(name == "", pl.col("label") == "0").then(pl.lit("normal")).otherwise(name)
        table = with_classes(table, path, name, {c: c for c in CLASSES.split()}, label)
        if is_raw:
            nanoseconds = pl.col("start", "end").cast(pl.Int64, strict=False) * 10**9
            table = table.with_columns(nanoseconds.cast(pl.Datetime("ns", "UTC")))
        return table.drop("attack_cat", "id", strict=False)

    facts = convert(out, path, layout, finish, TEXT)
    for named, other in ("training", "testing"), ("testing", "training"):
        if named in path.name.lower() and facts["rows"] == ROWS[other]:
            raise NetrepError(
                f"{path} has the {other} set's {ROWS[other]:,} rows; many mirrors swap the two "
                "names, so swap them back."
            )
    return facts
