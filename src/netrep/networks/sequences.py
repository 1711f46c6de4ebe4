"""Layers for a feature vector read as a sequence.

A sequence is a picture one row high: only so can its channels lie innermost, which is faster.
"""

from torch import Tensor, nn
from torch.nn import functional


def sequence(rows: Tensor, length: int = 0) -> Tensor:
    """View each row as a sequence, padded with zeros if it is shorter than `length`."""
    rows = functional.pad(rows, (0, max(0, length - rows.shape[1])))
    return rows.view(len(rows), 1, -1, 1).permute(0, 3, 1, 2)


def convolution(inputs: int, maps: int, kernel: int) -> nn.Module:
    """Keeps the length. An even kernel has its odd zero at the end, as in Keras."""
    if kernel % 2:
        return nn.Conv2d(inputs, maps, (1, kernel), padding=(0, kernel // 2))
    padding = nn.ZeroPad2d((kernel // 2 - 1, kernel // 2, 0, 0))
    return nn.Sequential(padding, nn.Conv2d(inputs, maps, (1, kernel)))


class Mean(nn.Module):
    """Takes the mean over the positions."""

    def forward(self, x: Tensor) -> Tensor:
        return functional.adaptive_avg_pool2d(x, 1).flatten(1)
