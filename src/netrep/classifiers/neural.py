"""Presents any network's output as a classifier of a representation's matrix."""

import numpy as np
from sklearn.base import ClassifierMixin

from netrep.networks.base import Labelled, Network, Shape
from netrep.training.batches import Rows, Tiled
from netrep.training.estimator import NetworkEstimator
from netrep.training.losses import log_probabilities
from netrep.training.trainer import predict


class Neural(ClassifierMixin, NetworkEstimator):
    def predict_proba(self, X: np.ndarray) -> np.ndarray:
        logs = predict(self.trained(), self._rows(X), lambda net, x: log_probabilities(net(x)))
        return np.exp(logs.astype(np.float64))

    def predict(self, X: np.ndarray) -> np.ndarray:
        return self.predict_proba(X).argmax(1)

    def _fit_rows(self, X: np.ndarray, y: np.ndarray) -> Rows:
        self.shape_ = tuple(self._architecture().shape_for(X.shape[1]))
        return self._rows(X)

    def _rows(self, X: np.ndarray) -> Rows:
        return Tiled(X, Shape(*self.shape_).size)

    def _build(self) -> Network:
        network = super()._build()
        return Labelled(network, self._outputs()) if network.reconstructs else network
