"""Naseer et al. (2020), Table 3."""

from torch import Tensor, nn

from netrep.networks.base import ACTIVATIONS, CODE, PAYLOAD, PayloadNetwork, Shape
from netrep.networks.layers import Crop, Noise


class DenoiseAE(PayloadNetwork):
    """A denoising autoencoder. `kernel` is the size of the encoder's kernels."""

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
        side = 11 if shape == PAYLOAD else shape.side // 4
        self.body = nn.Sequential(
            Noise(noise),
            nn.Conv2d(shape.channels, 6, kernel, padding=padding),
            ACTIVATIONS[activation](),
            nn.MaxPool2d(4),
            nn.Flatten(),
            nn.Linear(6 * pooled_side**2, CODE),
            ACTIVATIONS[dense_activation](),
        )
        self.head = nn.Sequential(
            nn.Linear(CODE, 6 * side**2),
            ACTIVATIONS[dense_activation](),
            nn.Unflatten(1, (6, side, side)),
            nn.ConvTranspose2d(6, 6, 5, stride=2),
            Crop(shape.side // 2),
            ACTIVATIONS[activation](),
            nn.ConvTranspose2d(6, shape.channels, 5, stride=2),
            Crop(shape.side, margin=2),
        )

    def encode(self, rows: Tensor) -> Tensor:
        return self.body(self.shape.picture(rows))
