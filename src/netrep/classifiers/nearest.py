"""Exact nearest neighbours, by float32 matrix products with the boxes that may hold one."""

from collections.abc import Iterator

import numpy as np
from numba import njit
from sklearn.utils import gen_batches

BOX = 1024  # references, at most
QUERIES, BLOCK = 1 << 15, 128  # in memory at a time; and in one product, which stays in the cache
ROUNDING = 1e-5  # of two rows' squared norms: more than a float32 product of them is off by


def nearest(references: np.ndarray, queries: np.ndarray, count: int) -> np.ndarray:
    """Return the rows of `references` that are nearest to each query, nearest first.

    A tie goes to the earlier row.
    """
    references, queries = (np.ascontiguousarray(a, np.float32) for a in (references, queries))
    if references.shape[1:] != queries.shape[1:] or not 0 < count <= len(references):
        raise ValueError("The rows do not fit each other.")  # the compiled loops check no index
    boxes = list(_boxes(references, np.arange(len(references))))
    low, high = (np.stack([end(references[rows], 0) for rows in boxes]) for end in (np.min, np.max))
    found = np.zeros((len(queries), count), np.int64)
    for batch in gen_batches(len(queries), QUERIES):
        asked, best = queries[batch], np.full(found[batch].shape, np.inf)
        gaps = _gaps(asked, low, high)
        # Each query's nearest box first: what it finds there rules out most of the others.
        home = gaps.argmin(0)
        for is_first in True, False:
            for box, rows in enumerate(boxes):
                due = ((home == box) == is_first) & (gaps[box] <= best[:, -1])
                _search(references[rows], rows, asked, np.flatnonzero(due), best, found[batch])
    return found


def _boxes(references: np.ndarray, rows: np.ndarray) -> Iterator[np.ndarray]:
    """Halves them along their most varied column, until they are few."""
    if len(rows) <= BOX:
        yield rows
        return
    column = references[rows[:: len(rows) // 256]].var(0, float).argmax()
    for half in np.array_split(rows[references[rows, column].argsort()], 2):
        yield from _boxes(references, half)


def _search(
    members: np.ndarray,
    rows: np.ndarray,
    queries: np.ndarray,
    due: np.ndarray,
    best: np.ndarray,
    found: np.ndarray,
) -> None:
    centre = np.median(members[::16], 0)  # less cancels around it
    ours, theirs = members - centre, queries[due] - centre
    norms = [np.einsum("ij,ij->i", a, a) * (1 - ROUNDING) for a in (ours, theirs)]
    # One product then gives a floor under each squared distance.
    ours = np.column_stack([-2 * ours, norms[0], np.ones_like(norms[0])])
    theirs = np.column_stack([theirs, np.ones_like(norms[1]), norms[1]])
    for start in range(0, len(due), BLOCK):
        floors = theirs[start : start + BLOCK] @ ours.T
        _keep_least(floors, members, rows, queries, due[start:], best, found)


@njit(cache=True, fastmath={"reassoc", "contract"})
def _gaps(queries: np.ndarray, low: np.ndarray, high: np.ndarray) -> np.ndarray:
    """Return a lower bound on the squared distance from each box to each query."""
    gaps = np.empty((len(low), len(queries)), np.float32)
    for query, box in np.ndindex(len(queries), len(low)):
        total = zero = np.float32(0)
        for i in range(queries.shape[1]):
            below, above = low[box, i] - queries[query, i], queries[query, i] - high[box, i]
            gap = below if below > above else above
            total += gap * gap if gap > zero else zero
        gaps[box, query] = total * (1 - ROUNDING)
    return gaps


@njit(cache=True, fastmath={"reassoc", "contract"})
def _keep_least(
    floors: np.ndarray,
    members: np.ndarray,
    rows: np.ndarray,
    queries: np.ndarray,
    due: np.ndarray,
    best: np.ndarray,
    found: np.ndarray,
) -> None:
    """Measures the members that may be nearer than a query's `best`, and sorts them into those."""
    last = best.shape[1] - 1
    for line in range(len(floors)):
        query, distances, kept = queries[due[line]], best[due[line]], found[due[line]]
        for start in range(0, len(members), 64):
            run, limit, below = (
                floors[line, start : start + 64],
                np.float32(distances[last]),
                np.int32(0),
            )
            for at in range(len(run)):  # without a branch, so it is done eight at a time
                below = np.int32(below + (run[at] <= limit))
            for at in range(len(run) if below else 0):
                if run[at] > distances[last]:
                    continue
                distance, row, place = 0.0, rows[start + at], last + 1
                for i in range(len(query)):
                    distance += (np.float64(query[i]) - members[start + at, i]) ** 2
                while place and (distance, row) < (distances[place - 1], kept[place - 1]):
                    place -= 1
                    if place < last:
                        distances[place + 1], kept[place + 1] = distances[place], kept[place]
                    distances[place], kept[place] = distance, row
