"""What every network offers, and the layers that several share."""

from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional

CODE = 40  # numbers a flow


class Shape(NamedTuple):
    """A flow's values, seen as a square picture with its channels innermost."""

    side: int
    channels: int

    @property
    def size(self) -> int:
        return self.side**2 * self.channels

    def picture(self, rows: Tensor) -> Tensor:
        """A channels-last view, which CPU and GPU convolutions both prefer."""
        return rows.view(-1, self.side, self.side, self.channels).permute(0, 3, 1, 2)


PAYLOAD = Shape(50, 3)


class Network(nn.Module):
    """Takes rows of `shape.size` values from 0 to 1. `outputs` is the number of logits."""

    reconstructs = False  # True: `head` gives the picture back. False: it gives class logits.
    head: nn.Module

    def __init__(self, shape: Shape, outputs: int) -> None:
        super().__init__()
        self.shape = shape

    def encode(self, rows: Tensor) -> Tensor:
        raise NotImplementedError

    def forward(self, rows: Tensor) -> Tensor:
        return self.head(self.encode(rows))

    def initialise(self, scheme: str) -> None:
        fill = {
            "he-uniform": lambda weight: nn.init.kaiming_uniform_(weight, nonlinearity="relu"),
            "glorot-uniform": nn.init.xavier_uniform_,
            "normal": lambda weight: nn.init.normal_(weight, std=0.05),
        }[scheme]
        for layer in self.modules():
            if isinstance(layer, nn.Linear | nn.Conv2d | nn.ConvTranspose2d):
                fill(layer.weight)
                if layer.bias is not None:
                    nn.init.zeros_(layer.bias)


def pooled(inputs: int, maps: int, kernel: int, padding: int = 0, pool: int = 2) -> nn.Sequential:
    """ReLU and max-pooling commute, so pooling first gives the same result from less work."""
    convolution = nn.Conv2d(inputs, maps, kernel, padding=padding)
    return nn.Sequential(convolution, nn.MaxPool2d(pool), nn.ReLU(inplace=True))


class Doubling(nn.ConvTranspose2d):
    """A transposed convolution of stride 2, cut to its top left `side` x `side` values.

    It is computed as one plain convolution for each of the four output phases: the same numbers,
    in about 60% of the time when there are few maps.
    """

    def __init__(self, inputs: int, maps: int, kernel: int, side: int) -> None:
        super().__init__(inputs, maps, kernel, stride=2)
        self.side = side

    def forward(self, x: Tensor) -> Tensor:  # type: ignore[override]
        assert self.bias is not None
        inputs, maps, kernel, _ = self.weight.shape
        taps = (kernel + 1) // 2
        weight = functional.pad(self.weight, (0, kernel % 2, 0, kernel % 2))
        weight = weight.reshape(inputs, maps, taps, 2, taps, 2).flip(2, 4)
        weight = weight.permute(1, 3, 5, 0, 2, 4).reshape(4 * maps, inputs, taps, taps)
        weight = weight.contiguous(memory_format=torch.channels_last)
        phases = functional.conv2d(x, weight, self.bias.repeat_interleave(4), padding=taps - 1)
        return functional.pixel_shuffle(phases, 2)[..., : self.side, : self.side]
