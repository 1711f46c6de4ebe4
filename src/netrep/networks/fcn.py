"""Mezina et al. (2021), section III-C 2: fully convolutional."""

from torch import Tensor, nn

from netrep.networks.base import ACTIVATIONS, Network, Shape
from netrep.networks.sequences import Mean, convolution, sequence


class FCN(Network):
    """A fully convolutional network. `kernel` is the size of the first layer's kernel."""

    replayable = True

    def __init__(
        self,
        shape: Shape,
        outputs: int,
        width: int = 128,
        kernel: int = 8,
        activation: str = "relu",
    ) -> None:
        super().__init__(shape, outputs)
        self.body = nn.Sequential()
        for inputs, maps, size in (1, width, kernel), (width, 2 * width, 5), (2 * width, width, 3):
            self.body += nn.Sequential(
                convolution(inputs, maps, size), nn.BatchNorm2d(maps), ACTIVATIONS[activation]()
            )
        self.body.append(Mean())
        self.head = nn.Linear(width, outputs)

    def encode(self, rows: Tensor) -> Tensor:
        return self.body(sequence(rows, 2))
