"""scikit-learn's SVM, which takes equal rows once and scores by matrix products."""

from itertools import combinations
from typing import Any, Self

import numpy as np
from sklearn.metrics.pairwise import rbf_kernel
from sklearn.svm import SVC
from sklearn.utils import gen_batches

from netrep.methods.estimators import distinct_rows


class SVM(SVC):
    def fit(self, X: np.ndarray, y: np.ndarray) -> Self:
        if isinstance(self.gamma, str):  # 'scale' goes by the variance of all rows
            return super().fit(X, y)
        first, which = distinct_rows(np.column_stack([X, y]))
        return super().fit(X[first], y[first], sample_weight=np.bincount(which))

    def _dense_decision_function(self, X: Any) -> np.ndarray:
        """Return a column of margins for each pair of classes, as libsvm gives them."""
        ends = np.cumsum(self.n_support_)
        owned = [slice(end - size, end) for end, size in zip(ends, self.n_support_, strict=True)]
        one, other = np.array(list(combinations(range(len(owned)), 2))).T
        margins = []
        for rows in gen_batches(len(X), max(64, 2**19 // ends[-1])):
            kernel = rbf_kernel(X[rows], self.support_vectors_, self._gamma)
            sums = np.stack([self._dual_coef_[:, own] @ kernel[:, own].T for own in owned])
            margins.append((sums[one, other - 1] + sums[other, one]).T + self._intercept_)
        return np.vstack(margins)
