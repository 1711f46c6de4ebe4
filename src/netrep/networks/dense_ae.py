"""A small autoencoder of a feature vector."""

from torch import Tensor, nn

from netrep.networks.base import ACTIVATIONS, Network, Shape


class DenseAE(Network):
    reconstructs = replayable = True

    def __init__(
        self, shape: Shape, outputs: int, width: int = 64, code: int = 16, activation: str = "elu"
    ) -> None:
        super().__init__(shape, outputs)
        code = max(1, min(code, shape.size // 2))  # a wider one could copy anything
        bend = ACTIVATIONS[activation]
        self.body = nn.Sequential(
            nn.Linear(shape.size, width), bend(), nn.Linear(width, code), nn.Tanh()
        )
        self.head = nn.Sequential(nn.Linear(code, width), bend(), nn.Linear(width, shape.size))

    def encode(self, rows: Tensor) -> Tensor:
        return self.body(rows)
