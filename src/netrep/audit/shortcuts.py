"""How well one feature, or two, tell the classes apart by a mere look-up table."""

from itertools import combinations
from typing import Any

import numpy as np
import polars as pl

from netrep.datasets.columns import simple
from netrep.splitting.sampling import sample
from netrep.store.facts import Shortcut

ROWS = 30_000
BINS = 32
PAIRED = 80  # of more features, the best so many are tried in pairs
Part = tuple[pl.DataFrame, np.ndarray]


def best_features(training: Part, validation: Part) -> dict[str, Shortcut]:
    """Return the single feature and the pair whose look-up tables tell the class best.

    The tables are made on training rows, and `score` is their mean recall on validation rows.
    """
    (flows, y), (held_out, truth) = map(_sampled, (training, validation))
    classes, sizes = y.max() + 1, np.bincount(truth)
    if len(np.unique(y)) < 2 or np.count_nonzero(sizes) < 2:
        return {}
    bins = {name: _binned(flows[name], held_out[name]) for name in simple(flows.schema)}
    weights = 1 / np.bincount(y, minlength=classes).clip(1)  # every class counts the same

    def tried(*names: str) -> Shortcut:
        cells: list[Any] = [
            sum(bins[n][at] * (BINS + 1) ** i for i, n in enumerate(names)) for at in (0, 1)
        ]
        right = _look_up_table(cells[0], y, weights)[cells[1]] == truth
        score = (np.bincount(truth, right)[sizes > 0] / sizes[sizes > 0]).mean()
        return {"features": list(names), "score": float(score), "accuracy": float(right.mean())}

    singles = sorted(map(tried, bins), key=lambda found: -found["score"])
    names = [found["features"][0] for found in singles[:PAIRED]]
    pairs = [tried(*pair) for pair in combinations(names, 2)]
    best = {"single": singles[0]}
    return best | ({"pair": max(pairs, key=lambda found: found["score"])} if pairs else {})


def _look_up_table(cells: np.ndarray, y: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Return the class that weighs most in each cell."""
    size, classes = (BINS + 1) ** 2, len(weights)
    if size * classes <= 4 * len(y):
        counts = np.bincount(cells * classes + y, minlength=size * classes)
        return (counts.reshape(-1, classes) * weights).argmax(1)
    # With many classes, most pairs of a cell and a class are empty.
    pairs, counts = np.unique(cells * classes + y, return_counts=True)
    pairs = pairs[np.argsort(-counts * weights[pairs % classes], kind="stable")]
    filled, first = np.unique(pairs // classes, return_index=True)
    table = np.zeros(size, int)
    table[filled] = pairs[first] % classes
    return table


def _sampled(part: Part) -> Part:
    known = np.flatnonzero(part[1] >= 0)
    rows = known[sample(part[1][known], ROWS, np.random.default_rng(0))] if len(known) else known
    return part[0][rows], part[1][rows].astype(int)


def _binned(training: pl.Series, validation: pl.Series) -> list[np.ndarray]:
    """Put both columns' values into bins.

    Frequent values get a bin each; other numbers go by quantile, and other categories share one
    bin.
    """
    both = training, validation
    if training.dtype == pl.String:
        counts = training.drop_nulls().rename("value").value_counts()
        known = counts.sort("count", "value", descending=True)["value"].head(BINS)
        return [c.replace_strict(known, range(len(known)), default=BINS).to_numpy() for c in both]
    values = [np.nan_to_num(column.to_numpy(), nan=-np.inf) for column in both]
    edges = np.unique(values[0])
    if len(edges) > BINS:
        ordered = np.sort(values[0])
        shares = np.linspace(0, 1, BINS, endpoint=False)
        edges, repeats = np.unique(ordered[(shares * len(ordered)).astype(int)], return_counts=True)
        edges = np.union1d(edges, np.nextafter(edges[repeats > 1], np.inf))
    return [np.searchsorted(edges, column, "right") for column in values]
