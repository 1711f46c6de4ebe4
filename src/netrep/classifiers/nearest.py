"""Nearest neighbours in float32. scikit-learn's search converts every block to float64."""

import numpy as np
from numba import njit

QUERIES, REFERENCES = 256, 2048  # a block of their distances stays in the cache
SPARE = 4  # more candidates, in case rounding has swapped some


def nearest(references: np.ndarray, queries: np.ndarray, count: int) -> np.ndarray:
    """The rows of `references` nearest to each query, nearest first."""
    centre = np.median(references[:: len(references) // 1000 + 1], 0)  # less cancels around it
    shifted = (references - centre).astype(np.float32)
    # With a 1 after each query, one product gives the squared distance, less the query's own norm.
    table = np.column_stack([-2 * shifted, np.square(shifted).sum(1)])
    candidates = min(count + SPARE, len(references))
    found = np.empty((len(queries), count), np.int64)
    for start in range(0, len(queries), QUERIES):
        block = queries[start : start + QUERIES]
        padded = np.column_stack([block - centre, np.ones(len(block))]).astype(np.float32)
        best = np.full((len(block), candidates), np.inf, np.float32)
        rows = np.zeros(best.shape, np.int64)
        for first in range(0, len(table), REFERENCES):
            _keep_least(padded @ table[first : first + REFERENCES].T, first, best, rows)
        exact = np.square(references[rows] - block[:, None].astype(float)).sum(2)
        order = exact.argsort(1, kind="stable")[:, :count]
        found[start : start + QUERIES] = np.take_along_axis(rows, order, 1)
    return found


@njit(cache=True, fastmath={"nnan", "reassoc"})
def _keep_least(values: np.ndarray, first: int, best: np.ndarray, rows: np.ndarray) -> None:
    """Merges each row of `values` into that of `best`, which is sorted."""
    last = best.shape[1] - 1
    for query in range(len(values)):
        for start in range(0, values.shape[1], 128):
            run, limit, below = values[query, start : start + 128], best[query, last], 0
            for at in range(len(run)):  # without a branch, so it is done eight at a time
                below += run[at] < limit
            for at in range(len(run) if below else 0):
                if run[at] < best[query, last]:
                    place = last
                    while place and best[query, place - 1] > run[at]:
                        best[query, place] = best[query, place - 1]
                        rows[query, place] = rows[query, place - 1]
                        place -= 1
                    best[query, place], rows[query, place] = run[at], first + start + at
