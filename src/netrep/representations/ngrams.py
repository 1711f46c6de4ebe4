"""Which short runs of bytes a payload holds, boiled down to a few numbers."""

import warnings
from typing import Any, Self

import numpy as np
import polars as pl
from numba import njit
from scipy import sparse
from sklearn.base import BaseEstimator, TransformerMixin

from netrep.errors import NetrepError
from netrep.splitting.sampling import deal_folds, sample
from netrep.store.settings import Params

BITS = 20  # n-grams are hashed to so many
FEWEST_PAYLOADS, MOST_NGRAMS = 4, 200_000  # of those that are kept
FOLDS, CHUNK = 5, 4096


class ByteNgrams(TransformerMixin, BaseEstimator):
    """Represents a payload by its n-grams: a linear SVM's score for each class, the first
    `components` singular directions, and the share of its n-grams that are rare. All are fitted on
    at most `rows` payloads.

    `fit_transform` takes each row's class scores from an SVM that has not seen the row's group.
    """

    def __init__(
        self,
        longest: int = 3,
        length: int = 2048,
        components: int = 8,
        rows: int = 20_000,
        random_state: int = 0,
    ) -> None:
        self.longest = longest
        self.length = length
        self.components = components
        self.rows = rows
        self.random_state = random_state

    def fit(self, flows: pl.DataFrame, y: np.ndarray, groups: np.ndarray | None = None) -> Self:
        self.fit_transform(flows, y, groups)
        return self

    def fit_transform(
        self, flows: pl.DataFrame, y: np.ndarray, groups: np.ndarray | None = None
    ) -> np.ndarray:
        from sklearn.utils.extmath import randomized_svd

        if flows.schema.get("payload") != pl.Binary:
            raise NetrepError("It reads payloads, and these flows have none: leave it out.")
        if not 1 <= self.longest <= 7:
            raise NetrepError("Its `longest` n-gram has 1 to 7 bytes: change it.")
        random = np.random.default_rng(self.random_state)
        chosen = sample(y, self.rows, random)
        payloads = flows["payload"].gather(chosen)
        self._keep_common(payloads)
        vectors = self._vectors(payloads)[0]
        directions = np.zeros((vectors.shape[1], self.components), np.float32)
        if count := min(self.components, *vectors.shape):
            found = randomized_svd(vectors, count, n_iter=2, random_state=self.random_state)[2]
            directions[:, :count] = found.T

        def weights(rows: np.ndarray) -> np.ndarray:
            scores = _svm(vectors[rows], y[chosen][rows], y.max() + 1, self.random_state)
            return np.hstack([scores, directions])

        self.weights_ = weights(np.ones(len(chosen), bool))
        if not y.any():  # no labels, so no class scores
            return self.transform(flows)
        folds = deal_folds(y, np.arange(len(y)) if groups is None else groups, FOLDS, random)
        matrix = np.empty((len(y), self.weights_.shape[1] + 1), np.float32)
        for fold in np.unique(folds):
            held_out = flows["payload"].filter(folds == fold)
            matrix[folds == fold] = self._apply(held_out, weights(folds[chosen] != fold))
        return matrix

    def transform(self, flows: pl.DataFrame) -> np.ndarray:
        return self._apply(flows["payload"], self.weights_)

    def summary(self) -> Params:
        classes = self.weights_.shape[1] - self.components
        names = {"ngram_score": classes, "ngram_component": self.components}
        columns = [f"{name}#{at}" for name, count in names.items() for at in range(count)]
        return {"columns": [*columns, "rare_ngrams"]}

    def _keep_common(self, payloads: pl.Series) -> None:
        every = np.arange(1 << BITS, dtype=np.int32)
        counts = np.bincount(self._found(payloads, every)[0], minlength=len(every))
        common = np.argsort(-counts, kind="stable")[:MOST_NGRAMS]
        self.kept_ = np.sort(common[counts[common] >= FEWEST_PAYLOADS])
        self.rarity_ = 1 + np.log(len(payloads) / counts[self.kept_], dtype=np.float32)

    def _found(self, payloads: pl.Series, columns: np.ndarray) -> Any:
        starts = payloads.fill_null(b"").bin.head(self.length)
        offsets = np.r_[0, starts.bin.size().to_numpy().cumsum(dtype=np.int64)]
        data = np.frombuffer(b"".join(starts.to_list()), np.uint8)
        return _ngrams(data, offsets, self.longest, columns)

    def _vectors(self, payloads: pl.Series) -> tuple[sparse.csr_array, np.ndarray]:
        """Return a vector of unit length for each payload, with a 1 at the end for the SVM's bias,
        and the share of its n-grams that was not kept.
        """
        columns = np.full(1 << BITS, -1, np.int32)
        columns[self.kept_] = np.arange(len(self.kept_))
        indices, ends, rare = self._found(payloads, columns)
        indices, ends, values = _weighted(indices, ends, self.rarity_)
        return sparse.csr_array((values, indices, ends), (len(payloads), len(self.kept_) + 1)), rare

    def _apply(self, payloads: pl.Series, weights: np.ndarray) -> np.ndarray:
        chunks = (self._vectors(payloads[at : at + CHUNK]) for at in range(0, len(payloads), CHUNK))
        return np.vstack([np.column_stack([vectors @ weights, rare]) for vectors, rare in chunks])


def _svm(vectors: sparse.csr_array, y: np.ndarray, classes: int, seed: int) -> np.ndarray:
    """Fit a linear SVM, and return a column of weights for each class.

    Two classes need only one column, and one class none.
    """
    from sklearn.exceptions import ConvergenceWarning
    from sklearn.svm import LinearSVC

    weights = np.zeros((vectors.shape[1], classes), np.float32)
    weights[-1] = -1  # for a class that these rows lack
    if len(np.unique(y)) > 1:
        svm = LinearSVC(dual=True, fit_intercept=False, tol=0.1, max_iter=30, random_state=seed)
        with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
            found = svm.fit(vectors, y).coef_
        weights[:, svm.classes_] = (np.vstack([-found, found]) if len(found) == 1 else found).T
    return weights[:, int(classes <= 2) :]


@njit(cache=True)
def _ngrams(
    data: np.ndarray, offsets: np.ndarray, longest: int, columns: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return the columns of all payloads' distinct n-grams, where each payload's columns end, and
    the share of its n-grams that have no column.
    """
    # Each bucket's column, and the last payload that had it, side by side in memory.
    table = np.column_stack((columns, np.full(len(columns), -1, np.int32)))
    found, count = np.empty(len(data) * longest + 1, np.int32), 0
    ends, rare = np.zeros(len(offsets), np.int64), np.zeros(len(offsets) - 1, np.float32)
    for row in range(len(rare)):
        window, distinct = np.uint64(0), 0
        for at in range(offsets[row], offsets[row + 1]):
            window = window << np.uint64(8) | np.uint64(data[at])
            for size in range(1, min(longest, at - offsets[row] + 1) + 1):
                mark = np.uint64(1) << np.uint64(8 * size)  # tells 00 61 from 61
                key = window & (mark - np.uint64(1)) | mark
                bucket = (key * np.uint64(0x9E3779B97F4A7C15)) >> np.uint64(64 - BITS)
                # Without branches, which a processor could not foresee here.
                is_new = table[bucket, 1] != row
                found[count], table[bucket, 1] = table[bucket, 0], row
                distinct += is_new
                count += is_new & (found[count] >= 0)
        ends[row + 1] = count
        rare[row] = 1 - (count - ends[row]) / distinct if distinct else 0
    return found[:count], ends, rare


@njit(cache=True)
def _weighted(
    found: np.ndarray, ends: np.ndarray, rarity: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    rows = len(ends) - 1
    indices = np.full(len(found) + rows, len(rarity), np.int32)
    values = np.ones(len(indices), np.float32)
    for row in range(rows):
        squares = 0.0
        for at in range(ends[row], ends[row + 1]):
            squares += rarity[found[at]] ** 2
        scale = 1 / np.sqrt(max(squares, 1.0))
        for at in range(ends[row], ends[row + 1]):
            indices[at + row], values[at + row] = found[at], rarity[found[at]] * scale
    return indices, (ends + np.arange(rows + 1)).astype(np.int32), values
