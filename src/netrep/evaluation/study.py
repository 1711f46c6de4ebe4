"""A study's tables and its winners, from the models that have finished."""

import os
from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path

import polars as pl

from netrep.evaluation import comparison
from netrep.evaluation.comparison import CONTEST, ENTRANT
from netrep.evaluation.leads import leads
from netrep.evaluation.metrics import Result, evaluate, pool
from netrep.evaluation.papers import beside_published
from netrep.io.spreadsheets import write_csv
from netrep.store.files import atomic, remove_drafts, write_json
from netrep.store.layout import RESULTS, STUDIES
from netrep.store.metric_names import ALARM, NEW, QUALITY
from netrep.store.plans import StudyPlan, clear_results
from netrep.store.records import ModelRecord, SplitRecord, can_be_evaluated

COLUMNS = [
    *"dataset task protocol representation classifier seed fold test_set n_train n_test".split(),
    "validation_score",
    *QUALITY,
    *ALARM,
    *"fit_seconds predict_seconds model rank synthetic split_by max_rows".split(),
    *"n_unseen unseen_accuracy unseen_macro_f1 mean_validation_score".split(),
    *"width encoded_width represent_seconds alarm_threshold n_new_attacks".split(),
    *NEW,
    *(f"{name}_{end}" for name in (*QUALITY, *ALARM, *NEW) for end in ("low", "high")),
    "uses_addresses",
    "resampled",
    "missing",
    "held_out",
    "is_final",
]
OF_SPLIT = {"by", "counts", "rare", "repeats", "features", "left_out"}
COUNTS = ("flows", "found", "alarms", "episodes", "episodes_alarmed")


@dataclass
class Outcome:
    study: StudyPlan
    results: list[Result]
    tables: dict[str, pl.DataFrame]  # each is written as <name>.csv


def write_results(study: StudyPlan) -> Outcome | None:
    """Tied methods share a rank, and the first of them in the study's order is linked as best."""
    folder = STUDIES / study.name
    clear_results(study.name)
    remove_drafts(folder)
    finished = filter(can_be_evaluated, study.models)
    results = [result for model in finished for result in evaluate(model, study)]
    if not results:
        return None
    for row in (result.row for result in results):
        row["is_final"] = row["model"] in study.final
        row["fold"] = study.final.get(row["model"], row["fold"])
    if study.is_pooled:
        entrants = defaultdict(list)
        for result in results:
            if result.row["test_set"] == "test" and not result.row["is_final"]:
                entrants[tuple(result.row[key] for key in CONTEST + ENTRANT)].append(result)
        for folds in entrants.values():
            if len(folds) == _split_of(folds[0].row["model"]).folds:
                results.append(pool(folds, study))
    table = pl.DataFrame([result.row for result in results], infer_schema_length=None)
    table = table.cast({"held_out": pl.String}).with_columns(pl.col(pl.Null).cast(pl.Float64))
    table = comparison.ranked(table).select(COLUMNS)
    reported = comparison.reported(table)

    tables = {
        "summary": comparison.summary(reported),
        "recalls": _recalls(results),
        "leads": leads(table, results),
    }
    ranks = [comparison.mean_ranks(reported, k, study.select_by) for k in comparison.METHODS]
    if found := [part for part in ranks if part is not None]:
        tables["ranks"] = pl.concat(found)
    if study.published:
        tables["published"] = beside_published(reported, study.published["figures"])
    winners = table.unique("dataset", keep="first", maintain_order=True)
    # A fold's model never stands in for a final one that did not finish.
    _write_winners(folder, winners.filter("is_final") if study.final else winners)
    tables["metrics"] = table  # last, so that it stands for the others
    for name, part in tables.items():
        with atomic(folder / f"{name}.csv") as draft:
            write_csv(part, draft)
    return Outcome(study, results, tables)


def _write_winners(folder: Path, winners: pl.DataFrame) -> None:
    summaries = {}
    results = RESULTS.resolve()  # it may be a link to another disk
    with atomic(folder / "best") as best:
        best.mkdir()
        for dataset, model in winners.select("dataset", "model").iter_rows():
            target = results / Path(model).relative_to(RESULTS)
            (best / dataset).symlink_to(os.path.relpath(target, best.resolve()))
            split = _split_of(model)
            summaries[dataset] = {**split.summary, **split.model_dump(include=OF_SPLIT)}
    write_json(folder / "datasets.json", summaries)


def _split_of(model: str) -> SplitRecord:
    return SplitRecord.read(ModelRecord.read(model).settings.split)


def _recalls(results: list[Result]) -> pl.DataFrame:
    keys = [*CONTEST, *ENTRANT, "fold", "test_set"]
    rows = [
        {key: result.row[key] for key in keys} | dict.fromkeys(COUNTS) | recall
        for result in results
        for recall in result.recalls
    ]
    table = pl.DataFrame(rows, schema_overrides=dict.fromkeys(COUNTS, pl.Int64))
    recall = (pl.col("found") / pl.col("flows")).fill_nan(None)
    return table.select(*keys, "kind", "name", "in_training", *COUNTS, recall=recall)
