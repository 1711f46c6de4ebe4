"""Naseer and Saleem (2018), Table 3."""

import math

from torch import Tensor, nn

from netrep.networks.base import ACTIVATIONS, Network, Shape
from netrep.networks.layers import Tile

PERIOD = 128  # the features are repeated to this length, and that to fill the picture


class DCNN(Network):
    replayable = True

    def __init__(
        self,
        shape: Shape,
        outputs: int,
        kernel: int = 2,
        activation: str = "softsign",
        dropout: float = 0.5,
    ) -> None:
        super().__init__(shape, outputs)
        side, bend = 32 * math.ceil(math.sqrt(shape.size) / 32), ACTIVATIONS[activation]

        def block(inputs: int, maps: int) -> list[nn.Module]:
            padding = nn.ZeroPad2d(((kernel - 1) // 2, kernel // 2) * 2)  # it keeps the size
            return [padding, nn.Conv2d(inputs, maps, kernel), bend(), nn.MaxPool2d(2)]

        self.body = nn.Sequential(
            Tile(shape.size, PERIOD, side),
            *block(1, 16),
            *block(16, 32),
            *block(32, 64),
            nn.Flatten(),
            nn.Dropout(dropout),
            nn.Linear(side**2, 128),
            bend(),
            nn.Linear(128, 16),
            bend(),
        )
        self.head = nn.Linear(16, outputs)

    def encode(self, rows: Tensor) -> Tensor:
        return self.body(rows)
