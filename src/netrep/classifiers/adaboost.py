"""scikit-learn's AdaBoost, with stumps that share one sorting of the columns."""

from typing import Self

import numpy as np
from numba import njit
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.ensemble import AdaBoostClassifier

AHEAD = 1024
EQUAL = np.float32(1e-7)  # values so close are not parted, as in scikit-learn's trees


class AdaBoost(ClassifierMixin, BaseEstimator):
    def __init__(self, n_estimators: int = 50, learning_rate: float = 1.0) -> None:
        self.n_estimators = n_estimators
        self.learning_rate = learning_rate

    def fit(self, X: np.ndarray, y: np.ndarray) -> Self:
        self.classes_, y = np.unique(y, return_inverse=True)
        order = np.argsort(X.T, axis=1, kind="stable").astype(np.int32)
        shared = [order, np.take_along_axis(X.T, order, 1)]
        self.model_ = AdaBoostClassifier(Stump(shared), **self.get_params()).fit(X, y)
        shared.clear()
        return self

    def predict_proba(self, X: np.ndarray) -> np.ndarray:
        return self.model_.predict_proba(X)

    def predict(self, X: np.ndarray) -> np.ndarray:
        return self.classes_[self.model_.predict(X)]


class Stump(ClassifierMixin, BaseEstimator):
    """A tree with one cut. `columns` holds each column's sort order, and its values in
    that order.
    """

    def __init__(self, columns: list[np.ndarray]) -> None:
        self.columns = columns

    def __sklearn_clone__(self) -> "Stump":
        return Stump(self.columns)

    def fit(self, X: np.ndarray, y: np.ndarray, sample_weight: np.ndarray) -> Self:
        totals = np.bincount(y, sample_weight)
        self.classes_ = np.arange(len(totals))
        order, values = self.columns
        self.column_, self.cut_, below = _best_cut(order, values, y, sample_weight, totals)
        self.sides_ = np.array([below.argmax(), (totals - below).argmax()])
        return self

    def predict(self, X: np.ndarray) -> np.ndarray:
        return np.where(X[:, self.column_] <= np.float64(self.cut_), self.sides_[0], self.sides_[1])


@njit(cache=True)
def _best_cut(
    order: np.ndarray, values: np.ndarray, y: np.ndarray, weights: np.ndarray, totals: np.ndarray
) -> tuple[int, float, np.ndarray]:
    """Return the column and the threshold with the lowest Gini impurity, and each class's weight
    below that threshold.
    """
    best, found = 0.0, (0, np.inf, totals)
    rows, ahead = np.column_stack((y.astype(np.float64), weights)), np.empty((AHEAD, 2))
    for column in range(len(order)):
        below = np.zeros_like(totals)
        for at in range(len(y) - 1):
            if at % AHEAD == 0:  # in a loop of their own, many rows are fetched at a time
                for place, row in enumerate(order[column, at : at + AHEAD]):
                    ahead[place, 0], ahead[place, 1] = rows[row, 0], rows[row, 1]
            below[int(ahead[at % AHEAD, 0])] += ahead[at % AHEAD, 1]
            value, following = values[column, at], values[column, at + 1]
            if following <= value + EQUAL:
                continue
            left = right = left_squares = right_squares = 0.0
            for label in range(len(totals)):
                above = max(totals[label] - below[label], 0)
                left, left_squares = left + below[label], left_squares + below[label] ** 2
                right, right_squares = right + above, right_squares + above**2
            purity = left_squares / left + right_squares / right if left and right else 0.0
            if purity > best:
                best, found = purity, (column, (np.float64(value) + following) / 2, below.copy())
    return found
