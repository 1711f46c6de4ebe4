"""Presents any network's code layer as a representation."""

from pathlib import Path
from typing import Any

import numpy as np
import polars as pl
from sklearn.base import TransformerMixin

from netrep.errors import NetrepError
from netrep.networks.base import PAYLOAD, Shape
from netrep.progress import log
from netrep.representations.handcrafted import Handcrafted
from netrep.training.batches import Payloads, Rows, Tiled
from netrep.training.estimator import NetworkEstimator
from netrep.training.trainer import predict


class Learned(TransformerMixin, NetworkEstimator):
    """Learns from payloads, if the network reads them and there are any; else from the features."""

    def fit_transform(
        self,
        flows: pl.DataFrame,
        y: np.ndarray,
        validation: tuple[pl.DataFrame, np.ndarray],
        work: Path | None = None,
    ) -> np.ndarray:
        training, held_out = self.prepare(flows, y, validation)
        self.learn(training, held_out, work and work / "epoch.checkpoint")
        return self._encode(training.rows)

    def transform(self, flows: pl.DataFrame) -> np.ndarray:
        return self._encode(self._rows(flows))

    def summary(self) -> dict[str, Any]:
        return super().summary() | {"input": "features" if self.features_ else "payload"}

    def _fit_rows(self, flows: pl.DataFrame, y: np.ndarray) -> Rows:
        self.features_: Handcrafted | None = None
        architecture = self._architecture()
        if architecture.reads_payload:
            if flows.schema.get("payload") == pl.Binary and flows["payload"].bin.size().sum():
                self.shape_ = tuple(PAYLOAD)
                return self._rows(flows)
            if not architecture.reads_features:
                raise NetrepError("It reads payloads, and these flows have none: leave it out.")
            log.info("no payloads, so it learns from the features")
        scaling, encoding = self.settings["scaling"], self.settings["encoding"]
        self.features_ = Handcrafted(scaling, encoding, self.random_state)
        matrix = self.features_.fit_transform(flows, y)
        shape = architecture.shape_for(matrix.shape[1])
        self.shape_ = tuple(shape)
        return Tiled(matrix, shape.size)

    def _rows(self, flows: pl.DataFrame) -> Rows:
        size = Shape(*self.shape_).size
        if self.features_:
            return Tiled(self.features_.transform(flows), size)
        return Payloads(flows["payload"].fill_null(b""), size)

    def _encode(self, rows: Rows) -> np.ndarray:
        network = self._trained()
        return predict(network, rows, network.encode)
