"""Naseer et al. (2020), Table 4."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from netrep.networks.base import CODE, PAYLOAD, Network, Shape

UNITS = 128


class LSTM(Network):
    def __init__(self, shape: Shape, outputs: int) -> None:
        super().__init__(shape, outputs)
        self.steps = 25 if shape == PAYLOAD else shape.side
        self.lstm = nn.LSTM(shape.size // self.steps, UNITS, batch_first=True)
        self.body = nn.Sequential(
            nn.Flatten(),
            nn.Dropout(0.5),
            nn.Linear(self.steps * UNITS, 128),
            nn.Tanh(),
            nn.Linear(128, CODE),
            nn.Tanh(),
        )
        self.head = nn.Linear(CODE, outputs)

    def encode(self, rows: Tensor) -> Tensor:
        steps = rows.view(len(rows), self.steps, -1)
        if self.shape == PAYLOAD and steps.is_cpu:
            return self.body(_skipping_padding(self.lstm, steps))
        return self.body(self.lstm(steps)[0])


def _skipping_padding(lstm: nn.LSTM, steps: Tensor) -> Tensor:
    """`lstm(steps)[0]`, without multiplying the zeros that fill most of a short payload."""
    weight_in, weight_hidden, bias_in, bias_hidden = lstm.parameters()
    bias = bias_in + bias_hidden
    filled = steps.amax(2) > 0
    hidden = cell = steps.new_zeros(len(steps), lstm.hidden_size)
    inputs = functional.linear(steps.transpose(0, 1)[filled.T], weight_in)
    states = []
    for rows, values in zip(filled.T, inputs.split(filled.sum(0).tolist()), strict=True):
        gates = functional.linear(hidden, weight_hidden, bias)
        gates = gates.index_add_(0, rows.nonzero()[:, 0], values)
        enter, forget, candidate, leave = gates.chunk(4, 1)
        cell = torch.addcmul(forget.sigmoid() * cell, enter.sigmoid(), candidate.tanh())
        hidden = leave.sigmoid() * cell.tanh()
        states.append(hidden)
    return torch.stack(states, 1)
