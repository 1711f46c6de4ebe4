"""Naseer et al. (2020), Table 4."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from netrep.networks.base import ACTIVATIONS, CODE, PAYLOAD, PayloadNetwork, Shape
from netrep.networks.layers import Dropout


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
        if self.shape == PAYLOAD and steps.is_cpu:
            return self.body(_skipping_padding(self.lstm, steps))
        return self.body(self.lstm(steps)[0])


def _skipping_padding(lstm: nn.LSTM, steps: Tensor) -> Tensor:
    """`lstm(steps)[0]`, without multiplying the zeros that fill most of a short payload."""
    # tanh(x) = 2 sigmoid(2x) - 1, and one sigmoid over all gates is several times faster.
    doubled = steps.new_tensor([1, 1, 2, 1]).repeat_interleave(lstm.hidden_size)
    *weights, bias_in, bias_hidden = lstm.parameters()
    weight_in, weight_hidden = (weight * doubled[:, None] for weight in weights)
    bias = (bias_in + bias_hidden) * doubled
    filled = steps.amax(2) > 0
    hidden = cell = steps.new_zeros(len(steps), lstm.hidden_size)
    inputs = functional.linear(steps.transpose(0, 1)[filled.T], weight_in)
    states = []
    for rows, values in zip(filled.T, inputs.split(filled.sum(0).tolist()), strict=True):
        gates = functional.linear(hidden, weight_hidden, bias)
        gates = gates.index_add_(0, rows.nonzero()[:, 0], values)
        enter, forget, candidate, leave = gates.sigmoid_().chunk(4, 1)
        cell = torch.addcmul(forget * cell, enter, 2 * candidate - 1)
        hidden = leave * (2 * (2 * cell).sigmoid_() - 1)
        states.append(hidden)
    return torch.stack(states, 1)
