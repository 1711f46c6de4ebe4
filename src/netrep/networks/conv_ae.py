"""Naseer et al. (2020), Table 2."""

from torch import Tensor, nn

from netrep.errors import NetrepError
from netrep.networks.base import ACTIVATIONS, CODE, PAYLOAD, PayloadNetwork, Shape
from netrep.networks.layers import Crop


class ConvAE(PayloadNetwork):
    """A convolutional autoencoder. `kernel` is the size of the encoder's kernels."""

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
        bend, same = ACTIVATIONS[activation], kernel // 2

        def down(inputs: int, maps: int, padding: int = same, pool: int = 2) -> list[nn.Module]:
            return [nn.Conv2d(inputs, maps, kernel, padding=padding), bend(), nn.MaxPool2d(pool)]

        def up(factor: int) -> list[nn.Module]:
            return [nn.Conv2d(16, 16, 3, padding=1), bend(), nn.Upsample(scale_factor=factor)]

        self.body = nn.Sequential(
            *down(shape.channels, 8, padding=same - 1 if is_payload else same),  # 50 becomes 48
            *down(8, 16),
            *down(16, 16),
            *down(16, 16, pool=last_pool),
            nn.Flatten(),
            nn.Linear(16 * side**2, CODE),
        )
        self.head = nn.Sequential(
            nn.Linear(CODE, 16 * side**2),
            nn.Unflatten(1, (16, side, side)),
            *up(last_pool),
            *up(2),
            nn.ConvTranspose2d(16, 16, 3, stride=2),
            Crop(shape.side // 2),
            bend(),
            nn.ConvTranspose2d(16, shape.channels, 3, stride=2),
            Crop(shape.side),
        )

    def encode(self, rows: Tensor) -> Tensor:
        return self.body(self.shape.picture(rows))
