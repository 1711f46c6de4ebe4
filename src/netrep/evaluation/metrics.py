"""One model's results, from its stored scores."""

from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from netrep.evaluation.bootstrap import Bootstrap
from netrep.evaluation.quality import normal_scores, once, threshold_of
from netrep.evaluation.scored import Scored
from netrep.evaluation.truth import truth_of
from netrep.store import parts
from netrep.store.records import OUT_OF_FOLD, MatrixRecord, ModelRecord
from netrep.store.settings import Judging

Row = dict[str, Any]  # of a table, by column; what is undefined is None


@dataclass
class Result:
    """One model's metrics on one test set."""

    row: Row  # of metrics.csv
    classes: list[str]
    confusion: np.ndarray
    curves: tuple[np.ndarray, np.ndarray] | None
    recalls: list[Row]
    resampled: np.ndarray  # the metric that ranks
    bootstrap: Bootstrap


def scored(model: str, part: str, threshold: float | None = None) -> Scored:
    record = ModelRecord.read(model)
    found = Scored(truth_of(part, record.settings.split), parts.matrix(model, part), record.scores)
    found.raise_above(threshold)
    return found


def with_alarms(validation: Scored, study: Judging) -> tuple[Scored, float | None]:
    """Raise the alarms that the study's budget allows on these rows. Also return the threshold."""
    truth = validation.truth
    normal = normal_scores(validation.scores, validation.kind, ~truth.is_attack, truth.split)
    validation.raise_above(threshold := threshold_of(normal, study, truth.split))
    return validation, threshold


def validation_score(model: str, study: Judging) -> float | None:
    """Return the score that ranks the model. A committee's is that of its out-of-fold scores."""
    validation = scored(model, "validation")
    if Path(model, f"{OUT_OF_FOLD}.npy").is_file():
        validation.scores = parts.matrix(model, OUT_OF_FOLD)
    return with_alarms(validation, study)[0].value(study.select_by)


def evaluate(model: str, study: Judging, intervals: bool = True) -> list[Result]:
    """Return the model's result on each test set."""
    record = ModelRecord.read(model)
    validation, threshold = with_alarms(scored(model, "validation"), study)
    representation = MatrixRecord.read(record.settings.representation)
    split = validation.truth.split
    about = dict(record.about) | {
        "model": model,
        "validation_score": validation_score(model, study),
        "alarm_threshold": threshold,
        "n_train": record.n_train,
        "max_rows": record.params.get("max_rows"),
        "fit_seconds": record.fit_seconds,
        "width": representation.width,
        "encoded_width": representation.encoded_width,
        "represent_seconds": representation.fit_seconds,
        "split_by": split.by,
    }
    return [
        _result(
            scored(model, test, threshold),
            about | {"test_set": test, "predict_seconds": record.predict_seconds[test]},
            study.select_by,
            intervals,
        )
        for test in split.tests
    ]


def pool(folds: list[Result], study: Judging) -> Result:
    """Score the folds' test sets as one, each by its own model at its own threshold."""
    rows = [fold.row for fold in folds]
    each = [scored(row["model"], row["test_set"], row["alarm_threshold"]) for row in rows]
    splits = [ModelRecord.read(row["model"]).settings.split for row in rows]
    truth = truth_of(rows[0]["test_set"], *splits)
    pooled = Scored(truth, np.concatenate([part.scores for part in each]), each[0].kind)
    if len(alarms := [part.raised for part in each if part.raised is not None]) == len(each):
        pooled.raised = np.concatenate(alarms)
    seconds = sum(row["predict_seconds"] for row in rows)
    about = rows[0] | {"test_set": "pooled", "predict_seconds": seconds}
    about |= {"alarm_threshold": None, "held_out": None}
    return _result(pooled, about, study.select_by, True)


def _result(part: Scored, about: Row, select_by: str, intervals: bool) -> Result:
    truth = part.truth
    metrics = part.metrics(truth.bootstrap if intervals else once) | part.unseen()
    row = about | {"n_test": len(truth.y), "n_unseen": int(truth.is_unseen.sum())}
    row |= {"n_new_attacks": int(truth.is_new.sum()), "resampled": truth.groups[0]}
    missing = defaultdict(list)
    for name, values in metrics.items():
        row[name] = None if np.isnan(values[0]) else float(values[0])
        row[f"{name}_low"], row[f"{name}_high"] = truth.bootstrap.interval(values)
        if row[name] is None:
            missing[part.why_undefined(name)].append(name)
    row["missing"] = "; ".join(f"{', '.join(names)}: {why}" for why, names in missing.items())
    return Result(
        row,
        truth.classes,
        part.confusion(),
        part.curves(),
        part.recalls(),
        metrics[select_by],
        truth.bootstrap,
    )
