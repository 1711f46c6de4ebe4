"""Flags a source, destination and service that normal traffic never had together."""

from typing import Self

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin

# The columns of `addresses` that are looked up together. Each that is new adds 1 to the score.
KEYS = [0, 1, 2], [0, 1], [0]
REASONS = "a new service between these hosts", "a new pair of hosts", "a new source"


class NewConversation(ClassifierMixin, BaseEstimator):
    def fit(self, X: np.ndarray, y: np.ndarray) -> Self:
        self.classes_, self.seen_ = np.arange(2), np.unique(X[y == 0], axis=0)
        return self

    def decision_function(self, X: np.ndarray) -> np.ndarray:
        is_new = [~np.isin(_rows(X[:, key]), _rows(self.seen_[:, key])) for key in KEYS]
        return np.sum(is_new, 0) - 0.5

    def reasons(self, X: np.ndarray) -> list[str]:
        return [("", *REASONS)[round(margin + 0.5)] for margin in self.decision_function(X)]


def _rows(matrix: np.ndarray) -> np.ndarray:
    return np.ascontiguousarray(matrix).view(f"V{matrix.itemsize * matrix.shape[1]}")[:, 0]
