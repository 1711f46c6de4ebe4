"""Reads the processed CSV files of CSE-CIC-IDS2018 (Sharafaldin et al., 2018)."""

from pathlib import Path

import polars as pl

from netrep.datasets.families import by_name, with_classes
from netrep.datasets.text import convert
from netrep.errors import NetrepError
from netrep.io.delimited import find_layout
from netrep.store.facts import TableFacts

# The names are the publisher's, its spelling included.
FAMILIES = {
    "benign": "benign",
    "bot": "bot",
    "brute-force": "ftp-bruteforce, ssh-bruteforce",
    "ddos": "ddos attack-hoic, ddos attack-loic-udp, ddos attacks-loic-http",
    "dos": """dos attacks-goldeneye, dos attacks-hulk, dos attacks-slowhttptest,
        dos attacks-slowloris""",
    "infiltration": "infilteration, infiltration",
    "web": "brute force -web, brute force -xss, sql injection",
}
TEXT = ["flow_id", "src_ip", "dst_ip", "timestamp", "label"]
FIRST_HOUR = 8  # the clock has 12 hours and no AM or PM, and a day's traffic starts after eight


def run(out: Path, file: str, label: str | None) -> TableFacts:
    path = Path(file)
    layout = find_layout(path, ["label", "flow_duration"])
    if not layout.has_header or (label and "label" not in layout.names):
        raise NetrepError(f"{path} has no header with a Label column: use a published file.")

    def finish(table: pl.DataFrame) -> pl.DataFrame:
        table = with_classes(table, path, pl.col("label"), by_name(FAMILIES, ","), label)
        if "timestamp" not in table.columns:
            return table
        time = pl.col("timestamp").str.to_datetime("%d/%m/%Y %T", time_unit="ns", strict=False)
        time += pl.duration(hours=12 * (time.dt.hour() < FIRST_HOUR))
        return table.with_columns(start=time).drop("timestamp")

    return convert(out, path, layout, finish, TEXT)
