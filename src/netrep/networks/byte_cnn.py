"""Convolutions along a payload's embedded bytes. Padding is never computed."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from netrep.networks.base import CODE, Network, Shape

PIECE, STRIDE, EMBEDDING = 32, 2, 12


class ByteCNN(Network):
    """A CNN over short pieces of the payload. Pieces that hold only padding are left out."""

    reads_payload, reads_features = True, False

    def __init__(
        self,
        shape: Shape,
        outputs: int,
        width: int = 64,
        kernel: int = 6,
        dropout: float = 0.2,
        length: int = 1024,
    ) -> None:
        super().__init__(shape, outputs)
        self.length, self.overlap = -(-min(length, shape.size) // PIECE) * PIECE, kernel - 1
        self.embedding = nn.Embedding(256, EMBEDDING)
        self.convolution = nn.Sequential(
            nn.Conv2d(EMBEDDING, width, (1, kernel), (1, STRIDE)),
            nn.MaxPool2d((1, PIECE // STRIDE)),
            nn.Flatten(),
            nn.ReLU(),
        )
        self.dense = nn.Sequential(nn.Dropout(dropout), nn.Linear(2 * width, CODE), nn.Tanh())
        self.head = nn.Linear(CODE, outputs)

    def encode(self, rows: Tensor) -> Tensor:
        start = rows[:, : self.length]
        start = functional.pad(start, (0, self.length + self.overlap - start.shape[1]))
        pieces = (255 * start).round().unfold(1, PIECE + self.overlap, PIECE)
        flow, place = pieces.amax(2).nonzero().T
        # One empty piece more, so that a batch of empty payloads is no special case.
        filled = functional.pad(pieces[flow, place], (0, 0, 0, 1)).long()
        found = self.convolution(self.embedding(filled)[:, None].permute(0, 3, 1, 2))[:-1].float()
        nothing = found.new_zeros(len(rows), found.shape[1])
        strongest = nothing.scatter_reduce(0, flow[:, None].expand_as(found), found, "amax")
        counts = torch.bincount(flow, minlength=len(rows)).clamp(min=1)[:, None]
        return self.dense(torch.cat([strongest, nothing.index_add(0, flow, found) / counts], 1))
