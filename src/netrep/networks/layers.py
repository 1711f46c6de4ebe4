"""The few plain layers that PyTorch lacks."""

import math

import torch
from torch import Tensor, nn


class Noise(nn.Module):
    """Adds Gaussian noise, in training only."""

    def __init__(self, deviation: float) -> None:
        super().__init__()
        self.deviation = deviation

    def forward(self, x: Tensor) -> Tensor:
        return x + self.deviation * torch.randn_like(x) if self.training else x


class Crop(nn.Module):
    """Keeps `side` x `side` pixels of each picture, starting `margin` from its top and left."""

    def __init__(self, side: int, margin: int = 0) -> None:
        super().__init__()
        self.side, self.margin = side, margin

    def forward(self, pictures: Tensor) -> Tensor:
        kept = slice(self.margin, self.margin + self.side)
        return pictures[..., kept, kept]


class States(nn.Module):
    """An LSTM that gives its state after every step."""

    def __init__(self, inputs: int, units: int) -> None:
        super().__init__()
        self.lstm = nn.LSTM(inputs, units, batch_first=True)

    def forward(self, steps: Tensor) -> Tensor:
        return self.lstm(steps)[0]


class Tile(nn.Module):
    """Repeats a row's features to a multiple of `period`, and those to fill a square picture."""

    columns: Tensor

    def __init__(self, features: int, period: int, side: int) -> None:
        super().__init__()
        self.period, self.side = period * math.ceil(features / period), side
        columns = torch.arange(side**2) % self.period % features
        self.register_buffer("columns", columns, persistent=False)

    def forward(self, rows: Tensor) -> Tensor:
        return rows[:, self.columns].view(-1, 1, self.side, self.side)
