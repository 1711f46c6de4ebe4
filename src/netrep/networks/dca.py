"""A deep autoencoder, a convolution, and feed-forward attention. The sizes are our own."""

from torch import Tensor, nn
from torch.nn import functional

from netrep.networks.base import ACTIVATIONS, Network, Shape
from netrep.networks.sequences import convolution, sequence


class DCA(Network):
    replayable = True

    def __init__(
        self,
        shape: Shape,
        outputs: int,
        width: int = 64,
        kernel: int = 3,
        activation: str = "relu",
        dense_activation: str = "sigmoid",
        l2: float = 1e-5,
    ) -> None:
        super().__init__(shape, outputs)
        self.l2 = l2
        bend, reduced = ACTIVATIONS[dense_activation], max(2, width // 2)
        self.encoder = nn.Sequential(
            nn.Linear(shape.size, width), bend(), nn.Linear(width, reduced), bend()
        )
        self.decoder = nn.Sequential(
            nn.Linear(reduced, width), bend(), nn.Linear(width, shape.size)
        )
        self.convolution = nn.Sequential(
            convolution(1, width, kernel), nn.MaxPool2d((1, 2)), ACTIVATIONS[activation]()
        )
        self.attention = nn.Sequential(nn.Linear(width, 1), nn.Tanh(), nn.Softmax(1))
        self.head: nn.Linear = nn.Linear(width, outputs)

    def encode(self, rows: Tensor) -> Tensor:
        positions = self.convolution(sequence(self.encoder(rows)))[:, :, 0].mT
        return (self.attention(positions) * positions).sum(1)

    def penalty(self, rows: Tensor, code: Tensor) -> Tensor:
        # Huber's loss, since a scaled count can still be in the thousands.
        error = functional.huber_loss(self.decoder(self.encoder(rows)).float(), rows)
        return error + self.l2 * self.head.weight.square().sum()
