"""scikit-learn's QDA, for classes of any size."""

from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.discriminant_analysis import QuadraticDiscriminantAnalysis
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, validate_data

BLOCK = 3 * 10**7  # values; the stock solver makes four float64 copies of what it is given


class QDA(ClassifierMixin, BaseEstimator):
    """QDA that also fits a class with fewer rows than features, which the stock solver refuses
    whatever `reg_param` is.
    """

    def __init__(self, reg_param: float = 0.01) -> None:
        self.reg_param = reg_param

    def fit(self, X: Any, y: Any) -> Self:
        X, y = validate_data(self, X, y, dtype=[np.float64, np.float32])
        check_classification_targets(y)
        self.classes_, counts = np.unique(y, return_counts=True)
        parts = [_rows_to_fit(X, np.flatnonzero(y == name)) for name in self.classes_]
        self.model_ = QuadraticDiscriminantAnalysis(
            solver="eigen",
            covariance_estimator=Regularised(self.reg_param),
            priors=counts / len(y),
            tol=0,
        ).fit(np.vstack(parts), self.classes_.repeat(list(map(len, parts))))
        return self

    def predict_proba(self, X: Any) -> np.ndarray:
        check_is_fitted(self)
        return self.model_.predict_proba(validate_data(self, X, dtype=np.float64, reset=False))

    def predict(self, X: Any) -> np.ndarray:
        best = self.predict_proba(X).argmax(1)
        return self.classes_[best]


def _rows_to_fit(X: np.ndarray, rows: np.ndarray) -> np.ndarray:
    """Return one class's rows; or for a large class, a few with the same mean and covariance."""
    width = X.shape[1]
    if len(rows) * width <= BLOCK or len(rows) <= 2 * width:
        return X[rows if len(rows) > 1 else rows.repeat(2)].astype(float)  # a covariance needs two
    blocks = np.array_split(rows, len(rows) * width // BLOCK + 1)
    mean = sum(X[block].sum(0, dtype=float) for block in blocks) / len(rows)
    centred = (X[block] - mean for block in blocks)
    variances, axes = np.linalg.eigh(sum(block.T @ block for block in centred) / len(rows))
    steps = (axes * np.sqrt(width * variances.clip(0))).T
    return np.vstack([mean + steps, mean - steps])


class Regularised(BaseEstimator):
    """Estimates the covariance that `reg_param` gives under the stock solver."""

    def __init__(self, share: float) -> None:
        self.share = share

    def fit(self, X: np.ndarray) -> Self:
        sample = np.atleast_2d(np.cov(X, rowvar=False, bias=True))
        self.covariance_ = (1 - self.share) * sample + self.share * np.eye(X.shape[1])
        return self
