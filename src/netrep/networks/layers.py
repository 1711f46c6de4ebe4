"""Layers that give the stock layers' numbers from less work."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from netrep.networks.base import ACTIVATIONS


def pooled(
    inputs: int, maps: int, kernel: int, padding: int = 0, pool: int = 2, activation: str = "relu"
) -> nn.Sequential:
    """A rising activation and max-pooling commute, so pooling first saves work."""
    convolution = nn.Conv2d(inputs, maps, kernel, padding=padding)
    return nn.Sequential(convolution, nn.MaxPool2d(pool), ACTIVATIONS[activation]())


class Stem(nn.Sequential):
    """A payload's first two `pooled` layers, skipping its padding.

    Below its last byte, every picture gives what an empty one gives. So pictures are grouped by
    length, and each group computes only the rows that its bytes can reach.
    """

    def forward(self, pictures: Tensor) -> Tensor:
        if not pictures.is_cpu:  # there, grouping costs more than it saves
            return super().forward(pictures)
        layers = super().forward
        rows = torch.arange(1, pictures.shape[2] + 1)
        filled = (rows * (pictures.permute(0, 2, 3, 1).flatten(2).amax(2) > 0)).amax(1)
        # An output row stands for 4 input rows, and sees some more above and below them.
        first, second = (layer for layer in self.modules() if isinstance(layer, nn.Conv2d))
        above = int(first.padding[0]) + 2 * int(second.padding[0])
        beyond = first.kernel_size[0] + 2 * second.kernel_size[0] - 3
        heights = [1, 2, 4, 7]
        group = torch.bucketize(filled, 4 * torch.tensor(heights) - above)
        order = group.argsort(stable=True)
        *short, full = order.split(group.bincount(minlength=len(heights) + 1).tolist())

        empty = layers(torch.zeros_like(pictures[:1]))
        parts = []
        for height, members in zip(heights, short, strict=True):
            if len(members):
                top = layers(pictures[members, :, : 4 * height + beyond])[:, :, :height]
                below = empty[:, :, height:].expand(len(members), -1, -1, -1)
                parts.append(torch.cat([_innermost(top), _innermost(below)], 1))
        if len(full):
            parts.append(_innermost(layers(pictures[full])))
        return torch.cat(parts).index_select(0, order.argsort()).permute(0, 3, 1, 2)


class Doubling(nn.ConvTranspose2d):
    """A transposed convolution of stride 2, cut to `side` x `side` from an even `margin` on.

    It is computed as one plain convolution for the four output phases, which is faster with few
    maps.
    """

    def __init__(self, inputs: int, maps: int, kernel: int, side: int, margin: int = 0) -> None:
        super().__init__(inputs, maps, kernel, stride=2)
        self.side, self.margin = side, margin

    def forward(self, x: Tensor) -> Tensor:  # type: ignore[override]
        assert self.bias is not None
        inputs, maps, kernel, _ = self.weight.shape
        taps = (kernel + 1) // 2
        weight = functional.pad(self.weight, (0, kernel % 2, 0, kernel % 2))
        weight = weight.reshape(inputs, maps, taps, 2, taps, 2).flip(2, 4)
        weight = weight.permute(3, 5, 1, 0, 2, 4).reshape(4 * maps, inputs, taps, taps)
        weight = weight.contiguous(memory_format=torch.channels_last)
        padding = taps - 1 - self.margin // 2
        phases = _innermost(functional.conv2d(x, weight, self.bias.repeat(4), padding=padding))
        size = 2 * phases.shape[1]
        picture = phases.unflatten(3, (2, -1)).transpose(2, 3).reshape(-1, size, size, maps)
        if size > self.side:
            picture = functional.pad(picture, (0, 0, 0, self.side - size, 0, self.side - size))
        return picture.permute(0, 3, 1, 2)


class Dropout(nn.Dropout):
    """At a rate of 0.5 it draws one random bit a value, where the stock layer draws 64."""

    def forward(self, x: Tensor) -> Tensor:
        if not (self.training and self.p == 0.5 and x.is_cpu):
            return super().forward(x)
        words = torch.empty(-(-x.numel() // 64), dtype=torch.int64)
        random_bytes = words.random_(-(2**63), None).view(torch.uint8)
        bits = torch.stack([random_bytes >> bit & 1 for bit in range(8)])
        return x * (2 * bits).to(x.dtype).flatten()[: x.numel()].view(x.shape)


def _innermost(pictures: Tensor) -> Tensor:
    """The channels as the last axis, where they already lie in memory."""
    return pictures.permute(0, 2, 3, 1)
