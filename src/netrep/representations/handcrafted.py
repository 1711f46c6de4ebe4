"""A flow table's own features, encoded and scaled (Naseer et al., 2020, section 3.3)."""

from typing import Self

import numpy as np
import polars as pl
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.model_selection import KFold
from sklearn.preprocessing import (
    MinMaxScaler,
    Normalizer,
    RobustScaler,
    StandardScaler,
    TargetEncoder,
)
from sklearn.utils import gen_batches

from netrep.errors import NetrepError
from netrep.io.digests import digests, places
from netrep.methods.entries import resolve
from netrep.store.settings import Params

SCALERS = {
    "zscore": StandardScaler,
    "iqr": RobustScaler,  # it leaves a column whose IQR is zero unscaled
    "minmax": lambda: MinMaxScaler(clip=True),
    "log-minmax": lambda: MinMaxScaler(clip=True),
    "log-zscore": StandardScaler,
    "unit-norm": Normalizer,
}
LARGEST = 1e12  # beyond this, squares and sums overflow float32
MOST_VALUES = 5 * 10**9  # of an encoded matrix
BLOCK = 3 * 10**7  # values that are scaled at a time, since that takes several float64 copies
BLANK = "\0blank"


class Handcrafted(TransformerMixin, BaseEstimator):
    """Encodes and scales a flow's features.

    By default, a category becomes the share of each class among its training rows.

    So `fit_transform` differs from `transform`: it must not show a row its own label.
    'cross-fitted' achieves that. 'leave-one-out' is the paper's, and a tree can undo it.

    A fitted encoder holds its categories as digests, and never as text.
    """

    reads_payload = False

    def __init__(
        self, scaling: str = "zscore", encoding: str = "cross-fitted", random_state: int = 0
    ) -> None:
        self.scaling = scaling
        self.encoding = encoding
        self.random_state = random_state

    def fit(self, flows: pl.DataFrame, y: np.ndarray) -> Self:
        self.fit_transform(flows, y)
        return self

    def fit_transform(self, flows: pl.DataFrame, y: np.ndarray) -> np.ndarray:
        numbers = [name for name, dtype in flows.schema.items() if dtype.is_numeric()]
        self.medians_: dict[str, float] = {}
        for some in gen_batches(len(numbers), max(1, BLOCK // len(flows))) if numbers else []:
            medians = flows.select(_finite(name).median() for name in numbers[some])
            self.medians_ |= {column.name: column.item() or 0.0 for column in medians}
        texts = {
            column.name: column.fill_null(BLANK).unique().sort().to_list()
            for column in flows.select(pl.col(pl.String))
        }
        self.categories_ = {name: digests(name, values) for name, values in texts.items()}
        self.tables_: list[np.ndarray] = []
        encoded = None
        if texts:
            encoded = self._fit_encoder(codes := self._codes(flows), y, texts)
            if self.encoding == "cross-fitted":
                self._forget_single_values(codes)
        self.scaler_, blocks = SCALERS[self.scaling](), self._blocks(flows, encoded)
        if len(blocks) == 1:
            self.scaler_.fit(matrix := self._join(flows, encoded, blocks[0]))
            return self._scale(matrix)
        if hasattr(self.scaler_, "partial_fit"):
            for rows in blocks:
                self.scaler_.partial_fit(self._join(flows, encoded, rows))
        else:  # quartiles cannot be added up, so they come from evenly spaced rows
            self.scaler_.fit(self._join(flows, encoded, slice(None, None, len(blocks))))
        return self._matrix(flows, encoded)

    def transform(self, flows: pl.DataFrame) -> np.ndarray:
        encoded = self._encode(self._codes(flows)) if self.categories_ else None
        return self._matrix(flows, encoded)

    def summary(self) -> Params:
        """Return the optional fields of this fit's record."""
        widths = {n: t.shape[1] for n, t in zip(self.categories_, self.tables_, strict=True)}
        if self.encoding == "hashing" and widths:
            widths = {"hash": self.tables_[0].shape[1]}
        encoded = [n if w == 1 else f"{n}#{at}" for n, w in widths.items() for at in range(w)]
        return {"columns": [*self.medians_, *encoded], "encoded_width": len(encoded)}

    def _forget_single_values(self, codes: np.ndarray) -> None:
        """Treat a value of just one row as a new one. Cross-fitting has shown it as new anyway,
        and such values are the most likely to be private.
        """
        for at, (name, known) in enumerate(self.categories_.items()):
            is_repeated = np.bincount(codes[:, at]) > 1
            self.categories_[name] = np.compress(is_repeated, known).tolist()
            self.tables_[at] = self.tables_[at][np.append(is_repeated, True)]

    def _fit_encoder(
        self, codes: np.ndarray, y: np.ndarray, texts: dict[str, list[str]]
    ) -> np.ndarray:
        if self.encoding not in ("cross-fitted", "leave-one-out"):
            # By name, so that the other encodings neither load its libraries nor depend on them.
            table_of = resolve("netrep.representations.encoders:table_of")
            self.tables_ = [table_of(self.encoding, *named) for named in texts.items()]
            if len(y) * (width := sum(table.shape[1] for table in self.tables_)) > MOST_VALUES:
                raise NetrepError(
                    f"{self.encoding} makes {width:,} columns of {len(y):,} rows: choose a "
                    "narrower encoding, or a `sample`."
                )
            return self._encode(codes)

        if len(classes := np.unique(y)) == 1:  # no labels, so a category becomes its surprise
            counts = (np.append(np.bincount(column), 1) for column in codes.T)
            # A value of one row gets a new value's surprise, as it will when it comes again.
            self.tables_ = [np.log(len(y) / np.where(n > 1, n, 0.5))[:, None] for n in counts]
            return self._encode(codes)
        kind = "binary" if len(classes) == 2 else "multiclass"
        is_plain = self.encoding == "leave-one-out"
        folds = KFold(min(5, len(y)), shuffle=True, random_state=self.random_state)
        encoder = TargetEncoder(target_type=kind, smooth=0.0 if is_plain else "auto", cv=folds)
        encoded = encoder.fit_transform(codes, y)
        count = encoded.shape[1] // codes.shape[1]
        self.tables_ = [
            np.vstack([np.column_stack(encoder.encodings_[at : at + count]), encoder.target_mean_])
            for at in range(0, encoded.shape[1], count)
        ]
        if not is_plain:
            return encoded
        means = self._encode(codes).reshape(*codes.shape, -1)
        own = (y[:, None] == classes[-count:])[:, None, :]
        sizes = np.column_stack([np.bincount(c)[c] for c in codes.T])[:, :, None]
        others = (means * sizes - own) / np.maximum(sizes - 1, 1)
        return np.where(sizes > 1, others, own.mean(0)).reshape(len(y), -1)

    def _encode(self, codes: np.ndarray) -> np.ndarray:
        blocks = [table[column] for table, column in zip(self.tables_, codes.T, strict=True)]
        return np.sum(blocks, 0) if self.encoding == "hashing" else np.hstack(blocks)

    def _codes(self, flows: pl.DataFrame) -> np.ndarray:
        """Number the categories.

        A blank is one of them, and one that training lacked gets -1, which picks a table's last
        row.
        """
        return np.column_stack(
            [
                places(flows[name].fill_null(BLANK), known)
                for name, known in self.categories_.items()
            ]
        )

    def _width(self, encoded: np.ndarray | None) -> int:
        return len(self.medians_) + (0 if encoded is None else encoded.shape[1])

    def _blocks(self, flows: pl.DataFrame, encoded: np.ndarray | None) -> list[slice]:
        size = max(1, BLOCK // self._width(encoded))
        return [slice(start, start + size) for start in range(0, len(flows), size)]

    def _matrix(self, flows: pl.DataFrame, encoded: np.ndarray | None) -> np.ndarray:
        matrix = np.empty((len(flows), self._width(encoded)), np.float32)
        for rows in self._blocks(flows, encoded):
            matrix[rows] = self._scale(self._join(flows, encoded, rows))
        return matrix

    def _join(self, flows: pl.DataFrame, encoded: np.ndarray | None, rows: slice) -> np.ndarray:
        blocks = [] if encoded is None else [encoded[rows]]
        if self.medians_:
            filled = (_finite(name).fill_null(median) for name, median in self.medians_.items())
            numbers = flows[rows].select(filled).to_numpy()
            if self.scaling.startswith("log-"):  # counts span many decades
                numbers = np.sign(numbers) * np.log1p(np.abs(numbers))
            blocks.insert(0, numbers)
        return np.hstack(blocks)

    def _scale(self, matrix: np.ndarray) -> np.ndarray:
        scaled = self.scaler_.transform(matrix).clip(-LARGEST, LARGEST)
        return np.ascontiguousarray(scaled, np.float32)


def _finite(name: str) -> pl.Expr:
    column = pl.col(name).cast(pl.Float64)
    return pl.when(column.is_finite()).then(column)
