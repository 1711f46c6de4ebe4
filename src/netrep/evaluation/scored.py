"""One model's scores on one part, and all that follows from them."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from netrep.evaluation import quality
from netrep.evaluation.quality import Count, Metrics, once
from netrep.evaluation.truth import Truth
from netrep.store.metric_names import ALARM, AREAS, NEW, QUALITY

LEVELS = 48  # of the positives' scores, for curves and for the areas' resamples
GRID = np.unique(np.r_[np.linspace(0, 1, 51), np.geomspace(1e-3, 0.1, 25)])


@dataclass
class Scored:
    truth: Truth
    scores: np.ndarray
    kind: str  # 'probability' or 'margin'
    raised: np.ndarray | None = None  # the alarms, where there is a threshold

    @cached_property
    def predicted(self) -> np.ndarray:
        return self.scores.argmax(1)

    @cached_property
    def danger(self) -> np.ndarray | None:
        """Return each row's attack score, or None if the model knows no attack class or no normal
        one.
        """
        normal = self.truth.normal_classes
        if normal.all() or not normal.any():
            return None
        return quality.attack_score(self.scores, normal, self.kind)

    def among(self, rows: np.ndarray) -> "Scored":
        """Return the scores of just the rows that the mask marks, without alarms."""
        truth = Truth(self.truth.labels.filter(rows), self.truth.split)
        return Scored(truth, self.scores[rows], self.kind)

    def raise_above(self, threshold: float | None) -> None:
        if threshold is not None and self.danger is not None:
            self.raised = self.danger > threshold

    def confusion(self) -> np.ndarray:
        return quality.confusion(self.truth.y, self.predicted, len(self.truth.classes))[0]

    def value(self, metric: str) -> float | None:
        value = self.metrics(only=metric)[metric][0]
        return None if np.isnan(value) else float(value)

    def metrics(self, count: Count = once, only: str | None = None) -> Metrics:
        """Return all metrics.

        With several classes, the ROC and PR areas are means over those that have a score and rows.
        """
        truth = self.truth
        names = (*QUALITY, *ALARM, *NEW)
        found = dict.fromkeys(names, np.array([np.nan]))
        if self.raised is not None:
            found |= quality.alarm_rates(truth.is_attack, self.raised, count)
            new = quality.alarm_rates(truth.is_new, self.raised, count)
            found["new_attack_recall"] = new["alarm_recall"]
        if not truth.split.labelled:
            return found | {"alarm_accuracy": np.array([np.nan])}
        classes = len(truth.classes)
        found |= quality.of_predictions(truth.y, self.predicted, classes, truth.is_binary, count)
        if only in (None, *AREAS) and (ranked := self._ranked()):
            areas = [_areas(truth.y == label, self.scores[:, label], count) for label in ranked]
            for name in AREAS:
                found[name] = quality.mean_of_defined(np.stack([a[name] for a in areas]), 0)
        if truth.is_new.any() and self.danger is not None:
            rows = truth.is_new | ~truth.is_attack

            def among(cells: np.ndarray, size: int) -> np.ndarray:
                everywhere = np.full(len(rows), size)  # the known attacks, in a cell that is cut
                everywhere[rows] = cells
                return count(everywhere, size + 1)[:, :size]

            areas_of_new = _areas(truth.is_new[rows], self.danger[rows], among)
            found["new_attack_roc_auc"] = areas_of_new["roc_auc"]
        return found

    def unseen(self) -> Metrics:
        """Return the metrics on the rows that repeat no training row."""
        truth, rows = self.truth, self.truth.is_unseen & self.truth.split.labelled
        y, predicted = truth.y[rows], self.predicted[rows]
        found = quality.of_predictions(y, predicted, len(truth.classes), truth.is_binary)
        return {f"unseen_{name}": found[name] for name in ("accuracy", "macro_f1")}

    def why_undefined(self, metric: str) -> str:
        truth = self.truth
        if not truth.split.labelled:
            return "the data has no labels"
        if metric.startswith("unseen"):
            return "every row repeats a training row"
        if metric.startswith(("alarm", "new")) and self.raised is None:
            return "training or validation lacks normal flows, or attacks"
        if metric.startswith("new") and not truth.is_new.any():
            return "every attack is also in training"
        if metric == "precision":
            return "no flow was called an attack"
        if truth.is_attack.any() == truth.is_attack.all() and truth.normal_classes.any():
            return "the test set has no " + ("normal flows" if truth.is_attack.any() else "attacks")
        return "the test set has fewer than two of the trained classes"

    def curves(self) -> tuple[np.ndarray, np.ndarray] | None:
        """Return recall by false-positive rate, and precision by recall.

        Both are means over the classes, at the points of `GRID`.
        """
        found = []
        for label in self._ranked():
            counts = quality.ranking(self.truth.y == label, self.scores[:, label], most=4 * LEVELS)
            false, true = counts[0].cumsum(1)
            recall, precision = true / true[-1], true / np.maximum(true + false, 1)
            roc = np.interp(GRID, false / false[-1], recall)
            found.append([roc, precision[np.searchsorted(recall, np.maximum(GRID, 1e-12))]])
        return tuple(np.mean(found, 0)) if found else None

    def recalls(self) -> list[dict[str, Any]]:
        """Return the recall of each class and each attack.

        A class's flow is found if it is given that class, and an attack's if it is given any
        attack.
        """
        truth, known = self.truth, len(self.truth.split.classes)
        rows = []
        for at, (name, counts) in enumerate(zip(truth.classes, self.confusion(), strict=True)):
            row = {"kind": "class", "name": name, "in_training": at < known}
            rows.append(row | {"flows": int(counts.sum()), "found": int(counts[at])})
        if self.danger is not None:
            called = ~truth.normal_classes[self.predicted]
            for name, flows, episodes in truth.attacks:
                row = {"kind": "attack", "name": name, "in_training": not truth.is_new[flows[0]]}
                row |= {"flows": len(flows), "found": int(called[flows].sum())}
                if self.raised is not None:
                    row["alarms"] = int(self.raised[flows].sum())
                    if episodes is not None:
                        row["episodes"] = int(episodes[-1]) + 1
                        row["episodes_alarmed"] = len(np.unique(episodes[self.raised[flows]]))
                rows.append(row)
        return rows

    def _ranked(self) -> list[int]:
        sizes = np.bincount(self.truth.y, minlength=self.scores.shape[1])
        labels = [1] if self.truth.is_binary else range(self.scores.shape[1])
        return [label for label in labels if 0 < sizes[label] < len(self.truth.y)]


def _areas(is_positive: np.ndarray, scores: np.ndarray, count: Count) -> Metrics:
    exact = quality.of_ranking(quality.ranking(is_positive, scores))
    if count is once:
        return exact
    # Resamples take coarser scores. That shifts them all alike, and the shift is taken back.
    coarse = quality.of_ranking(quality.ranking(is_positive, scores, count, LEVELS))
    return {name: (coarse[name] - coarse[name][0] + exact[name]).clip(0, 1) for name in exact}
