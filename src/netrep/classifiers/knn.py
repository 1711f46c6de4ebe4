"""scikit-learn's k-NN, with a faster search for the same neighbours."""

from typing import Any

import numpy as np
from sklearn.neighbors import KNeighborsClassifier

from netrep.classifiers.nearest import nearest
from netrep.methods.estimators import distinct_rows


class KNN(KNeighborsClassifier):
    def predict_proba(self, X: Any) -> np.ndarray:
        count, is_plain = self.n_neighbors, (self.algorithm, self.weights) == ("brute", "uniform")
        if not is_plain or count > self.n_samples_fit_:
            return super().predict_proba(X)
        # Of equal rows, only the first `count` can be anyone's neighbours.
        which = distinct_rows(self._fit_X)[1]
        order = which.argsort(kind="stable")
        copy = np.arange(len(order)) - np.searchsorted(which[order], which[order])
        kept = np.sort(order[copy < count])
        votes = self._y[kept][nearest(self._fit_X[kept], X, count)]
        return np.column_stack([(votes == at).mean(1) for at in range(len(self.classes_))])
