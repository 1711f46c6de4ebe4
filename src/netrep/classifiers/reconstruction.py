"""Presents an autoencoder as a detector: it learns normal flows, and rebuilds others badly."""

from pathlib import Path
from typing import Self

import numpy as np
from sklearn.base import ClassifierMixin

from netrep.classifiers.novelty import USUAL, Squash
from netrep.networks.base import Shape
from netrep.training.batches import Examples, Rows, Tiled
from netrep.training.estimator import NetworkEstimator
from netrep.training.trainer import predict

Validation = tuple[np.ndarray, np.ndarray]


class Reconstruction(ClassifierMixin, NetworkEstimator):
    def fit(
        self, X: np.ndarray, y: np.ndarray, validation: Validation, work: Path | None = None
    ) -> Self:
        super().fit(X, y, validation, work)
        self.usual_ = np.quantile(self._error(validation[0][validation[1] == 0]), USUAL)
        return self

    def prepare(
        self, X: np.ndarray, y: np.ndarray, validation: Validation
    ) -> tuple[Examples, Examples]:
        held_out, truth = validation
        return super().prepare(X[y == 0], y[y == 0], (held_out[truth == 0], truth[truth == 0]))

    def decision_function(self, X: np.ndarray) -> np.ndarray:
        return self._error(X) - self.usual_

    def _error(self, X: np.ndarray) -> np.ndarray:
        errors = predict(self.trained(), self._rows(X), lambda net, x: (net(x) - x).norm(dim=1))
        return np.log1p(errors.astype(float))

    def _fit_rows(self, X: np.ndarray, y: np.ndarray) -> Rows:
        self.shape_, self.squash_ = tuple(Shape(1, X.shape[1])), Squash().fit(X)
        return self._rows(X)

    def _rows(self, X: np.ndarray) -> Rows:
        return Tiled(self.squash_.transform(X), X.shape[1])
