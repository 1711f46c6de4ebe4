"""Layers that give the stock layers' numbers from less work."""

import torch
from torch import Tensor, nn
from torch.nn import functional


def pooled(inputs: int, maps: int, kernel: int, padding: int = 0, pool: int = 2) -> nn.Sequential:
    """ReLU and max-pooling commute, so pooling first gives the same result from less work."""
    convolution = nn.Conv2d(inputs, maps, kernel, padding=padding)
    return nn.Sequential(convolution, nn.MaxPool2d(pool), nn.ReLU(inplace=True))


class Stem(nn.Sequential):
    """A picture's first two `pooled` layers with 3 x 3 kernels, skipping a payload's padding.

    Below its last byte, every picture gives what an empty one gives. So pictures are grouped by
    length, and each group computes only the rows that its bytes can reach.
    """

    def forward(self, pictures: Tensor) -> Tensor:
        if (
            not pictures.is_cpu or pictures.shape[2] < 32
        ):  # there, grouping costs more than it saves
            return super().forward(pictures)
        layers = super().forward
        rows = torch.arange(1, pictures.shape[2] + 1)
        filled = (rows * (pictures.permute(0, 2, 3, 1).flatten(2).amax(2) > 0)).amax(1)
        # An output row stands for 4 input rows, and sees 2 more above them and at most 6 below.
        heights = [1, 2, 4, 7]
        group = torch.bucketize(filled, 4 * torch.tensor(heights) - 2)
        order = group.argsort(stable=True)
        *short, full = order.split(group.bincount(minlength=len(heights) + 1).tolist())

        empty = layers(torch.zeros_like(pictures[:1]))
        parts = []
        for height, members in zip(heights, short, strict=True):
            if len(members):
                top = layers(pictures[members, :, : 4 * height + 6])[:, :, :height]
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


class HalfDropout(nn.Module):
    """`nn.Dropout(0.5)` from one random bit a value, where the stock layer draws 64."""

    def forward(self, x: Tensor) -> Tensor:
        if not self.training:
            return x
        words = torch.empty(-(-x.numel() // 64), dtype=torch.int64, device=x.device)
        random_bytes = words.random_(-(2**63), None).view(torch.uint8)
        bits = torch.stack([random_bytes >> bit & 1 for bit in range(8)])
        return x * (2 * bits).to(x.dtype).flatten()[: x.numel()].view(x.shape)


def _innermost(pictures: Tensor) -> Tensor:
    """The channels as the last axis, where they already lie in memory."""
    return pictures.permute(0, 2, 3, 1)
