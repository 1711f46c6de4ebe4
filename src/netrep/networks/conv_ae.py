"""Naseer et al. (2020), Table 2."""

from functools import partial

from torch import Tensor, nn

from netrep.errors import NetrepError
from netrep.networks.base import ACTIVATIONS, CODE, PAYLOAD, PayloadNetwork, Shape
from netrep.networks.pictures import Convolution, Doubling, Pictures, pooled, stem


class ConvAE(PayloadNetwork):
    """`kernel` is the encoder's."""

    reconstructs = True

    def __init__(
        self, shape: Shape, outputs: int, kernel: int = 3, activation: str = "relu"
    ) -> None:
        super().__init__(shape, outputs)
        if kernel < 3 or kernel % 2 == 0:
            raise NetrepError(f"conv-ae cannot have a kernel of {kernel}: take 3, 5 or 7.")
        is_payload = shape == PAYLOAD
        # A fourth pooling would squeeze a small picture into fewer numbers than the code has.
        last_pool = 2 if is_payload else 1
        side = shape.side // 8 // last_pool
        down = partial(pooled, kernel=kernel, padding=kernel // 2, activation=activation)
        first = down(shape.channels, 8, padding=kernel // 2 - is_payload)  # 50 becomes 48
        self.body = nn.Sequential(
            Pictures(stem(shape, first, down(8, 16), down(16, 16)), down(16, 16, pool=last_pool)),
            nn.Flatten(),
            nn.Linear(16 * side**2, CODE),
        )
        self.head = nn.Sequential(
            nn.Linear(CODE, 16 * side**2),
            nn.Unflatten(1, (16, side, side)),
            Pictures(
                Convolution(16, 16, 3, padding=1),
                ACTIVATIONS[activation](),
                nn.Upsample(scale_factor=last_pool),
                Convolution(16, 16, 3, padding=1),
                ACTIVATIONS[activation](),
                nn.Upsample(scale_factor=2),
                Doubling(16, 16, 3, shape.side // 2),
                ACTIVATIONS[activation](),
                Doubling(16, shape.channels, 3, shape.side),
            ),
        )

    def encode(self, rows: Tensor) -> Tensor:
        return self.body(self.shape.picture(rows))
