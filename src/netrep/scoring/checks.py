"""Checks a loaded estimator's indices and sizes, wherever compiled code would trust them.

What NumPy computes needs no check here, since a wrong index or shape raises an error there.
"""

from collections.abc import Callable
from typing import Any

import numpy as np


class DamagedError(Exception):
    """A stored model holds what no training could have made."""


def require(condition: Any, problem: str) -> None:
    if not condition:
        raise DamagedError(problem)


def check(estimator: Any, kinds: list[str]) -> None:
    """`kinds` are the full names of its class and of that one's bases."""
    for kind in kinds:
        if kind.startswith(("netrep.", "sklearn.")) and (name := kind.rpartition(".")[2]) in CHECKS:
            CHECKS[name](estimator)


def checked_tree(state: dict[str, Any], features: int, classes: np.ndarray, outputs: int) -> Any:
    from sklearn.tree._tree import Tree

    nodes = state["nodes"]
    require(classes.shape == (outputs,) and classes.min() > 0, "a tree has no classes")
    require(nodes.shape == (state["node_count"],), "a tree has the wrong number of nodes")
    children = nodes["left_child"], nodes["right_child"]
    _check_nodes(children[0] == -1, *children, nodes["feature"], features)
    tree = Tree(features, classes, outputs)
    tree.__setstate__(state)
    return tree


def _check_nodes(
    is_leaf: np.ndarray, left: np.ndarray, right: np.ndarray, feature: np.ndarray, features: int
) -> None:
    """Each child comes after its parent, so that every walk ends inside the tree."""
    inner = np.flatnonzero(is_leaf == 0)
    require(is_leaf.ndim == 1 and len(is_leaf), "a tree is empty")
    for child in left[inner], right[inner]:
        require(((inner < child) & (child < len(is_leaf))).all(), "a tree's index is out of range")
    require(
        ((feature[inner] >= 0) & (feature[inner] < features)).all(), "a tree's feature is unknown"
    )


def _one_tree(estimator: Any) -> None:
    if "tree_" in vars(estimator):  # a forest also holds an unfitted one
        is_alike = estimator.tree_.n_features == estimator.n_features_in_
        require(is_alike, "a tree has the wrong number of features")


def _forest(forest: Any) -> None:
    """Its trees take the rows as the forest has checked them."""
    for tree in vars(forest).get("estimators_", []):
        require(tree.tree_.n_features == forest.n_features_in_, "a forest's trees do not fit it")


def _isolation_forest(forest: Any) -> None:
    """Where its trees take only some features each, it hands them just those."""
    if "estimators_" not in vars(forest):
        return
    takes_all = forest._max_features == forest.n_features_in_
    for tree, features in zip(forest.estimators_, forest.estimators_features_, strict=True):
        given = (
            forest.n_features_in_ if takes_all else len(np.arange(forest.n_features_in_)[features])
        )
        require(tree.tree_.n_features == given, "a forest's trees do not fit it")


def _histogram_boosting(boosting: Any) -> None:
    for trees in vars(boosting).get("_predictors", []):
        for nodes in (tree.nodes for tree in trees):
            # Only a user's own method can have a preprocessor, and with it categories.
            if type(boosting._preprocessor).__name__ != "ColumnTransformer":
                require(boosting._preprocessor is None, "it changes the rows that its trees get")
                require(not nodes["is_categorical"].any(), "a tree has categories")
            children, features = (nodes["left"], nodes["right"]), boosting.n_features_in_
            _check_nodes(nodes["is_leaf"], *children, nodes["feature_idx"], features)


def _neighbours(knn: Any) -> None:
    """Fitting only stores the rows and builds the search tree, so it is simply done again."""
    knn.fit(knn._fit_X, knn.classes_[knn._y])


def _svm(svm: Any) -> None:
    """Either of these would hand its arrays to libsvm."""
    is_plain = svm._sparse is False and svm.probability in (False, "deprecated")
    require(is_plain and not svm._effective_probability, "an SVM has other settings than ours")


def _ngrams(ngrams: Any) -> None:
    require(ngrams.rarity_.shape == (len(ngrams.kept_),), "the n-grams do not fit their weights")
    require(ngrams.longest in range(1, 8), "the n-grams have an impossible length")


def _lightgbm(boosting: Any) -> None:
    """Write its text anew from only the checked values, since LightGBM's parser trusts it."""
    head, *trees = boosting.trees_.partition("\nend of trees")[0].split("\nTree=")
    header = _fields(head)
    outputs, features = int(header["num_class"]), int(header["max_feature_idx"]) + 1
    require(trees and outputs > 0 and len(trees) % outputs == 0, "LightGBM's trees are not whole")
    require(len(header["feature_names"].split()) == features, "LightGBM's features are not whole")
    objective = f"multiclass num_class:{outputs}" if outputs > 1 else "binary sigmoid:1"
    lines = [
        f"tree\nversion=v4\nnum_class={outputs}\nnum_tree_per_iteration={outputs}\nlabel_index=0",
        f"max_feature_idx={features - 1}\nobjective={objective}",
        "feature_names=" + " ".join(f"Column_{at}" for at in range(features)),
        "feature_infos=" + " ".join(["none"] * features) + "\n",
    ]
    for number, tree in enumerate(map(_fields, trees)):
        lines += [f"Tree={number}", *_lightgbm_tree(tree, features), ""]
    boosting.trees_ = "\n".join([*lines, "end of trees\n"])


def _lightgbm_tree(tree: dict[str, str], features: int) -> list[str]:
    kinds: dict[str, type] = dict.fromkeys(
        ["split_feature", "decision_type", "left_child", "right_child"], int
    )
    kinds |= {"threshold": float, "leaf_value": float}
    lists = {name: list(map(kind, tree[name].split())) for name, kind in kinds.items()}
    inner = len(lists["leaf_value"]) - 1
    is_whole = all(len(lists[name]) == inner for name in kinds if name != "leaf_value")
    require(is_whole and inner >= 0, "a tree has the wrong number of nodes")
    require(set(lists["decision_type"]) <= set(range(0, 12, 2)), "a tree has categories")
    require(all(0 <= at < features for at in lists["split_feature"]), "a tree's feature is unknown")
    for children in lists["left_child"], lists["right_child"]:
        # A negative child is a leaf, and a node's other children come after it.
        fits = (-inner - 1 <= child < 0 or at < child < inner for at, child in enumerate(children))
        require(all(fits), "a tree's index is out of range")
    lines = [f"{name}={' '.join(map(repr, values))}" for name, values in lists.items()]
    return [f"num_leaves={inner + 1}", "num_cat=0", *lines]


def _fields(text: str) -> dict[str, str]:
    return dict(line.partition("=")[::2] for line in text.splitlines())


CHECKS: dict[str, Callable[[Any], None]] = {
    "BaseDecisionTree": _one_tree,
    "BaseForest": _forest,
    "ByteNgrams": _ngrams,
    "HistGradientBoostingClassifier": _histogram_boosting,
    "IsolationForest": _isolation_forest,
    "KNN": _neighbours,
    "LightGBM": _lightgbm,
    "SVM": _svm,
}
