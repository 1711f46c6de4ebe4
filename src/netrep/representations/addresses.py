"""Who talks to whom, for `new-conversation` alone."""

from typing import Self

import numpy as np
import polars as pl
from sklearn.base import BaseEstimator, TransformerMixin

from netrep.digests import digests, places
from netrep.errors import NetrepError


class Addresses(TransformerMixin, BaseEstimator):
    """The client, the server and the service, each by its number among training's; else -1."""

    reads_addresses = True

    def fit(self, conversations: pl.DataFrame, y: np.ndarray) -> Self:
        if not (conversations["client"].count() and conversations["server"].count()):
            raise NetrepError("It reads the columns src_ip and dst_ip, which these flows lack.")
        self.known_ = {
            column.name: digests(column.name, column.drop_nulls().unique().sort())
            for column in conversations
        }
        return self

    def transform(self, conversations: pl.DataFrame) -> np.ndarray:
        numbers = [places(conversations[name], known) for name, known in self.known_.items()]
        return np.column_stack(numbers).astype(np.float32)
