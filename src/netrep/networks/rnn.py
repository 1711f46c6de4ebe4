"""Mezina et al. (2021), section III-C 4."""

import torch
from torch import Tensor, nn

from netrep.networks.base import Network, Shape


class RNN(Network):
    replayable = True

    def __init__(self, shape: Shape, outputs: int, units: int = 64, dropout: float = 0.2) -> None:
        super().__init__(shape, outputs)
        self.first, self.second = nn.RNN(1, units), nn.RNN(units, units)
        self.dropout = nn.Dropout(dropout)
        self.head = nn.Linear(units, outputs)

    def encode(self, rows: Tensor) -> Tensor:
        states = self.dropout(self.first(rows.T[:, :, None])[0])
        return self.dropout(self.second(states)[1][0])

    def initialise(self, scheme: str) -> None:
        """Make the recurrent weights orthogonal, as Keras does.

        With PyTorch's own start, the first features fade away.
        """
        super().initialise(scheme)
        for name, weight in self.named_parameters():
            if "weight_hh" in name:
                torch.nn.init.orthogonal_(weight)
