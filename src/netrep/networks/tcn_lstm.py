"""Mezina et al. (2021), section III-E: a temporal convolutional network beside an LSTM."""

from itertools import pairwise

import torch
from torch import Tensor, nn

from netrep.networks.base import ACTIVATIONS, Network, Shape
from netrep.networks.sequences import Mean, convolution, sequence


class TCNLSTM(Network):
    replayable = True

    def __init__(
        self,
        shape: Shape,
        outputs: int,
        width: int = 64,
        kernel: int = 4,
        activation: str = "relu",
        dropout: float = 0.3,
    ) -> None:
        super().__init__(shape, outputs)
        widths = [1, width, 3 * width // 2, 3 * width // 2, width]
        self.tcn = nn.Sequential()
        for (inputs, maps), dilation in zip(pairwise(widths), [1, 2, 2, 1], strict=True):
            self.tcn += nn.Sequential(
                nn.ZeroPad2d((dilation * (kernel - 1), 0, 0, 0)),  # causal
                nn.Conv2d(inputs, maps, (1, kernel), dilation=(1, dilation)),
                nn.Dropout2d(dropout),
                ACTIVATIONS[activation](),
                _ByLargestChannel(),
            )
        self.fcn = nn.Sequential(
            convolution(width, 2 * width, 5),
            nn.BatchNorm2d(2 * width),
            ACTIVATIONS[activation](),
            Mean(),
        )
        for inputs, units in pairwise([2 * width, 64, 32, 16]):
            self.fcn += nn.Sequential(nn.Linear(inputs, units), ACTIVATIONS[activation]())
        self.lstm = nn.LSTM(1, 8)
        self.head = nn.Linear(16 + 8, outputs)

    def encode(self, rows: Tensor) -> Tensor:
        memory = self.lstm(rows.T[:, :, None])[1][0][0]
        return torch.cat([self.fcn(self.tcn(sequence(rows, 2))), memory.to(rows.dtype)], 1)


class _ByLargestChannel(nn.Module):
    def forward(self, x: Tensor) -> Tensor:
        x = x.permute(0, 2, 3, 1)  # so that the gradients, too, keep their channels innermost
        largest = x.gather(3, x.detach().abs().argmax(3, keepdim=True)).abs()
        return (x * (largest + 1e-5).reciprocal()).permute(0, 3, 1, 2)
