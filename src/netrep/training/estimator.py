"""What a network as a representation and a network as a classifier share."""

from collections.abc import Callable
from dataclasses import fields
from pathlib import Path
from typing import Any, Self

import numpy as np
import torch
from sklearn.base import BaseEstimator

from netrep.errors import NetrepError, some
from netrep.methods.entries import resolve
from netrep.methods.recipe import Recipe
from netrep.networks.base import Network, Shape
from netrep.store.facts import History
from netrep.store.settings import Params
from netrep.training.batches import Chosen, Examples, Rows
from netrep.training.devices import device
from netrep.training.trainer import train

RECIPE = {field.name for field in fields(Recipe)}
NOT_ARCHITECTURE = RECIPE | {"initialiser", "scaling", "encoding", "max_rows"}


class NetworkEstimator(BaseEstimator):
    """Wraps a network as an estimator.

    `network` names its class. Those of `settings` that are not the recipe's go to that class.
    """

    shape_: tuple[int, ...]

    def __init__(self, network: str, settings: Params, random_state: int = 0) -> None:
        self.network = network
        self.settings = settings
        self.random_state = random_state

    def fit(
        self, X: Any, y: np.ndarray, validation: tuple[Any, np.ndarray], work: Path | None = None
    ) -> Self:
        """Train the network.

        `y` numbers the classes from 0. With a folder for `work`, a stopped training resumes.
        """
        return self.learn(*self.prepare(X, y, validation), work and work / "epoch.checkpoint")

    def prepare(
        self, X: Any, y: np.ndarray, validation: tuple[Any, np.ndarray]
    ) -> tuple[Examples, Examples]:
        """Put the training and validation data on the device.

        A search calls this once, and `learn` for each trial.
        """
        self.classes_ = np.arange(y.max() + 1)
        training = Examples.of(self._fit_rows(X, y), y)
        known = np.flatnonzero(validation[1] >= 0)  # no loss is defined for the other classes
        return training, Examples.of(Chosen(self._rows(validation[0]), known), validation[1][known])

    def learn(
        self,
        training: Examples,
        validation: Examples,
        checkpoint: Path | None = None,
        should_pause: Callable[[History], bool] = lambda history: False,
    ) -> Self:
        torch.manual_seed(self.random_state)
        network = self._build()
        network.initialise(self.settings["initialiser"])
        recipe = Recipe(**{key: self.settings[key] for key in RECIPE & set(self.settings)})
        self.history_ = train(
            network, training, validation, recipe, self.random_state, checkpoint, should_pause
        )
        self.parameters_ = sum(weight.numel() for weight in network.parameters())
        # As arrays, so that a stored model holds no torch objects.
        self.weights_ = {name: value.cpu().numpy() for name, value in network.state_dict().items()}
        return self

    def summary(self) -> Params:
        """Return the optional fields of this fit's record."""
        return {
            "parameters": self.parameters_,
            "history": self.history_,
            "device": torch.cuda.get_device_name() if device().type == "cuda" else "cpu",
            "threads": torch.get_num_threads(),
        }

    def _fit_rows(self, X: Any, y: np.ndarray) -> Rows:
        """Fit whatever turns `X` into the network's input, set `shape_`, and return that input."""
        raise NotImplementedError

    def _rows(self, X: Any) -> Rows:
        raise NotImplementedError

    def _architecture(self) -> type[Network]:
        found = resolve(self.network)
        if not (isinstance(found, type) and issubclass(found, Network)):
            raise NetrepError(f"{self.network} is no network: derive it from netrep's Network.")
        return found

    def _outputs(self) -> int:
        return len(self.classes_) if len(self.classes_) > 2 else 1

    def _build(self) -> Network:
        options = {key: v for key, v in self.settings.items() if key not in NOT_ARCHITECTURE}
        return self._architecture()(Shape(*self.shape_), self._outputs(), **options)

    def trained(self) -> Network:
        """Return the plain network with its trained weights, ready to predict."""
        network = self._build()
        built = {name: tuple(value.shape) for name, value in network.state_dict().items()}
        stored = {name: value.shape for name, value in self.weights_.items()}
        if differing := sorted({name for name, _ in built.items() ^ stored.items()}):
            raise NetrepError(
                f"The stored weights do not fit {self.network} ({some(differing, 3)}): score with "
                "the code that it was trained with, or train it again."
            )
        network.load_state_dict({name: torch.tensor(w) for name, w in self.weights_.items()})
        return network.eval()
