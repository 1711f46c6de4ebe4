"""Naseer et al. (2020), Table 4."""

from torch import Tensor, nn

from netrep.networks.base import ACTIVATIONS, CODE, PAYLOAD, PayloadNetwork, Shape
from netrep.networks.layers import States


class LSTM(PayloadNetwork):
    def __init__(
        self,
        shape: Shape,
        outputs: int,
        units: int = 128,
        dense_activation: str = "tanh",
        dropout: float = 0.5,
    ) -> None:
        super().__init__(shape, outputs)
        steps = 25 if shape == PAYLOAD else shape.side
        self.body = nn.Sequential(
            nn.Unflatten(1, (steps, shape.size // steps)),
            States(shape.size // steps, units),
            nn.Flatten(),
            nn.Dropout(dropout),
            nn.Linear(steps * units, 128),
            ACTIVATIONS[dense_activation](),
            nn.Linear(128, CODE),
            ACTIVATIONS[dense_activation](),
        )
        self.head = nn.Linear(CODE, outputs)

    def encode(self, rows: Tensor) -> Tensor:
        return self.body(rows)
