"""Naseer and Saleem (2018), Table 3."""

import math

import torch
from torch import Tensor, nn

from netrep.networks.base import ACTIVATIONS, Network, Shape
from netrep.networks.layers import Dropout

PERIOD = 128  # the features are repeated to this length, and that to fill the picture


class DCNN(Network):
    replayable = True
    columns: Tensor

    def __init__(
        self,
        shape: Shape,
        outputs: int,
        kernel: int = 2,
        activation: str = "softsign",
        dropout: float = 0.5,
    ) -> None:
        super().__init__(shape, outputs)
        self.side = 32 * math.ceil(math.sqrt(shape.size) / 32)
        period = PERIOD * math.ceil(shape.size / PERIOD)
        self.repeats = period == PERIOD and kernel == 2
        pixels = torch.arange(2 * PERIOD if self.repeats else self.side**2)
        self.register_buffer("columns", pixels % period % shape.size, persistent=False)
        padding = nn.ZeroPad2d(((kernel - 1) // 2, kernel // 2) * 2)
        self.convolutions = nn.ModuleList(
            # A rising activation and max-pooling commute, so pooling first saves work.
            nn.Sequential(
                padding, nn.Conv2d(inputs, maps, kernel), nn.MaxPool2d(2), ACTIVATIONS[activation]()
            )
            for inputs, maps in [(1, 16), (16, 32), (32, 64)]
        )
        self.dense = nn.Sequential(
            nn.Flatten(),
            Dropout(dropout),
            nn.Linear(self.side**2, 128),
            ACTIVATIONS[activation](),
            nn.Linear(128, 16),
            ACTIVATIONS[activation](),
        )
        self.head = nn.Linear(16, outputs)

    def encode(self, rows: Tensor) -> Tensor:
        maps = rows[:, self.columns].view(len(rows), -1, self.side, 1).permute(0, 3, 1, 2)
        for depth, layer in enumerate(self.convolutions):
            maps = layer(maps)
            # The picture repeats every four rows, so only its last eight are computed. From the
            # second layer on, all rows are alike but the last, which touches the padding.
            if self.repeats and depth:
                usual, last = maps.chunk(2, 2)
                maps = torch.cat([usual, usual, usual, last], 2)
        return self.dense(maps)
