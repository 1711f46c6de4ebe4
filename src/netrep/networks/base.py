"""What every network offers."""

from typing import NamedTuple

from torch import Tensor, nn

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
