"""scikit-learn's QDA, for classes of any size."""

from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.discriminant_analysis import QuadraticDiscriminantAnalysis
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, validate_data


class QDA(ClassifierMixin, BaseEstimator):
    """QDA that also fits a class with fewer rows than features, which the stock solver refuses
    whatever `reg_param` is.
    """

    def __init__(self, reg_param: float = 0.01) -> None:
        self.reg_param = reg_param

    def fit(self, X: Any, y: Any) -> Self:
        X, y = validate_data(self, X, y, dtype=np.float64)
        check_classification_targets(y)
        self.classes_, first, counts = np.unique(y, return_index=True, return_counts=True)
        rows = np.r_[: len(y), first[counts == 1]]  # a covariance needs two rows
        self.model_ = QuadraticDiscriminantAnalysis(
            solver="eigen",
            covariance_estimator=Regularised(self.reg_param),
            priors=counts / len(y),
            tol=0,
        ).fit(X[rows], y[rows])
        return self

    def predict_proba(self, X: Any) -> np.ndarray:
        check_is_fitted(self)
        return self.model_.predict_proba(validate_data(self, X, dtype=np.float64, reset=False))

    def predict(self, X: Any) -> np.ndarray:
        best = self.predict_proba(X).argmax(1)
        return self.classes_[best]


class Regularised(BaseEstimator):
    """Estimates the covariance that `reg_param` gives under the stock solver."""

    def __init__(self, share: float) -> None:
        self.share = share

    def fit(self, X: np.ndarray) -> Self:
        sample = np.atleast_2d(np.cov(X, rowvar=False, bias=True))
        self.covariance_ = (1 - self.share) * sample + self.share * np.eye(X.shape[1])
        return self
