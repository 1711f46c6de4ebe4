"""One model's metrics, from its stored scores. A metric that is undefined is None."""

from functools import lru_cache
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl
from sklearn.metrics import (
    average_precision_score,
    precision_recall_fscore_support,
    roc_auc_score,
)

from netrep.records import read_record

Metrics = dict[str, float | None]
QUALITY = ("accuracy", "precision", "recall", "f1", "macro_f1", "roc_auc", "average_precision")
ALARM = ("alarm_accuracy", "alarm_recall", "alarm_false_positive_rate")


def evaluate(model: str, select_by: str, alarm_budget: float) -> list[dict[str, Any]]:
    """A row for each test set."""
    record = read_record(model)
    folder = record["settings"]["split"]
    split = read_record(folder)
    is_binary = record["about"]["task"] == "binary"
    normal = np.isin(split["classes"], split["normal"])
    has_alarms = normal.any() and not normal.all()

    def load(part: str) -> tuple[pl.DataFrame, np.ndarray]:
        return _labels(folder, part, split["finished"]), np.load(Path(model, f"{part}.npy"))

    labels, scores = load("validation")
    validation_score = quality(labels["y"].to_numpy(), scores, is_binary)[select_by]
    threshold = None
    if has_alarms:
        danger = attack_score(scores, normal, record["scores"])
        threshold = alarm_threshold(danger[labels["normal"].to_numpy()], alarm_budget)

    rows = []
    for test in split["tests"]:
        labels, scores = load(test)
        y, unseen = labels["y"].to_numpy(), ~labels["seen"].to_numpy()
        alarms: Metrics = dict.fromkeys(ALARM)
        if threshold is not None:
            raised = attack_score(scores, normal, record["scores"]) > threshold
            alarms = alarm_rates(~labels["normal"].to_numpy(), raised)
        overall = quality(y, scores, is_binary)
        novel = overall if unseen.all() else hard_quality(y[unseen], scores[unseen], is_binary)
        rows.append(
            {
                **record["about"],
                "fold": 0,
                "test_set": test,
                "n_train": record["n_train"],
                "n_test": len(y),
                "validation_score": validation_score,
                **overall,
                **alarms,
                "fit_seconds": record["fit_seconds"],
                "predict_seconds": record["predict_seconds"][test],
                "model": model,
                "split_by": split["by"],
                "max_rows": record["settings"]["params"]["max_rows"],
                "n_unseen": int(unseen.sum()),
                "unseen_accuracy": novel["accuracy"],
                "unseen_macro_f1": novel["macro_f1"],
            }
        )
    return rows


def quality(y: np.ndarray, scores: np.ndarray, is_binary: bool) -> Metrics:
    """With several classes, the two areas are means over those that have a score and rows."""
    ranked = [1] if is_binary else range(scores.shape[1])
    ranked = [label for label in ranked if 0 < np.sum(y == label) < len(y)]
    areas = {"roc_auc": roc_auc_score, "average_precision": average_precision_score}
    return hard_quality(y, scores, is_binary) | {
        name: _mean(np.array([area(y == label, scores[:, label]) for label in ranked]))
        for name, area in areas.items()
    }


def hard_quality(y: np.ndarray, scores: np.ndarray, is_binary: bool) -> Metrics:
    """Precision, recall and F1 are the attack class's, or else means weighted by class size."""
    if not len(y):
        return dict.fromkeys(QUALITY[:5])
    predicted = scores.argmax(1)
    labels = [0, 1] if is_binary else None
    *rates, support = precision_recall_fscore_support(
        y, predicted, labels=labels, zero_division=np.nan
    )
    metrics = {"accuracy": _mean(y == predicted)}
    for name, rate in zip(("precision", "recall", "f1"), rates, strict=True):
        value = rate[1] if is_binary else np.average(np.nan_to_num(rate), weights=support)
        metrics[name] = None if np.isnan(value) else float(value)
    return metrics | {"macro_f1": float(np.nanmean(rates[2]))}


def attack_score(scores: np.ndarray, normal: np.ndarray, kind: str) -> np.ndarray:
    """How much more a flow looks like any attack than like any of the `normal` classes."""
    if kind == "probability":
        return scores[:, ~normal].sum(1)
    return scores[:, ~normal].max(1) - scores[:, normal].max(1)


def alarm_threshold(normal_scores: np.ndarray, budget: float) -> float | None:
    """The lowest threshold that at most `budget` of these scores exceed."""
    if not len(normal_scores):
        return None
    allowed = int(budget * len(normal_scores) + 1e-9)
    return float(np.sort(normal_scores)[-1 - allowed])


def alarm_rates(is_attack: np.ndarray, raised: np.ndarray) -> Metrics:
    rates = raised == is_attack, raised[is_attack], raised[~is_attack]
    return dict(zip(ALARM, map(_mean, rates), strict=True))


def _mean(values: np.ndarray) -> float | None:
    return float(values.mean()) if len(values) else None


@lru_cache(8)
def _labels(split: str, part: str, _made: float) -> pl.DataFrame:
    """Each class that training lacked gets a number of its own, below zero."""
    labels = pl.read_parquet(Path(split, f"{part}.labels.parquet"), glob=False)
    unknown = -pl.col("target").rank("dense").cast(pl.Int32)
    y = pl.when(pl.col("y") < 0).then(unknown).otherwise("y")
    return labels.select("normal", "seen", y=y)
