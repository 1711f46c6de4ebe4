"""A study's ranking, for the terminal."""

import csv
from collections import Counter
from itertools import groupby
from operator import itemgetter
from pathlib import Path
from statistics import fmean

from rich import box
from rich.console import Console
from rich.table import Table

from netrep.records import QUALITY

SHOWN = 10
Row = dict[str, str]


def print_ranking(metrics: Path, select_by: str) -> None:
    with metrics.open(encoding="utf-8", newline="") as file:
        rows = list(csv.DictReader(file))
    console = Console(markup=False, highlight=False)
    console.width = 1000  # wrapped lines are better than cut numbers
    for (dataset, _), contest in groupby(rows, itemgetter("dataset", "protocol")):
        entrants = groupby(contest, itemgetter("representation", "classifier", "seed"))
        models = [_over_folds(list(tests)) for _, tests in entrants]
        if not models[0][0]["accuracy"]:
            names = ", ".join(tests[0]["classifier"] for tests in models)
            console.print(f"\n{dataset} has no labels, so nothing ranks: {names}")
            continue
        console.print(f"\n{_title(models[0][0], len(models), select_by)}", style="bold")
        console.print(_table(models, select_by))


def _over_folds(rows: list[Row]) -> list[Row]:
    """A row for each test set, with the mean of the folds' scores."""
    means = []
    for test in dict.fromkeys(row["test_set"] for row in rows):
        folds = [row for row in rows if row["test_set"] == test]
        means.append(folds[0] | {"folds": str(len(folds))})
        for metric in filter(folds[0].get, ["validation_score", *QUALITY]):
            means[-1][metric] = str(fmean(float(row[metric]) for row in folds if row[metric]))
    return means


def _title(row: Row, models: int, select_by: str) -> str:
    synthetic = " (synthetic traffic)" if row["synthetic"] == "true" else ""
    protocol = "paper protocol (it leaks)" if row["protocol"] == "paper" else "strict protocol"
    return (
        f"{row['dataset']}{synthetic}, {row['task']}, {protocol}: the best "
        f"{min(models, SHOWN)} of {models} models by {select_by} on validation rows"
        + (f", as means of {row['folds']} folds" if row["folds"] != "1" else "")
    )


def _table(models: list[list[Row]], select_by: str) -> Table:
    metrics = list(dict.fromkeys([select_by, "accuracy", "roc_auc"]))
    table = Table("rank", "representation", "classifier", "seed", "trained on", box=box.SIMPLE_HEAD)
    headers = [f"{test['test_set']}\n{metric}" for test in models[0] for metric in metrics]
    for header in [f"validation\n{select_by}", *headers]:
        table.add_column(header, justify="right")
    sharing = Counter(tests[0]["rank"] for tests in models)
    for tests in models[:SHOWN]:
        row = tests[0]
        tied = sharing[row["rank"]]
        rank = f"{row['rank']} (tie of {tied})" if tied > 1 and row["rank"] else row["rank"]
        scores = [row["validation_score"], *(test[metric] for test in tests for metric in metrics)]
        cells = [f"{float(score):.4f}" if score else "-" for score in scores]
        rows = f"{int(row['n_train']):,}"
        table.add_row(rank, row["representation"], row["classifier"], row["seed"], rows, *cells)
    return table
