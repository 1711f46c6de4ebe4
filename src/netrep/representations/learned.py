"""Presents any network's code layer as a representation."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
import polars as pl
from sklearn.base import TransformerMixin

from netrep.errors import NetrepError
from netrep.io.batches import batches
from netrep.networks.base import PAYLOAD, Shape
from netrep.progress import log
from netrep.representations.handcrafted import Handcrafted
from netrep.store.settings import Params
from netrep.training.batches import Payloads, Rows, Tiled
from netrep.training.estimator import NetworkEstimator
from netrep.training.trainer import predict

Flows = pl.DataFrame | pl.LazyFrame
BATCH = 1 << 15  # payloads


class Learned(TransformerMixin, NetworkEstimator):
    """Learns from payloads, if the network reads them and there are any; else from the features."""

    streams = True  # so that the payloads are in memory only once

    def fit_transform(
        self,
        flows: Flows,
        y: np.ndarray,
        validation: tuple[Flows, np.ndarray],
        work: Path | None = None,
    ) -> np.ndarray:
        training, held_out = self.prepare(flows, y, validation)
        self.learn(training, held_out, work and work / "epoch.checkpoint")
        return self._encode(training.rows)

    def transform(self, flows: Flows) -> np.ndarray:
        return self._encode(self._rows(flows))

    def summary(self) -> Params:
        return super().summary() | {"input": "features" if self.features_ else "payload"}

    def _fit_rows(self, flows: Flows, y: np.ndarray) -> Rows:
        self.features_: Handcrafted | None = None
        architecture = self._architecture()
        if architecture.reads_payload:
            if flows.collect_schema().get("payload") == pl.Binary and any(_payloads(flows)):
                self.shape_ = tuple(PAYLOAD)
                return self._rows(flows)
            if not architecture.reads_features:
                raise NetrepError("It reads payloads, and these flows have none: leave it out.")
            log.info("no payloads, so it learns from the features")
        scaling, encoding = self.settings["scaling"], self.settings["encoding"]
        self.features_ = Handcrafted(scaling, encoding, self.random_state)
        matrix = self.features_.fit_transform(_features(flows), y)
        shape = architecture.shape_for(matrix.shape[1])
        self.shape_ = tuple(shape)
        return Tiled(matrix, shape.size)

    def _rows(self, flows: Flows) -> Rows:
        size = Shape(*self.shape_).size
        if self.features_:
            return Tiled(self.features_.transform(_features(flows)), size)
        return Payloads(_payloads(flows), size)

    def _encode(self, rows: Rows) -> np.ndarray:
        return predict(self.trained(), rows, lambda network, batch: network.encode(batch))


def _features(flows: Flows) -> pl.DataFrame:
    return flows.lazy().select(pl.exclude(pl.Binary)).collect()


def _payloads(flows: Flows) -> Iterator[bytes]:
    for _, batch in batches(flows.lazy().select("payload"), BATCH):
        yield from batch.collect().to_series().fill_null(b"").to_list()
