"""Naseer et al. (2020), Table 4."""

from torch import Tensor, nn

from netrep.networks.base import ACTIVATIONS, CODE, PAYLOAD, PayloadNetwork, Shape
from netrep.networks.lanes import distinct
from netrep.networks.layers import Dropout
from netrep.networks.recurrence import Steps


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
        self.steps = 25 if shape == PAYLOAD else shape.side
        self.lstm = nn.LSTM(shape.size // self.steps, units, batch_first=True)
        self.body = nn.Sequential(
            nn.Flatten(),
            Dropout(dropout),
            nn.Linear(self.steps * units, 128),
            ACTIVATIONS[dense_activation](),
            nn.Linear(128, CODE),
            ACTIVATIONS[dense_activation](),
        )
        self.head = nn.Linear(CODE, outputs)

    def encode(self, rows: Tensor) -> Tensor:
        steps = rows.view(len(rows), self.steps, -1)
        if not steps.is_cpu:
            return self.body(self.lstm(steps)[0])
        first, which = distinct(rows)
        states = Steps.apply(steps.index_select(0, first), *self.lstm.parameters())
        return self.body(states.transpose(0, 1).index_select(0, which))
