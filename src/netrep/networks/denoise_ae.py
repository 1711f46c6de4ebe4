"""Naseer et al. (2020), Table 3."""

from torch import Tensor, nn

from netrep.networks.base import ACTIVATIONS, CODE, PAYLOAD, PayloadNetwork, Shape
from netrep.networks.pictures import Doubling, Noise, Pictures, pooled


class DenoiseAE(PayloadNetwork):
    """`kernel` is the encoder's."""

    reconstructs = True

    def __init__(
        self,
        shape: Shape,
        outputs: int,
        kernel: int = 5,
        activation: str = "relu",
        dense_activation: str = "relu",
        noise: float = 0.25,
    ) -> None:
        super().__init__(shape, outputs)
        padding = 0 if shape == PAYLOAD else kernel // 2
        pooled_side = (shape.side + 2 * padding - kernel + 1) // 4
        self.seen = 4 * pooled_side + kernel - 1  # pooling drops whatever lies beyond
        side = 11 if shape == PAYLOAD else shape.side // 4
        self.body = nn.Sequential(
            Pictures(Noise(noise), pooled(shape.channels, 6, kernel, padding, 4, activation)),
            nn.Flatten(),
            nn.Linear(6 * pooled_side**2, CODE),
            ACTIVATIONS[dense_activation](),
        )
        self.head = nn.Sequential(
            nn.Linear(CODE, 6 * side**2),
            ACTIVATIONS[dense_activation](),
            nn.Unflatten(1, (6, side, side)),
            Pictures(
                Doubling(6, 6, 5, shape.side // 2),
                ACTIVATIONS[activation](),
                Doubling(6, shape.channels, 5, shape.side, margin=2),
            ),
        )

    def encode(self, rows: Tensor) -> Tensor:
        return self.body(self.shape.picture(rows)[..., : self.seen, : self.seen])
