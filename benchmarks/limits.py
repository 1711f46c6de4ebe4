"""Awkward tables, through `netrep init`, `run` and `score`, by the clock; all synthetic.

The study is the one that `init` writes. GB is that of the largest single job.
"""

import json
import shutil
from pathlib import Path

import numpy as np
import polars as pl
from common import NETREP, Bench, header, measure, row


def table(rows: int, columns: int) -> str:
    random = np.random.default_rng(0)
    is_attack = random.random(rows) < 0.4
    values = (random.normal(size=(rows, columns)) + is_attack[:, None] / 4).round(3)
    labels = pl.Series("label", np.where(is_attack, "dos", "normal"))
    return pl.DataFrame(values).with_columns(labels).write_csv()


def main(bench: Bench) -> None:
    inputs = {
        "400 rows x 80 columns": table(400, 80),
        "The same, and 4 MB of blank lines": table(400, 80) + "\n" * 4_000_000,
        "400 rows x 5,000 columns": table(400, 5000),
        "400 rows x 19,000 columns": table(400, 19_000),
    }
    header("Table", "`init`, seconds", "`run`", "Its largest job, GB", "`score`", "GB")
    for name, text in inputs.items():
        (folder := bench.folder / "project").mkdir()
        Path(folder, "t.csv").write_text(text)
        score = "score", "results/studies/mine/best/mine", "t.csv", "-o", "s.csv"
        init, run, scored = (
            measure(*NETREP, *command, cwd=folder)
            for command in (("init", "t.csv"), ["run"], score)
        )
        records = [json.loads(path.read_text()) for path in folder.rglob("record.json")]
        largest = max(record["peak_megabytes"] for record in records) / 1000
        row(name, init.seconds, run.seconds, largest, scored.seconds, scored.gb)
        shutil.rmtree(folder)
