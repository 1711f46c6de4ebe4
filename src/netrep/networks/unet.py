"""Mezina et al. (2021), section III-D: a U-Net in one dimension, with dense layers after it."""

import math
from itertools import pairwise

import torch
from torch import Tensor, nn
from torch.nn import functional

from netrep.networks.base import ACTIVATIONS, Network, Shape
from netrep.networks.sequences import convolution, sequence


class UNet(Network):
    replayable = True

    def __init__(
        self,
        shape: Shape,
        outputs: int,
        width: int = 64,
        kernel: int = 3,
        activation: str = "relu",
        dropout: float = 0.5,
    ) -> None:
        super().__init__(shape, outputs)
        self.length = 16 * math.ceil(shape.size / 16)  # four poolings must divide it
        bend = ACTIVATIONS[activation]

        def block(inputs: int, maps: int) -> nn.Sequential:
            first, second = convolution(inputs, maps, kernel), convolution(maps, maps, kernel)
            return nn.Sequential(first, bend(), second, bend())

        widths = [width * 2**level for level in range(5)]
        self.down = nn.ModuleList(
            block(inputs, maps).append(nn.Dropout(dropout if maps >= 8 * width else 0))
            for inputs, maps in pairwise([1, *widths])
        )
        self.up = nn.ModuleList(
            nn.Sequential(nn.Upsample(scale_factor=(1, 2)), convolution(2 * maps, maps, 2), bend())
            for maps in widths[3::-1]
        )
        self.join = nn.ModuleList(block(2 * maps, maps) for maps in widths[3::-1])
        self.dense = nn.Sequential(
            nn.Flatten(), nn.Linear(width * self.length, 128), bend(), nn.Linear(128, 32), bend()
        )
        self.head = nn.Linear(32, outputs)

    def encode(self, rows: Tensor) -> Tensor:
        levels: list[Tensor] = []
        x = sequence(rows, self.length)
        for down in self.down:
            x = down(functional.max_pool2d(x, (1, 2)) if levels else x)
            levels.append(x)
        for up, join, level in zip(self.up, self.join, levels[3::-1], strict=True):
            x = join(torch.cat([level, up(x)], 1))
        return self.dense(x)
