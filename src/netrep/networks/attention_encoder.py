"""Mezina et al. (2021), section III-C 3: their "autoencoder", which has no decoder."""

from torch import Tensor, nn

from netrep.networks.base import Network, Shape
from netrep.networks.sequences import convolution, sequence

SHORTEST = 16  # after two poolings, there must be positions to normalise over


class AttentionEncoder(Network):
    """Convolutions with attention over their positions.

    `kernel` is the size of the first layer's kernel.
    """

    replayable = True

    def __init__(
        self, shape: Shape, outputs: int, width: int = 128, kernel: int = 5, dropout: float = 0.2
    ) -> None:
        super().__init__(shape, outputs)

        def block(inputs: int, maps: int, size: int) -> nn.Sequential:
            instance_norm = nn.GroupNorm(maps, maps)  # this form keeps the channels innermost
            return nn.Sequential(
                convolution(inputs, maps, size), instance_norm, nn.PReLU(maps), nn.Dropout(dropout)
            )

        self.body = nn.Sequential(
            block(1, width, kernel),
            nn.MaxPool2d((1, 2)),
            block(width, 2 * width, 11),
            nn.MaxPool2d((1, 2)),
            block(2 * width, 4 * width, 21),
        )
        self.head = nn.Linear(2 * width, outputs)

    def encode(self, rows: Tensor) -> Tensor:
        values, weights = self.body(sequence(rows, SHORTEST))[:, :, 0].mT.chunk(2, 2)
        return (values * weights.softmax(1)).sum(1)
