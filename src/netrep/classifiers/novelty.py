"""Detectors that learn from normal flows alone."""

from typing import Self

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin

from netrep.classifiers.nearest import nearest

USUAL = 0.99  # of the normal validation flows are predicted to be normal


class Squash(BaseEstimator):
    """Standardises each column by the normal rows, and shrinks extreme values, so that no single
    column decides.
    """

    def fit(self, normal: np.ndarray) -> Self:
        self.mean_, spread = normal.mean(0, float), normal.std(0, float)
        self.scale_ = np.where(spread > 1e-6, spread, 0.1)  # any change to a constant is unusual
        return self

    def transform(self, X: np.ndarray) -> np.ndarray:
        return np.arcsinh((X - self.mean_) / self.scale_).astype(np.float32)


class _Detector(ClassifierMixin, BaseEstimator):
    """The base of detectors that learn from at most `rows` of the distinct normal rows.

    Class 0 is the normal one.
    """

    rows: int
    random_state: int

    def fit(self, X: np.ndarray, y: np.ndarray, validation: tuple[np.ndarray, np.ndarray]) -> Self:
        self.classes_, self.squash_ = np.arange(2), Squash().fit(X[y == 0])
        self._learn(self.squash_.transform(X[y == 0]))
        held_out = self.squash_.transform(validation[0][validation[1] == 0])
        self.usual_ = np.quantile(self._strangeness(held_out), USUAL)
        return self

    def decision_function(self, X: np.ndarray) -> np.ndarray:
        return self._strangeness(self.squash_.transform(X)) - self.usual_

    def predict(self, X: np.ndarray) -> np.ndarray:
        return (self.decision_function(X) > 0).astype(int)

    def _learn(self, normal: np.ndarray) -> None:
        raise NotImplementedError

    def _strangeness(self, X: np.ndarray) -> np.ndarray:
        raise NotImplementedError


class NoveltyKNN(_Detector):
    def __init__(self, n_neighbors: int = 1, rows: int = 20_000, random_state: int = 0) -> None:
        self.n_neighbors = n_neighbors
        self.rows = rows
        self.random_state = random_state

    def _learn(self, normal: np.ndarray) -> None:
        # A flow that recurs is there often enough to be all of its own neighbours.
        distinct, counts = np.unique(normal, axis=0, return_counts=True)
        kept = distinct.repeat(counts.clip(max=self.n_neighbors), 0)
        self.normal_ = np.random.default_rng(self.random_state).permutation(kept)[: self.rows]

    def _strangeness(self, X: np.ndarray) -> np.ndarray:
        found = nearest(self.normal_, X, min(self.n_neighbors, len(self.normal_)))
        distances = [np.linalg.norm(X - self.normal_[rows], axis=1) for rows in found.T]
        return np.log1p(np.mean(distances, 0, float))


class Isolation(_Detector):
    def __init__(self, n_estimators: int = 200, rows: int = 4096, random_state: int = 0) -> None:
        self.n_estimators = n_estimators
        self.rows = rows
        self.random_state = random_state

    def _learn(self, normal: np.ndarray) -> None:
        from sklearn.ensemble import IsolationForest  # slow to load, and only needed here

        options = {"max_samples": min(self.rows, len(normal)), "random_state": self.random_state}
        self.forest_ = IsolationForest(n_estimators=self.n_estimators, **options).fit(normal)

    def _strangeness(self, X: np.ndarray) -> np.ndarray:
        return -self.forest_.score_samples(X)
