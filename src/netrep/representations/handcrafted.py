"""A flow table's own features, encoded and scaled (Naseer et al., 2020, section 3.3)."""

from typing import Self

import numpy as np
import polars as pl
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.model_selection import KFold
from sklearn.preprocessing import MinMaxScaler, RobustScaler, StandardScaler, TargetEncoder

SCALERS = {
    "zscore": StandardScaler,
    "iqr": RobustScaler,  # it leaves a column whose IQR is zero unscaled
    "log-minmax": lambda: MinMaxScaler(clip=True),
}
LARGEST = 1e12  # beyond this, squares and sums overflow float32


class Handcrafted(TransformerMixin, BaseEstimator):
    """Categories become the share of each class among their training rows.

    So `fit_transform` differs from `transform`: it must not show a row its own label.
    'cross-fitted' achieves that. 'leave-one-out' is the paper's, and a tree can undo it.
    """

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
        self.medians_ = {
            name: flows.select(_finite(name).median()).item() or 0.0 for name in numbers
        }
        self.categories_ = {
            column.name: column.drop_nulls().unique().sort().to_list()
            for column in flows.select(pl.col(pl.String))
        }
        encoded = self._fit_encoder(self._codes(flows), y) if self.categories_ else None
        self.scaler_ = SCALERS[self.scaling]().fit(matrix := self._join(flows, encoded))
        return self._scale(matrix)

    def transform(self, flows: pl.DataFrame) -> np.ndarray:
        encoded = self.encoder_.transform(self._codes(flows)) if self.categories_ else None
        return self._scale(self._join(flows, encoded))

    def _fit_encoder(self, codes: np.ndarray, y: np.ndarray) -> np.ndarray:
        classes = np.unique(y)
        kind = "binary" if len(classes) == 2 else "multiclass"
        if self.encoding != "leave-one-out":
            folds = KFold(min(5, len(y)), shuffle=True, random_state=self.random_state)
            self.encoder_ = TargetEncoder(target_type=kind, cv=folds)
            return self.encoder_.fit_transform(codes, y)
        self.encoder_ = TargetEncoder(target_type=kind, smooth=0.0)
        means = self.encoder_.fit(codes, y).transform(codes).reshape(*codes.shape, -1)
        own = (y[:, None] == classes[-means.shape[2] :])[:, None, :]
        sizes = np.column_stack([np.bincount(c + 2)[c + 2] for c in codes.T])[:, :, None]
        others = (means * sizes - own) / np.maximum(sizes - 1, 1)
        return np.where(sizes > 1, others, own.mean(0)).reshape(len(y), -1)

    def _codes(self, flows: pl.DataFrame) -> np.ndarray:
        """A blank is a category of its own, -2; one that training lacked is -1."""
        return flows.select(
            pl.when(pl.col(name).is_null())
            .then(-2)
            .otherwise(pl.col(name).cast(pl.Enum(known), strict=False).to_physical().cast(pl.Int64))
            .fill_null(-1)
            .alias(name)
            for name, known in self.categories_.items()
        ).to_numpy()

    def _join(self, flows: pl.DataFrame, encoded: np.ndarray | None) -> np.ndarray:
        blocks = [] if encoded is None else [encoded]
        if self.medians_:
            filled = (_finite(name).fill_null(median) for name, median in self.medians_.items())
            numbers = flows.select(filled).to_numpy()
            if self.scaling == "log-minmax":  # counts span many decades
                numbers = np.sign(numbers) * np.log1p(np.abs(numbers))
            blocks.insert(0, numbers)
        return np.hstack(blocks)

    def _scale(self, matrix: np.ndarray) -> np.ndarray:
        scaled = self.scaler_.transform(matrix).clip(-LARGEST, LARGEST)
        return np.ascontiguousarray(scaled, np.float32)


def _finite(name: str) -> pl.Expr:
    column = pl.col(name).cast(pl.Float64)
    return pl.when(column.is_finite()).then(column)
