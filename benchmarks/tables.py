"""Wall time and peak memory of reading CSE-CIC-IDS2018's format: netrep against pandas.

Usage: python benchmarks/tables.py [ROWS...]    (default: 1,600,000 and 16,000,000)

The rows are synthetic, with the publisher's 80 columns, repeated headers, NaN and Infinity. Both
sides drop those headers, parse the times, give the labels their families, and write float32
Parquet. pandas reads in chunks, as it must to stay in memory. Each side is a process of its own.
"""

import sys
import tempfile
from pathlib import Path

from common import measure

DISTINCT = 200_000


def write_table(path: Path, rows: int) -> None:
    import numpy as np
    import polars as pl

    random = np.random.default_rng(0)
    columns = {"Dst Port": random.integers(65536, size=DISTINCT), "Protocol": 6}
    seconds = pl.Series(1_519_000_000 + random.integers(86400, size=DISTINCT))
    columns["Timestamp"] = pl.from_epoch(seconds).dt.to_string("%d/%m/%Y %I:%M:%S")
    for number in range(76):  # about 400 bytes a row, like the real files
        values = random.lognormal(6, 3, DISTINCT) * (random.random(DISTINCT) < 0.55)
        columns[f"Stat {number}"] = values.round(5) if number % 3 == 0 else values.astype(int)
    columns["Stat 0"][::997], columns["Stat 0"][::991] = np.nan, np.inf
    columns["Label"] = random.choice(["Benign", "Bot", "DoS attacks-Hulk"], DISTINCT)
    header, _, body = pl.DataFrame(columns).write_csv().replace("inf", "Infinity").partition("\n")
    with path.open("w") as file:
        for done in range(0, rows, DISTINCT):
            file.write(header + "\n" if done % (5 * DISTINCT) == 0 else "")
            file.write(body)


def with_pandas(file: str, out: Path) -> None:
    import pandas as pd
    import pyarrow as pa
    import pyarrow.parquet as pq

    families = {"benign": "benign", "bot": "bot", "dos attacks-hulk": "dos"}
    writer = None
    for chunk in pd.read_csv(file, chunksize=100_000, low_memory=False):
        chunk = chunk[chunk["Label"] != "Label"]
        table = chunk.drop(columns=["Timestamp", "Label"]).astype("float32")
        start = pd.to_datetime(chunk["Timestamp"], format="%d/%m/%Y %H:%M:%S")
        table["start"] = start + pd.to_timedelta(12 * (start.dt.hour < 8), unit="h")
        table["attack"] = chunk["Label"].str.strip().str.lower()
        table["label"] = table["attack"].map(families)
        arrow = pa.Table.from_pandas(table, preserve_index=False)
        options = {"compression": "lz4", "use_dictionary": False, "write_statistics": False}
        writer = writer or pq.ParquetWriter(out / "flows.parquet", arrow.schema, **options)
        writer.write_table(arrow)
    writer.close()


def with_netrep(file: str, out: Path) -> None:
    from netrep.datasets.cse_cic_ids2018 import run

    run(out, file, "label")


def main(sizes: list[int], folder: Path) -> None:
    print(f"{'rows':>12}{'GB':>6}{'pandas s':>10}{'GB':>6}{'netrep s':>10}{'GB':>6}{'ratio':>7}")
    for rows in sizes:
        write_table(path := folder / "table.csv", rows)
        (a, a_memory), (b, b_memory) = (measure(__file__, side, path) for side in SIDES)
        line = f"{rows:12,}{path.stat().st_size / 1e9:6.1f}{a:10.1f}{a_memory:6.2f}"
        print(f"{line}{b:10.1f}{b_memory:6.2f}{a / b:7.1f}", flush=True)


SIDES = {"--pandas": with_pandas, "--netrep": with_netrep}

if __name__ == "__main__":
    if sys.argv[1:] and sys.argv[1] in SIDES:
        SIDES[sys.argv[1]](sys.argv[2], Path(sys.argv[2]).parent)
    else:
        with tempfile.TemporaryDirectory() as scratch:
            main(list(map(int, sys.argv[1:])) or [1_600_000, 16_000_000], Path(scratch))
