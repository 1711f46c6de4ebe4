"""A random forest that does not break ties at random (Lee, 2019)."""

from typing import Any, Self

import numpy as np
from sklearn.ensemble import RandomForestClassifier


class OrderedForest(RandomForestClassifier):
    """A random forest that takes the first feature wherever several divide a node's rows in the
    same way.

    scikit-learn's trees take any, so each is grown as usual and its ties are settled afterwards.
    """

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        super().fit(X, y, sample_weight)
        X = np.asarray(X, np.float32)
        for tree, rows in zip(self.estimators_, self.estimators_samples_, strict=True):
            _settle_ties(tree.tree_, X[np.unique(rows)])
        return self


def _settle_ties(tree: Any, X: np.ndarray) -> None:
    left, right = tree.children_left, tree.children_right  # views, so the tree changes with them
    # Each node's range of each feature: from the rows for the leaves, then level by level upwards.
    leaves = tree.apply(X)
    order = np.argsort(leaves)
    reached, starts = np.unique(leaves[order], return_index=True)
    low, high = np.empty((2, tree.node_count, X.shape[1]))
    low[reached] = np.minimum.reduceat(X[order], starts)
    high[reached] = np.maximum.reduceat(X[order], starts)
    depths, inner = tree.compute_node_depths(), np.flatnonzero(left >= 0)
    for depth in range(depths.max() - 1, 0, -1):
        nodes = inner[depths[inner] == depth]
        low[nodes] = np.minimum(low[left[nodes]], low[right[nodes]])
        high[nodes] = np.maximum(high[left[nodes]], high[right[nodes]])

    rising = high[left[inner]] < low[right[inner]]
    first = (rising | (high[right[inner]] < low[left[inner]])).argmax(1)
    swapped = inner[~rising[np.arange(len(inner)), first]]
    left[swapped], right[swapped] = right[swapped], left[swapped]
    tree.feature[inner] = first
    tree.threshold[inner] = (high[left[inner], first] + low[right[inner], first]) / 2
