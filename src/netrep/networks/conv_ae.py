"""Naseer et al. (2020), Table 2."""

from torch import Tensor, nn

from netrep.networks.base import CODE, PAYLOAD, Network, Shape
from netrep.networks.layers import Doubling, Stem, pooled


class ConvAE(Network):
    reconstructs = True

    def __init__(self, shape: Shape, outputs: int) -> None:
        super().__init__(shape, outputs)
        # A fourth pooling would squeeze a small picture into fewer numbers than the code has.
        last_pool = 2 if shape == PAYLOAD else 1
        side = shape.side // 8 // last_pool
        self.body = nn.Sequential(
            Stem(pooled(shape.channels, 8, 3, int(shape != PAYLOAD)), pooled(8, 16, 3, 1)),
            pooled(16, 16, 3, padding=1),
            pooled(16, 16, 3, padding=1, pool=last_pool),
            nn.Flatten(),
            nn.Linear(16 * side**2, CODE),
        )
        self.head = nn.Sequential(
            nn.Linear(CODE, 16 * side**2),
            nn.Unflatten(1, (16, side, side)),
            nn.Conv2d(16, 16, 3, padding=1),
            nn.ReLU(inplace=True),
            nn.Upsample(scale_factor=last_pool),
            nn.Conv2d(16, 16, 3, padding=1),
            nn.ReLU(inplace=True),
            nn.Upsample(scale_factor=2),
            # Left uncut, which saves a copy: its last row and column reach only what is cut next.
            Doubling(16, 16, 3, shape.side),
            nn.ReLU(),
            Doubling(16, shape.channels, 3, shape.side),
        )

    def encode(self, rows: Tensor) -> Tensor:
        return self.body(self.shape.picture(rows))
