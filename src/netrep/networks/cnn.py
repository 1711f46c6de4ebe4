"""Naseer et al. (2020), Table 1."""

from torch import Tensor, nn

from netrep.networks.base import CODE, PAYLOAD, Network, Shape
from netrep.networks.layers import Stem, pooled


class CNN(Network):
    def __init__(self, shape: Shape, outputs: int) -> None:
        super().__init__(shape, outputs)
        padding = int(shape != PAYLOAD)
        # Each pooling drops an odd last row and column, so only the top left 38 x 38 of a payload
        # can reach the code. The rest is not computed.
        self.seen = shape.side if padding else 38
        side = (shape.side // 8 + 1) // 2 if padding else 1
        self.body = nn.Sequential(
            Stem(pooled(shape.channels, 6, 3, padding), pooled(6, 16, 3, padding)),
            pooled(16, 64, 3, padding),
            nn.Dropout(0.25),
            pooled(64, 120, 2, padding),
            nn.Flatten(),
            nn.Dropout(0.5),
            nn.Linear(120 * side**2, CODE),
            nn.Tanh(),
        )
        self.head = nn.Linear(CODE, outputs)

    def encode(self, rows: Tensor) -> Tensor:
        return self.body(self.shape.picture(rows)[..., : self.seen, : self.seen])
