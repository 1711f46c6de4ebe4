"""Joins scores of different kinds, by how rarely a normal flow gets each."""

from typing import Self

import numpy as np
from scipy.special import logit
from sklearn.base import BaseEstimator

from netrep.classifiers.novelty import USUAL


class Hybrid(BaseEstimator):
    """Takes a list with each member's scores, and adds up their surprises (Fisher's method)."""

    def fit(self, scores: list[np.ndarray], kinds: list[str], y: np.ndarray) -> Self:
        self.kinds_, self.tails_, self.usual_ = kinds, [], 0.0
        normal = [member[y == 0] for member in scores]
        for values in self._margins(normal):
            # Down to the share of 5 rows: the rarer scores would be noise.
            shares = np.geomspace(1, min(0.5, 5 / len(values)), 40)
            levels = np.unique(np.quantile(values, 1 - shares, method="lower"))
            above = len(values) - np.searchsorted(np.sort(values), levels)
            self.tails_.append((levels, np.log(len(values) / above)))
        self.usual_ = np.quantile(self.decision_function(normal), USUAL)
        return self

    def decision_function(self, scores: list[np.ndarray]) -> np.ndarray:
        total = -self.usual_
        for values, (levels, surprises) in zip(self._margins(scores), self.tails_, strict=True):
            # Beyond the last level, the surprise grows on as it did over the upper levels.
            middle = (len(levels) - 1) // 2
            span = levels[-1] - levels[middle]
            slope = (surprises[-1] - surprises[middle]) / span if span else 5
            total += np.interp(values, levels, surprises) + slope * (values - levels[-1]).clip(0)
        return np.asarray(total)

    def _margins(self, scores: list[np.ndarray]) -> list[np.ndarray]:
        return [
            logit(member[:, 1].astype(float).clip(1e-9, 1 - 1e-9))
            if kind == "probability"
            else member[:, 1]
            for member, kind in zip(scores, self.kinds_, strict=True)
        ]
