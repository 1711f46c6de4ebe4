"""Holds new flows against the training data, since a model scores blanks and nonsense too."""

from collections import defaultdict
from collections.abc import Iterator

import numpy as np
import polars as pl

from netrep.errors import NetrepError, some
from netrep.io.digests import places
from netrep.scoring.description import Column, Description

SELDOM = 0.01  # a feature that training lacked less often than this is expected in every flow
MARGIN = 2  # a number is far off if it is this many times beyond training's span
FEWEST_VALUES = 5  # that are far off, before their column is named


class Screen:
    """Counts, batch by batch, the values that are missing or far from training's."""

    def __init__(self, model: Description) -> None:
        kinds = {n: kind for n, kind in model.features.items() if kind in ("Float32", "String")}
        self.names = np.array(list(kinds))
        self.columns = [model.profile.columns.get(name, Column()) for name in kinds]
        self.usually_missing = np.array([column.missing for column in self.columns])
        self.is_expected = self.usually_missing < SELDOM
        self.is_expected_number = self.is_expected & [k == "Float32" for k in kinds.values()]
        self.rows = self.unusable_rows = 0
        self.known, self.judged, self.far = np.zeros((3, len(kinds)), int)
        # By file: which features have had any value.
        self.is_seen: dict[str, np.ndarray] = defaultdict(lambda: np.zeros(len(kinds), bool))

    def add(self, features: pl.DataFrame, file: str) -> None:
        if features.is_empty():
            return
        is_known = np.empty((len(self.names), len(features)), bool)
        for at, (name, usual) in enumerate(zip(self.names, self.columns, strict=True)):
            column = features[name]
            if column.dtype == pl.String:
                is_known[at] = column.is_not_null().to_numpy()
                judged = column.drop_nulls() if usual.values else column.clear()
                is_far = places(judged, usual.values or []) < 0
            else:
                sizes = abs(column.to_numpy())
                is_known[at] = np.isfinite(sizes)
                sizes, (low, high) = sizes[is_known[at] & (sizes > 0)], usual.span or (0, np.inf)
                is_far = (sizes < low / MARGIN) | (sizes > high * MARGIN)
            self.judged[at] += len(is_far)
            self.far[at] += np.count_nonzero(is_far)
        self.rows += len(features)
        self.known += is_known.sum(1)
        self.unusable_rows += int(self._is_unusable(is_known).sum())
        self.is_seen[file] |= is_known.any(1)

    def refuse_unusable_files(self) -> None:
        for file, is_seen in self.is_seen.items():
            if self._is_unusable(is_seen[:, None])[0]:
                raise NetrepError(
                    f"{file} has no value in {some(self.names[~is_seen], 5)}, so its scores would "
                    "mean nothing: export it again with those columns filled."
                )

    def warnings(self) -> Iterator[str]:
        if self.unusable_rows:
            yield f"{self.unusable_rows:,} rows have too few values for their scores to mean much."
        missing = 1 - self.known / self.rows if self.rows else np.zeros(len(self.names))
        if len(names := self.names[missing > (1 + self.usually_missing) / 2]):
            yield f"Mostly missing, unlike in training: {some(names)}."
        # A few values say little of a column that is mostly 0.
        is_far = (2 * self.far > self.judged) & (self.far >= max(FEWEST_VALUES, self.rows / 10))
        if is_far.any():
            yield (
                f"Mostly far from training's values: {some(self.names[is_far])}. If their units "
                "or spellings have changed, the scores are wrong."
            )

    def _is_unusable(self, is_known: np.ndarray) -> np.ndarray:
        """Tell which rows lack all features, all expected numbers, or most expected features.

        `is_known` has a row for each feature, and a column for each row that is judged.
        """
        lacks_numbers = self.is_expected_number.any() & ~is_known[self.is_expected_number].any(0)
        lacks_most = 2 * is_known[self.is_expected].sum(0) < self.is_expected.sum()
        return ~is_known.any(0) | lacks_numbers | lacks_most
