"""Naseer et al. (2020), Table 1."""

from torch import Tensor, nn

from netrep.networks.base import ACTIVATIONS, CODE, PAYLOAD, PayloadNetwork, Shape


class CNN(PayloadNetwork):
    def __init__(
        self,
        shape: Shape,
        outputs: int,
        kernel: int = 3,
        activation: str = "relu",
        dense_activation: str = "tanh",
        dropout: float = 0.5,
    ) -> None:
        super().__init__(shape, outputs)
        side = shape.side

        def block(inputs: int, maps: int, size: int) -> list[nn.Module]:
            """A small picture is padded, and pooled only while it has more than one pixel."""
            nonlocal side
            padding = size // 2 if shape != PAYLOAD or side < size else 0
            side += 2 * padding - size + 1
            pool = min(2, side)
            side //= pool
            convolution = nn.Conv2d(inputs, maps, size, padding=padding)
            return [convolution, ACTIVATIONS[activation](), nn.MaxPool2d(pool)]

        self.body = nn.Sequential(
            *block(shape.channels, 6, kernel),
            *block(6, 16, kernel),
            *block(16, 64, kernel),
            nn.Dropout(dropout / 2),
            *block(64, 120, 2),
            nn.Flatten(),
            nn.Dropout(dropout),
            nn.Linear(120 * side**2, CODE),
            ACTIVATIONS[dense_activation](),
        )
        self.head = nn.Linear(CODE, outputs)

    def encode(self, rows: Tensor) -> Tensor:
        return self.body(self.shape.picture(rows))
