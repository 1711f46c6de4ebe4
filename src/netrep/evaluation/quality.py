"""Metrics of scores, with a column for each class. A metric that is undefined is None."""

import numpy as np
from sklearn.metrics import (
    average_precision_score,
    precision_recall_fscore_support,
    roc_auc_score,
)

from netrep.records import QUALITY

Metrics = dict[str, float | None]
ALARM = ("alarm_accuracy", "alarm_recall", "alarm_false_positive_rate")


def validation_score(
    y: np.ndarray, scores: np.ndarray, is_binary: bool, metric: str
) -> float | None:
    return quality(y, scores, is_binary)[metric]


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
