"""Presents any network's code layer as a representation."""

import math
from pkgutil import resolve_name
from typing import Any, Self

import numpy as np
import polars as pl
import torch
from sklearn.base import BaseEstimator, TransformerMixin

from netrep.networks.base import PAYLOAD, Network, Shape
from netrep.progress import log
from netrep.representations.handcrafted import Handcrafted
from netrep.training.batches import Batches, Payloads, Rows, Tiled
from netrep.training.trainer import encode, train

Validation = tuple[pl.DataFrame, np.ndarray]


class Learned(TransformerMixin, BaseEstimator):
    """Learns from payloads, or from the tiled features where there are none.

    `network` is a "module:Class"; `y` numbers the classes from 0.
    """

    def __init__(
        self,
        network: str,
        optimizer: str = "adam",
        learning_rate: float = 0.001,
        initialiser: str = "glorot-uniform",
        batch_size: int = 256,
        epochs: int = 30,
        patience: int = 5,
        encoding: str = "cross-fitted",
        random_state: int = 0,
    ) -> None:
        self.network = network
        self.optimizer = optimizer
        self.learning_rate = learning_rate
        self.initialiser = initialiser
        self.batch_size = batch_size
        self.epochs = epochs
        self.patience = patience
        self.encoding = encoding
        self.random_state = random_state

    def fit(self, flows: pl.DataFrame, y: np.ndarray, validation: Validation) -> Self:
        self._fit(flows, y, validation)
        return self

    def fit_transform(
        self, flows: pl.DataFrame, y: np.ndarray, validation: Validation
    ) -> np.ndarray:
        return self._encode(self._fit(flows, y, validation))

    def transform(self, flows: pl.DataFrame) -> np.ndarray:
        return self._encode(self._rows(flows))

    def summary(self) -> dict[str, Any]:
        """For the record."""
        return {
            "input": "features" if self.features_ else "payload",
            "parameters": sum(weight.size for weight in self.weights_.values()),
            "history": self.history_,
        }

    def _fit(self, flows: pl.DataFrame, y: np.ndarray, validation: Validation) -> Rows:
        self.features_: Handcrafted | None = None
        if flows.schema.get("payload") == pl.Binary and flows["payload"].bin.size().sum():
            self.shape_ = tuple(PAYLOAD)
            rows = self._rows(flows)
        else:
            log.info("no payloads, so it learns from the features")
            self.features_ = Handcrafted("log-minmax", self.encoding, self.random_state)
            matrix = self.features_.fit_transform(flows, y)
            self.shape_ = 16 * math.ceil(math.sqrt(matrix.shape[1]) / 16), 1
            rows = Tiled(matrix, Shape(*self.shape_).size)
        classes = int(y.max()) + 1
        self.outputs_ = classes if classes > 2 else 1

        torch.manual_seed(self.random_state)
        network = self._build()
        network.initialise(self.initialiser)
        known = validation[1] >= 0  # no loss is defined for a class that training lacks
        self.history_ = train(
            network,
            Batches(rows, y, self.batch_size, self.random_state),
            Batches(self._rows(validation[0].filter(known)), validation[1][known], self.batch_size),
            self.optimizer,
            self.learning_rate,
            self.epochs,
            self.patience,
        )
        # As arrays, so that a stored model holds no torch objects.
        self.weights_ = {name: value.cpu().numpy() for name, value in network.state_dict().items()}
        return rows

    def _rows(self, flows: pl.DataFrame) -> Rows:
        size = Shape(*self.shape_).size
        if self.features_:
            return Tiled(self.features_.transform(flows), size)
        return Payloads(flows["payload"].fill_null(b"").to_list(), size)

    def _build(self) -> Network:
        architecture = resolve_name(self.network)
        if not (isinstance(architecture, type) and issubclass(architecture, Network)):
            raise TypeError(f"{self.network} is not a Network")
        return architecture(Shape(*self.shape_), self.outputs_)

    def _encode(self, rows: Rows) -> np.ndarray:
        network = self._build()
        network.load_state_dict({name: torch.tensor(w) for name, w in self.weights_.items()})
        return encode(network, rows)
