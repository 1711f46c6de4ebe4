"""Metrics as functions of counts, so that one call gives them for all resamples too.

An undefined metric is NaN. `Count` says how often each cell occurs, as an array (resamples, cells).
"""

from collections.abc import Callable

import numpy as np

from netrep.errors import NetrepError
from netrep.store.records import SplitRecord
from netrep.store.settings import Judging

Count = Callable[[np.ndarray, int], np.ndarray]
Metrics = dict[str, np.ndarray]


def once(cells: np.ndarray, size: int) -> np.ndarray:
    return np.bincount(cells, minlength=size)[None]


def confusion(
    y: np.ndarray, predicted: np.ndarray, classes: int, count: Count = once
) -> np.ndarray:
    """Return the counts, indexed by resample, true class and predicted class."""
    return count(y * classes + predicted, classes**2).reshape(-1, classes, classes)


def of_predictions(
    y: np.ndarray, predicted: np.ndarray, classes: int, is_binary: bool, count: Count = once
) -> Metrics:
    """Return the metrics of predicted classes.

    Precision, recall and F1 are the attack class's in a binary task, and otherwise means weighted
    by class size.
    """
    # Not from a confusion matrix, which for each resample would grow with the square of `classes`.
    wrong, right = np.split(count(y + classes * (y == predicted), 2 * classes), 2, axis=1)
    true, called = wrong + right, count(predicted, classes)
    by_class = {
        "precision": ratio(right, called),
        "recall": ratio(right, true),
        "f1": ratio(2 * right, true + called),
    }
    metrics = {"accuracy": ratio(right.sum(1), true.sum(1))}
    for name, rates in by_class.items():
        metrics[name] = rates[:, 1] if is_binary else ratio(np.nansum(rates * true, 1), true.sum(1))
    # A class that a resample happens to lack must not count as one that was never found.
    counted = np.where((true > 0) | (true[0] == 0), by_class["f1"], np.nan)
    return metrics | {"macro_f1": mean_of_defined(counted, 1)}


def ranking(
    is_positive: np.ndarray, scores: np.ndarray, count: Count = once, most: int | None = None
) -> np.ndarray:
    """Return the counts, indexed by resample, negative or positive, and place from the top.

    The places are the positives' scores and the gaps between them, which loses nothing. With
    `most`, only so many of those scores are kept.
    """
    levels = np.sort(scores[is_positive])
    if most and len(levels) > most:
        levels = levels[np.linspace(0, len(levels) - 1, most).astype(int)]
    levels = np.append(np.unique(levels), np.inf)
    above = np.searchsorted(levels, scores)
    size = 2 * len(levels)
    places = size - 1 - (2 * above + (levels[above] == scores))
    return count(is_positive * size + places, 2 * size).reshape(-1, 2, size)


def of_ranking(counts: np.ndarray) -> Metrics:
    negatives, positives = counts[:, 0], counts[:, 1]
    false, true = negatives.cumsum(1), positives.cumsum(1)
    pairs = (false[:, -1] * true[:, -1]).astype(float)
    precision = true / np.maximum(true + false, 1)
    return {
        "roc_auc": ratio((negatives * (true - positives / 2)).sum(1), pairs),
        "average_precision": ratio((positives * precision).sum(1), true[:, -1] * (pairs > 0)),
    }


def attack_score(scores: np.ndarray, normal: np.ndarray, kind: str) -> np.ndarray:
    """Return how much more each flow looks like any attack than like any of the
    `normal` classes.
    """
    if kind == "probability":
        return scores[:, ~normal].sum(1)
    return scores[:, ~normal].max(1) - scores[:, normal].max(1)


def alarm_threshold(normal: np.ndarray, budget: float) -> float | None:
    """Return the lowest threshold that at most the share `budget` of these scores exceed."""
    if not len(normal):
        return None
    allowed = min(int(budget * len(normal) + 1e-9), len(normal) - 1)
    return float(np.sort(normal)[-1 - allowed])


def normal_scores(
    scores: np.ndarray, kind: str, is_normal_row: np.ndarray, split: SplitRecord
) -> np.ndarray | None:
    """Return the normal rows' attack scores in order, from which any budget gets its threshold.

    A model that knows no attack, or nothing else, has none.
    """
    normal = np.isin(split.classes, split.normal)
    if normal.all() or not normal.any():
        return None
    return np.sort(attack_score(scores[is_normal_row], normal, kind))


def threshold_of(normal: np.ndarray | None, study: Judging, split: SplitRecord) -> float | None:
    """Return the threshold that keeps the study's budget on these `normal_scores`."""
    if normal is None:
        return None
    if study.alarms_a_day is None:
        return alarm_threshold(normal, study.alarm_budget)
    return alarm_threshold(normal, share_of(study.alarms_a_day, split.normal_flows_a_day))


def share_of(alarms_a_day: float, normal_flows_a_day: float | None) -> float:
    if not normal_flows_a_day:
        raise NetrepError("Alarms a day need the flows' times, as captures give: set a share.")
    return alarms_a_day / normal_flows_a_day


def alarm_rates(is_attack: np.ndarray, raised: np.ndarray, count: Count = once) -> Metrics:
    counts = confusion(is_attack.astype(int), raised, 2, count)
    return {
        "alarm_accuracy": ratio(counts.trace(0, 1, 2), counts.sum((1, 2))),
        "alarm_recall": ratio(counts[:, 1, 1], counts[:, 1].sum(1)),
        "alarm_false_positive_rate": ratio(counts[:, 0, 1], counts[:, 0].sum(1)),
    }


def ratio(above: np.ndarray, below: np.ndarray) -> np.ndarray:
    return np.divide(above, below, out=np.full(np.shape(above), np.nan), where=below > 0)


def mean_of_defined(values: np.ndarray, axis: int) -> np.ndarray:
    return ratio(np.nansum(values, axis), np.isfinite(values).sum(axis))
