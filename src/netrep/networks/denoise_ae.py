"""Naseer et al. (2020), Table 3."""

from torch import Tensor, nn

from netrep.networks.base import CODE, PAYLOAD, Network, Shape
from netrep.networks.layers import Doubling, pooled


class DenoiseAE(Network):
    reconstructs = True

    def __init__(self, shape: Shape, outputs: int, noise: float = 0.25) -> None:
        super().__init__(shape, outputs)
        self.noise = noise
        padding = 0 if shape == PAYLOAD else 2
        side = (shape.side + 2 * padding - 4) // 4
        self.seen = 4 * side + 4  # pooling drops whatever lies beyond
        self.body = nn.Sequential(
            pooled(shape.channels, 6, 5, padding, pool=4),
            nn.Flatten(),
            nn.Linear(6 * side**2, CODE),
            nn.ReLU(),
        )
        self.head = nn.Sequential(
            nn.Linear(CODE, 6 * side**2),
            nn.ReLU(),
            nn.Unflatten(1, (6, side, side)),
            Doubling(6, 6, 5, shape.side // 2),
            nn.ReLU(),
            Doubling(6, shape.channels, 5, shape.side, margin=2),
        )

    def encode(self, rows: Tensor) -> Tensor:
        picture = self.shape.picture(rows)[..., : self.seen, : self.seen]
        if self.training:
            batch, channels, side, _ = picture.shape
            # Drawn in memory order: torch's fast generator fills only contiguous tensors.
            noise = rows.new_empty(batch, side, side, channels).normal_(std=self.noise)
            picture = noise.permute(0, 3, 1, 2).add_(picture)
        return self.body(picture)
