"""A network, a transformer and a classifier of your own. my_methods.yaml puts them in a study."""

import numpy as np
import polars as pl
from sklearn.base import BaseEstimator, ClassifierMixin, TransformerMixin
from torch import nn

from netrep.networks.base import Network


class Perceptron(Network):
    """As a representation it gives `encode`; as a classifier, `head` of that."""

    def __init__(self, shape, outputs, width=32):
        super().__init__(shape, outputs)
        self.body = nn.Sequential(nn.Linear(shape.size, width), nn.ReLU())
        self.head = nn.Linear(width, outputs)

    def encode(self, rows):
        return self.body(rows)


class ByteShares(TransformerMixin, BaseEstimator):
    """`flows` is a polars frame of the features, and of `payload` where there is one."""

    def __init__(self, bins=16):
        self.bins = bins

    def fit(self, flows: pl.DataFrame, y):
        return self

    def transform(self, flows: pl.DataFrame):
        payloads = (np.frombuffer(payload, np.uint8) for payload in flows["payload"])
        return [np.histogram(p, self.bins, (0, 256))[0] / max(1, len(p)) for p in payloads]


class NearestMean(ClassifierMixin, BaseEstimator):
    """`y` numbers the classes from 0. It could have `predict_proba` instead."""

    def fit(self, X, y):
        self.classes_ = np.unique(y)
        self.means_ = np.stack([X[y == label].mean(0) for label in self.classes_])
        return self

    def decision_function(self, X):
        return -np.linalg.norm(X[:, None] - self.means_, axis=2)
