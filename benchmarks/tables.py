"""Each reader, from a file to a cleaned flow table, as a whole process and by the clock.

The baseline is pandas, in chunks and on one core; netrep takes all cores.
"""

from pathlib import Path

import polars as pl
from common import Bench, header, measure, row
from formats import WRITERS, write_2018

from netrep.datasets.formats import READERS

REAL = {
    "nsl-kdd": "nsl-kdd/KDDTrain+.txt",
    "kdd99": "kdd99/kddcup.data_10_percent.gz",
    "unsw-nb15": "unsw-nb15/UNSW_NB15_testing-set.csv",
}
ROWS = {"kdd99": 2_000_000, "unsw-nb15": 2_000_000, "iscx2012": 300_000}
ROWS |= {"cse-cic-ids2018": 4_000_000, "table": 1_000_000, "parquet": 2_000_000}


def main(bench: Bench) -> None:
    def compare(name: str, format: str, file: Path) -> None:
        reader = READERS.get(format, "table")
        own = ", [], None" * (reader == "table")
        code = f"import sys, pathlib; from netrep.datasets.{reader} import run\n"
        code += f"run(pathlib.Path(sys.argv[1]), sys.argv[2], 'label'{own})"
        plain = measure("-m", "plain.tables", format, file, output)
        ours = measure("-c", code, bench.folder, file)
        rows = pl.scan_parquet(output).select(pl.len()).collect().item()
        row(
            name, rows, plain.seconds, plain.gb, ours.seconds, ours.gb, plain.seconds / ours.seconds
        )

    output = bench.folder / "flows.parquet"
    header("Format", "Rows", "pandas, seconds", "GB", "netrep, seconds", "GB", "Ratio")
    for format, pattern in REAL.items():
        for file in bench.real(pattern):
            compare(f"`{format}`, real", format, file)
    for format, rows in ROWS.items():
        WRITERS.get(format, write_2018)(file := bench.folder / "rows", bench.size(rows))
        if format == "parquet":
            pl.scan_csv(file, infer_schema_length=None).sink_parquet(file.with_suffix(".parquet"))
            file = file.with_suffix(".parquet")
        compare(f"`{format}`, synthetic", format, file)
