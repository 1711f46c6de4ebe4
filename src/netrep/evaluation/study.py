"""A study's table and its winners, from the models that have finished."""

import os
from pathlib import Path
from typing import Any

import polars as pl

from netrep.evaluation.metrics import ALARM, QUALITY, evaluate
from netrep.files import atomic, write_json
from netrep.layout import STUDIES, clear_results
from netrep.records import is_finished, read_record

COLUMNS = [
    *"dataset task protocol representation classifier seed fold test_set n_train n_test".split(),
    "validation_score",
    *QUALITY,
    *ALARM,
    *"fit_seconds predict_seconds model rank synthetic split_by max_rows".split(),
    *"n_unseen unseen_accuracy unseen_macro_f1".split(),
]
OF_SPLIT = ("by", "counts", "rare", "repeats", "features", "left_out")


def write_results(study: dict[str, Any]) -> None:
    """Tied models share a rank, and the first of them in the study's order is linked as best."""
    folder = STUDIES / study["name"]
    clear_results(study["name"])
    rows = [
        row
        for model in filter(is_finished, study["models"])
        for row in evaluate(model, study["select_by"], study["alarm_budget"])
    ]
    if not rows:
        return
    score = pl.col("validation_score").cast(pl.Float64).round(12)
    rank = score.rank("min", descending=True).over("dataset", "test_set")
    table = pl.DataFrame(rows, infer_schema_length=None).with_columns(rank=rank).select(COLUMNS)
    table = table.sort("dataset", "rank", nulls_last=True, maintain_order=True)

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
    with atomic(folder / "metrics.csv") as draft:
        table.write_csv(draft)
