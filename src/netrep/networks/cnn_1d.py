"""Mezina et al. (2021), section III-C 1."""

import torch
from torch import Tensor, nn

from netrep.networks.base import ACTIVATIONS, Network, Shape
from netrep.networks.sequences import convolution, sequence

SHORTEST = 9  # what two poolings need


class CNN1D(Network):
    replayable = True

    def __init__(
        self, shape: Shape, outputs: int, kernel: int = 7, activation: str = "sigmoid"
    ) -> None:
        super().__init__(shape, outputs)
        self.body = nn.Sequential()
        for inputs, maps in (1, 6), (6, 12):
            if shape.size < 60:
                self.body.append(convolution(inputs, maps, kernel))
            else:
                self.body.append(nn.Conv2d(inputs, maps, (1, kernel)))
            self.body += nn.Sequential(ACTIVATIONS[activation](), nn.AvgPool2d((1, 3)))
        self.head = nn.Linear(self.encode(torch.zeros(1, shape.size)).shape[1], outputs)

    def encode(self, rows: Tensor) -> Tensor:
        return self.body(sequence(rows, SHORTEST)).flatten(1)
