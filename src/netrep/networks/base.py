"""What every network offers."""

import math
from functools import partial
from typing import Any, NamedTuple

import torch
from torch import Tensor, nn

CODE = 40  # numbers a flow, in the networks of Naseer et al. (2020)
ACTIVATIONS = {
    "relu": nn.ReLU,
    "elu": nn.ELU,
    "tanh": nn.Tanh,
    "softsign": nn.Softsign,
    "sigmoid": nn.Sigmoid,
}
INITIALISERS: dict[str, Any] = {
    "he-uniform": partial(nn.init.kaiming_uniform_, nonlinearity="relu"),
    "he-normal": partial(nn.init.kaiming_normal_, nonlinearity="relu"),
    "lecun-uniform": partial(nn.init.kaiming_uniform_, nonlinearity="linear"),
    "glorot-uniform": nn.init.xavier_uniform_,
    "glorot-normal": nn.init.xavier_normal_,
    "normal": partial(nn.init.normal_, std=0.05),
}


class Shape(NamedTuple):
    """A flow's values, seen as a square picture with its channels innermost."""

    side: int
    channels: int

    @property
    def size(self) -> int:
        return self.side**2 * self.channels

    def picture(self, rows: Tensor) -> Tensor:
        """View rows as pictures in channels-last order, which CPU and GPU convolutions
        both prefer.
        """
        return rows.view(-1, self.side, self.side, self.channels).permute(0, 3, 1, 2)


PAYLOAD = Shape(50, 3)


class Network(nn.Module):
    """Takes rows of `shape.size` values. `encode` gives their code, and `head` turns that into
    `outputs` logits: one for two classes, else one a class.
    """

    reads_payload = False  # True: where flows have payloads, it takes their bytes, from 0 to 1
    reads_features = True  # where it gets no payloads
    reconstructs = False  # True: `head` gives the row back, or its picture
    replayable = False  # True: no step depends on the rows' values, so a GPU may record and replay
    head: nn.Module

    def __init__(self, shape: Shape, outputs: int) -> None:
        super().__init__()
        self.shape = shape

    @staticmethod
    def shape_for(features: int) -> Shape:
        """Return the input shape for so many features. They are repeated until they fill it."""
        return Shape(1, features)

    def encode(self, rows: Tensor) -> Tensor:
        raise NotImplementedError

    def forward(self, rows: Tensor) -> Tensor:
        return self.head(self.encode(rows))

    def penalty(self, rows: Tensor, code: Tensor) -> Tensor | None:
        """Return what is added to the training loss, if anything."""
        return None

    def target(self, rows: Tensor, output: Tensor) -> Tensor:
        """Return what a reconstruction is compared with."""
        return self.shape.picture(rows) if output.dim() == 4 else rows

    def initialise(self, scheme: str) -> None:
        for layer in self.modules():
            if isinstance(layer, nn.Linear | nn.Conv1d | nn.Conv2d | nn.ConvTranspose2d):
                INITIALISERS[scheme](layer.weight)
                if layer.bias is not None:
                    nn.init.zeros_(layer.bias)


class PayloadNetwork(Network):
    """Sees a picture: of the payload, or else of the features."""

    reads_payload = replayable = True

    @staticmethod
    def shape_for(features: int) -> Shape:
        return Shape(16 * math.ceil(math.sqrt(features) / 16), 1)


class Labelled(Network):
    """Makes an autoencoder a classifier, by a linear layer on its code that is trained with the
    decoder.
    """

    def __init__(self, autoencoder: Network, outputs: int) -> None:
        super().__init__(autoencoder.shape, outputs)
        self.autoencoder, self.replayable = autoencoder, autoencoder.replayable
        code = autoencoder.encode(torch.zeros(2, self.shape.size))
        self.head = nn.Linear(code.shape[1], outputs)

    def encode(self, rows: Tensor) -> Tensor:
        return self.autoencoder.encode(rows)

    def penalty(self, rows: Tensor, code: Tensor) -> Tensor:
        output = self.autoencoder.head(code)
        return nn.functional.huber_loss(output.float(), self.target(rows, output))
