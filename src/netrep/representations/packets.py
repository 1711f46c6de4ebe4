"""A flow's first packets as a sequence. It reads no payload, so encryption does not matter."""

from typing import Self

import numpy as np
import polars as pl
from sklearn.base import BaseEstimator, TransformerMixin

from netrep.errors import NetrepError
from netrep.store.settings import Params


class PacketSequence(TransformerMixin, BaseEstimator):
    """Represents a flow by the logarithms of its first packets' sizes and gaps, scaled to about 1.

    The sizes of packets from the destination are negative.
    """

    reads_payload = False

    def __init__(self, packets: int = 20) -> None:
        self.packets = packets

    def fit(self, flows: pl.DataFrame, y: np.ndarray) -> Self:
        if not {"packet_sizes", "packet_gaps"} <= set(flows.columns):
            raise NetrepError("It reads packets, which only captures have: leave it out.")
        self.length_ = min(self.packets, flows["packet_sizes"].to_numpy().shape[1])
        return self

    def transform(self, flows: pl.DataFrame) -> np.ndarray:
        sizes = flows["packet_sizes"].to_numpy()[:, : self.length_].astype(np.float32)
        gaps = flows["packet_gaps"].to_numpy()[:, 1 : self.length_]
        return np.hstack([np.sign(sizes) * np.log1p(abs(sizes) / 40), np.log1p(gaps * 1e5) / 5])

    def summary(self) -> Params:
        places = range(1, self.length_ + 1)
        return {"columns": [f"size#{at}" for at in places] + [f"gap#{at}" for at in places[1:]]}
