"""Stratified samples. Classes are numbered from 0."""

from collections.abc import Iterator

import numpy as np


def sample(classes: np.ndarray, size: int, random: np.random.Generator) -> np.ndarray:
    """Return about `size` rows in their order, with the classes' shares and at least 10 rows of
    each class.
    """
    share = size / len(classes)
    chosen = [
        random.permutation(rows)[: max(10, round(len(rows) * share))]
        for rows in each_class(classes)
    ]
    return np.sort(np.concatenate(chosen))


def capped(
    matrix: np.ndarray, y: np.ndarray, most: int | None, seed: int
) -> tuple[np.ndarray, np.ndarray]:
    if not most or most >= len(y):
        return matrix, y
    rows = sample(y, most, np.random.default_rng(seed))
    return matrix[rows], y[rows]


def each_class(classes: np.ndarray) -> Iterator[np.ndarray]:
    order = np.argsort(classes, kind="stable")
    yield from np.split(order, np.flatnonzero(np.diff(classes[order])) + 1)


def deal_folds(
    classes: np.ndarray, groups: np.ndarray, count: int, random: np.random.Generator
) -> np.ndarray:
    """Return each row's fold. Groups are dealt out class by class, each as its rarest class."""
    rarest_first = np.argsort(np.bincount(classes)[classes], kind="stable")
    names, first = np.unique(groups[rarest_first], return_index=True)
    order = np.lexsort([random.random(len(names)), classes[rarest_first[first]]])
    folds = np.empty(len(names), int)
    folds[order] = np.arange(len(names))
    return folds[np.searchsorted(names, groups)] % count
