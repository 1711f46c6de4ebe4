"""Extreme learning machines: a random hidden layer, and output weights by least squares."""

from collections.abc import Iterator
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.metrics import euclidean_distances
from sklearn.utils import check_random_state, gen_batches
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, validate_data

UNITS: dict[str, Any] = {
    "gaussian": lambda a: _decay(np.square(a)),
    "multiquadric": lambda a: np.sqrt(1 + np.square(a)),
    "tanh": np.tanh,
}


class _ELM(ClassifierMixin, BaseEstimator):
    def __init__(self, n_hidden: int = 256, random_state: int | None = None) -> None:
        self.n_hidden = n_hidden
        self.random_state = random_state

    def fit(self, X: Any, y: Any) -> Self:
        X, y = validate_data(self, X, y, dtype=[np.float64, np.float32])
        check_classification_targets(y)
        self.classes_, y = np.unique(y, return_inverse=True)
        self._draw(X, check_random_state(self.random_state))
        # The normal equations need one block of the hidden layer at a time, and no large SVD.
        gram: Any = 0
        moments: Any = 0
        for rows, hidden in self._blocks(X):
            targets = np.where(y[rows, None] == np.arange(len(self.classes_)), 1.0, -1.0)
            gram, moments = gram + hidden.T @ hidden, moments + hidden.T @ targets
        self.coef_ = np.linalg.lstsq(gram, moments, rcond=1e-15)[0]
        return self

    def decision_function(self, X: Any) -> np.ndarray:
        check_is_fitted(self)
        X = validate_data(self, X, dtype=[np.float64, np.float32], reset=False)
        scores = np.concatenate([hidden @ self.coef_ for _, hidden in self._blocks(X)])
        return scores[:, 1] if len(self.classes_) == 2 else scores

    def predict(self, X: Any) -> np.ndarray:
        scores = self.decision_function(X)
        return self.classes_[(scores > 0).astype(int) if scores.ndim == 1 else scores.argmax(1)]

    def _blocks(self, X: np.ndarray) -> Iterator[tuple[slice, np.ndarray]]:
        for rows in gen_batches(len(X), 2048):
            yield rows, self.hidden(X[rows].astype(np.float64))

    def _draw(self, X: np.ndarray, random: np.random.RandomState) -> None:
        raise NotImplementedError

    def hidden(self, X: np.ndarray) -> np.ndarray:
        raise NotImplementedError


class MLPELM(_ELM):
    """An ELM whose hidden layer applies `unit` to a random projection."""

    def __init__(
        self, n_hidden: int = 256, unit: str = "gaussian", random_state: int | None = None
    ) -> None:
        super().__init__(n_hidden, random_state)
        self.unit = unit

    def _draw(self, X: np.ndarray, random: np.random.RandomState) -> None:
        self.weights_ = random.normal(size=(X.shape[1], self.n_hidden))
        self.biases_ = random.normal(size=self.n_hidden)

    def hidden(self, X: np.ndarray) -> np.ndarray:
        return UNITS[self.unit](X @ self.weights_ + self.biases_)


class RBFELM(_ELM):
    """An ELM whose hidden layer applies `unit` to the distance from a centre, measured in the
    centres' usual spacing.
    """

    def __init__(
        self, n_hidden: int = 256, unit: str = "multiquadric", random_state: int | None = None
    ) -> None:
        super().__init__(n_hidden, random_state)
        self.unit = unit

    def _draw(self, X: np.ndarray, random: np.random.RandomState) -> None:
        self.centres_ = _distinct_rows(X, self.n_hidden, random)
        span = euclidean_distances(self.centres_).max()
        self.radius_ = span / np.sqrt(2 * len(self.centres_)) or 1.0

    def hidden(self, X: np.ndarray) -> np.ndarray:
        return UNITS[self.unit](euclidean_distances(X, self.centres_) / self.radius_)


class GRBFELM(_ELM):
    """An ELM whose hidden units are exp(-(d/r)^tau), after Fernandez-Navarro et al. (2011).

    Each unit is `EDGE` at its farthest fellow centre, and 1 - `EDGE` at the distance `near_`.
    """

    EDGE = 0.05

    def _draw(self, X: np.ndarray, random: np.random.RandomState) -> None:
        self.centres_ = _distinct_rows(X, self.n_hidden, random)
        far = euclidean_distances(self.centres_).max(1)
        far[far == 0] = 1
        self.near_ = np.minimum(0.05 * np.sqrt(X.shape[1]), far / 2)
        self.tau_ = np.log(np.log(self.EDGE) / np.log(1 - self.EDGE)) / np.log(far / self.near_)
        self.radii_ = far / (-np.log(self.EDGE)) ** (1 / self.tau_)

    def hidden(self, X: np.ndarray) -> np.ndarray:
        squared = euclidean_distances(X, self.centres_, squared=True)
        return _decay((squared / self.radii_**2) ** (self.tau_ / 2))


def _decay(values: np.ndarray) -> np.ndarray:
    # Products of still smaller numbers would be denormal, which is very slow.
    return np.exp(-np.minimum(values, 100))


def _distinct_rows(X: np.ndarray, count: int, random: np.random.RandomState) -> np.ndarray:
    found: dict[bytes, int] = {}
    for row in random.permutation(len(X)):
        found.setdefault(X[row].tobytes(), row)
        if len(found) == count:
            break
    return X[list(found.values())].astype(np.float64)
