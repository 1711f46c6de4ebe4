"""A study's table and its winners, from the models that have finished."""

import os
from pathlib import Path
from typing import Any

import polars as pl

from netrep.evaluation.metrics import evaluate
from netrep.evaluation.papers import beside_published
from netrep.evaluation.quality import ALARM
from netrep.files import atomic, remove_drafts, write_json
from netrep.layout import STUDIES, clear_results
from netrep.records import QUALITY, is_finished, read_record

COLUMNS = [
    *"dataset task protocol representation classifier seed fold test_set n_train n_test".split(),
    "validation_score",
    *QUALITY,
    *ALARM,
    *"fit_seconds predict_seconds model rank synthetic split_by max_rows".split(),
    *"n_unseen unseen_accuracy unseen_macro_f1 mean_validation_score".split(),
    *"width encoded_width represent_seconds".split(),
]
OF_SPLIT = ("by", "counts", "rare", "repeats", "features", "left_out")


def write_results(study: dict[str, Any]) -> None:
    """Tied models share a rank, and the first of them in the study's order is linked as best."""
    folder = STUDIES / study["name"]
    clear_results(study["name"])
    remove_drafts(folder)
    rows = [
        row
        for model in filter(is_finished, study["models"])
        for row in evaluate(model, study["select_by"], study["alarm_budget"])
    ]
    if not rows:
        return
    table = _ranked(pl.DataFrame(rows, infer_schema_length=None)).select(COLUMNS)

    first_models = table.unique("dataset", keep="first", maintain_order=True)
    summaries = {}
    for dataset, model in first_models.select("dataset", "model").iter_rows():
        split = read_record(read_record(model)["settings"]["split"])
        summaries[dataset] = split["summary"] | {key: split[key] for key in OF_SPLIT}
    write_json(folder / "datasets.json", summaries)

    with atomic(folder / "best") as best:
        best.mkdir()
        for dataset, model in first_models.filter(rank=1).select("dataset", "model").iter_rows():
            (best / dataset).symlink_to(os.path.relpath(Path(model), best))
    if study["published"]:
        with atomic(folder / "published.csv") as draft:
            beside_published(table, study["published"]["figures"]).write_csv(draft)
    with atomic(folder / "metrics.csv") as draft:
        table.write_csv(draft)


def _ranked(table: pl.DataFrame) -> pl.DataFrame:
    """By the mean over the folds, or the luckiest fold would win. `strict` comes before `paper`."""
    contest, entrant = ["dataset", "protocol"], ["representation", "classifier", "seed"]
    mean = pl.col("validation_score").cast(pl.Float64).mean().round(12)
    entrants = table.group_by(contest + entrant, maintain_order=True).agg(
        mean_validation_score=mean, folds=pl.col("fold").n_unique()
    )
    # One that lacks a fold may have missed the hardest.
    whole = pl.when(pl.col("folds") == pl.col("folds").max().over(contest))
    rank = whole.then("mean_validation_score").rank("min", descending=True).over(contest)
    entrants = entrants.with_columns(rank=rank).with_row_index("place")
    return table.join(entrants, contest + entrant, maintain_order="left").sort(
        "dataset",
        pl.col("protocol") == "paper",
        "rank",
        "place",
        nulls_last=True,
        maintain_order=True,
    )
