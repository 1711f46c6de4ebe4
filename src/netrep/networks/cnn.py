"""Naseer et al. (2020), Table 1."""

from torch import Tensor, nn

from netrep.networks.base import ACTIVATIONS, CODE, PAYLOAD, PayloadNetwork, Shape
from netrep.networks.pictures import Pictures, pooled, stem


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
        layers, side, inputs = [], shape.side, shape.channels
        reach, stride = 1, 1  # of one output, in the picture's pixels
        for maps, size in (6, kernel), (16, kernel), (64, kernel), (120, 2):
            padding = size // 2 if shape != PAYLOAD or side < size else 0
            side += 2 * padding - size + 1
            pool = min(2, side)
            layers.append(pooled(inputs, maps, size, padding, pool, activation))
            reach += (size + pool - 2) * stride
            side, inputs, stride = side // pool, maps, stride * pool
        # Each pooling drops an odd last row and column, so only the top left of a payload can
        # reach the code: 38 x 38 in the paper. The rest is not computed.
        self.seen = reach + (side - 1) * stride
        self.body = nn.Sequential(
            Pictures(stem(shape, *layers[:3])),
            Pictures(nn.Dropout(dropout / 2), layers[3]),
            nn.Flatten(),
            nn.Dropout(dropout),
            nn.Linear(120 * side**2, CODE),
            ACTIVATIONS[dense_activation](),
        )
        self.head = nn.Linear(CODE, outputs)

    def encode(self, rows: Tensor) -> Tensor:
        return self.body(self.shape.picture(rows)[..., : self.seen, : self.seen])
