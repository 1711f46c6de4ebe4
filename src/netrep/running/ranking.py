"""A study's ranking, for the terminal."""

import csv
from collections import Counter
from itertools import groupby
from operator import itemgetter
from pathlib import Path

from rich import box
from rich.console import Console
from rich.table import Table

SHOWN = 10
Row = dict[str, str]


def print_ranking(metrics: Path, select_by: str) -> None:
    """Print the best methods of a study, from the summary.csv beside its `metrics`."""
    with metrics.with_name("summary.csv").open(encoding="utf-8", newline="") as file:
        rows = list(csv.DictReader(file))
    console = Console(markup=False, highlight=False)
    console.width = 1000  # wrapped lines are better than cut numbers
    for (dataset, _), contest in groupby(rows, itemgetter("dataset", "protocol")):
        pairs = groupby(contest, itemgetter("representation", "classifier"))
        methods = [list(tests) for _, tests in pairs]
        if not methods[0][0]["accuracy"]:
            names = ", ".join(tests[0]["classifier"] for tests in methods)
            console.print(f"\n{dataset} has no labels, so nothing ranks: {names}")
            continue
        console.print(f"\n{_title(methods[0][0], len(methods), select_by)}", style="bold")
        console.print(_table(methods, select_by))


def _title(row: Row, methods: int, select_by: str) -> str:
    synthetic = " (synthetic traffic)" if row["synthetic"] == "true" else ""
    protocol = "paper protocol (it leaks)" if row["protocol"] == "paper" else "strict protocol"
    repeats = " and ".join(f"{row[kind]} {kind}" for kind in ("seeds", "folds") if row[kind] != "1")
    title = (
        f"{row['dataset']}{synthetic}, {row['task']}, {protocol}: the best "
        f"{min(methods, SHOWN)} of {methods} methods by {select_by} on validation rows"
        + (f", as means of {repeats}" if repeats else "")
    )
    if row["is_final"] == "true":
        title += ".\nThe folds rank them. The test scores are of a final fit with every family."
    return title


def _table(methods: list[list[Row]], select_by: str) -> Table:
    metrics = list(dict.fromkeys([select_by, "accuracy", "roc_auc"]))
    table = Table("rank", "representation", "classifier", "trained on", box=box.SIMPLE_HEAD)
    headers = [f"{test['test_set']}\n{metric}" for test in methods[0] for metric in metrics]
    for header in [f"validation\n{select_by}", *headers]:
        table.add_column(header, justify="right")
    sharing = Counter(tests[0]["rank"] for tests in methods)
    for tests in methods[:SHOWN]:
        row = tests[0]
        tied = sharing[row["rank"]]
        rank = f"{row['rank']} (tie of {tied})" if tied > 1 and row["rank"] else row["rank"]
        scores = [row["mean_validation_score"], *(test[name] for test in tests for name in metrics)]
        cells = [f"{float(score):.4f}" if score else "-" for score in scores]
        rows = f"{int(row['n_train']):,}"
        table.add_row(rank, row["representation"], row["classifier"], rows, *cells)
    return table
