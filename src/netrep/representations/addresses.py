"""Who talks to whom, for `new-conversation` alone."""

from typing import Self

import numpy as np
import polars as pl
from sklearn.base import BaseEstimator, TransformerMixin

from netrep.errors import NetrepError
from netrep.io.digests import digests, places


class Addresses(TransformerMixin, BaseEstimator):
    """Gives the client, the server and the service their numbers among those in training, or -1 if
    they are new.
    """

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
