"""Naseer et al. (2020), Table 2."""

from torch import Tensor, nn

from netrep.networks.base import CODE, PAYLOAD, Doubling, Network, Shape, pooled


class ConvAE(Network):
    reconstructs = True

    def __init__(self, shape: Shape, outputs: int) -> None:
        super().__init__(shape, outputs)
        side = shape.side // 16
        self.body = nn.Sequential(
            pooled(shape.channels, 8, 3, padding=int(shape != PAYLOAD)),
            pooled(8, 16, 3, padding=1),
            pooled(16, 16, 3, padding=1),
            pooled(16, 16, 3, padding=1),
            nn.Flatten(),
            nn.Linear(16 * side**2, CODE),
        )
        self.head = nn.Sequential(
            nn.Linear(CODE, 16 * side**2),
            nn.Unflatten(1, (16, side, side)),
            nn.Conv2d(16, 16, 3, padding=1),
            nn.ReLU(inplace=True),
            nn.Upsample(scale_factor=2),
            nn.Conv2d(16, 16, 3, padding=1),
            nn.ReLU(inplace=True),
            nn.Upsample(scale_factor=2),
            Doubling(16, 16, 3, shape.side // 2),
            nn.ReLU(),
            Doubling(16, shape.channels, 3, shape.side),
        )

    def encode(self, rows: Tensor) -> Tensor:
        return self.body(self.shape.picture(rows))
