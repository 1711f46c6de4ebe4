"""The layers of the payload networks. They give the stock layers' numbers, on a CPU in lanes."""

import math

import torch
from torch import Tensor, nn

from netrep.networks import kernels, lanes
from netrep.networks.base import ACTIVATIONS, PAYLOAD, Shape
from netrep.networks.lanes import Geometry


class Pictures(nn.Sequential):
    """Holds the layers below, and others that treat each map alone.

    Equal pictures are computed once, unless the first layer is random.
    """

    def forward(self, pictures: Tensor) -> Tensor:
        if not pictures.is_cpu:
            return super().forward(pictures)
        lanes.share_threads()
        rows = pictures.permute(0, 2, 3, 1).flatten(1)
        is_random = self.training and isinstance(self[0], nn.Dropout | Noise)
        first, which = (torch.arange(len(rows)),) * 2 if is_random else lanes.distinct(rows)
        laned = lanes.Enter.apply(rows, first).unflatten(1, (*pictures.shape[2:], -1))
        laned = super().forward(laned.flatten(3).permute(0, 3, 1, 2)).permute(0, 2, 3, 1)
        rows = lanes.Leave.apply(laned.reshape(len(laned), -1, lanes.LANES), which)
        return rows.unflatten(1, (*laned.shape[1:3], -1)).permute(0, 3, 1, 2)


class Convolution(nn.Conv2d):
    def forward(self, x: Tensor) -> Tensor:
        if not x.is_cpu:
            return super().forward(x)
        (*_, height, width), kernel, padding = x.shape, self.kernel_size[0], int(self.padding[0])
        less = kernel - 1 - 2 * padding
        geometry = Geometry((height - less, width - less), (height, width), kernel, 1, padding)
        weight = self.weight.permute(2, 3, 1, 0).flatten(0, 1)
        return lanes.Convolve.apply(x, weight, self.bias, geometry)


class Doubling(nn.ConvTranspose2d):
    """A transposed convolution of stride 2, cut to `side` x `side` from `margin` on."""

    def __init__(self, inputs: int, maps: int, kernel: int, side: int, margin: int = 0) -> None:
        super().__init__(inputs, maps, kernel, stride=2)
        self.side, self.margin = side, margin

    def forward(self, x: Tensor) -> Tensor:  # type: ignore[override]
        if not x.is_cpu:
            kept = slice(self.margin, self.margin + self.side)
            return super().forward(x)[..., kept, kept]
        sizes = (x.shape[2], x.shape[3]), (self.side, self.side)
        geometry = Geometry(*sizes, self.kernel_size[0], 2, self.margin, is_transposed=True)
        weight = self.weight.permute(2, 3, 0, 1).flatten(0, 1)
        return lanes.Convolve.apply(x, weight, self.bias, geometry)


class Noise(nn.Module):
    """Gaussian, and only in training. Nothing before it learns."""

    def __init__(self, deviation: float) -> None:
        super().__init__()
        self.deviation = deviation
        self.quantiles = (
            deviation * torch.special.ndtri((torch.arange(2**16) + 0.5) / 2**16).numpy()
        )

    def forward(self, x: Tensor) -> Tensor:
        if not self.training:
            return x
        if not x.is_cpu:
            return x + self.deviation * torch.randn_like(x)
        values, seed = x.permute(0, 2, 3, 1), int(torch.randint(2**62, ()))
        noisy = lanes.empty(x, *values.shape)
        kernels.add_noise(values.flatten().numpy(), self.quantiles, seed, noisy.flatten().numpy())
        return noisy.permute(0, 3, 1, 2)


class Pool(nn.MaxPool2d):
    kernel_size: int

    def forward(self, x: Tensor) -> Tensor:
        return lanes.Pool.apply(x, self.kernel_size) if x.is_cpu else super().forward(x)


def pooled(
    inputs: int, maps: int, kernel: int, padding: int = 0, pool: int = 2, activation: str = "relu"
) -> nn.Sequential:
    """A rising activation and max-pooling commute, so pooling first saves work."""
    convolution = Convolution(inputs, maps, kernel, padding=padding)
    return nn.Sequential(convolution, Pool(pool), ACTIVATIONS[activation]())


class Stem(nn.Sequential):
    """A payload's first `pooled` layers, skipping its padding.

    Below a picture's last byte all output rows are alike, but for those at the lower edge. So the
    picture is shortened until one such row is left, and that row is repeated.
    """

    def forward(self, pictures: Tensor) -> Tensor:
        if not pictures.is_cpu:  # there, grouping costs more than it saves
            return super().forward(pictures)
        # An output row stands for `stride` input rows, and sees a margin above and below them.
        height, stride, margin = pictures.shape[2], 1, 0
        for layer in self.modules():
            if isinstance(layer, Convolution):
                height += 2 * int(layer.padding[0]) - layer.kernel_size[0] + 1
                margin += stride * int(layer.padding[0])
            elif isinstance(layer, Pool):
                height, stride = height // layer.kernel_size, stride * layer.kernel_size
        is_filled = pictures.permute(0, 2, 3, 1).flatten(2).amax(2) > 0
        filled = (is_filled * torch.arange(1, pictures.shape[2] + 1)).amax(1)
        reached, counts = (-(-(filled + margin) // stride)).unique_consecutive(return_counts=True)
        parts = []
        for rows, groups in zip(reached.tolist(), pictures.split(counts.tolist()), strict=True):
            spared = max(0, height - rows - 1 - math.ceil(margin / stride))
            short = super().forward(groups[:, :, : pictures.shape[2] - stride * spared])
            steps = torch.arange(height)
            which = steps - (steps - rows).clamp(0, spared)
            parts.append(short.permute(0, 2, 3, 1).index_select(1, which))
        return torch.cat(parts).permute(0, 3, 1, 2)


def stem(shape: Shape, first: nn.Module, second: nn.Module, third: nn.Module) -> nn.Module:
    """The third layer's rows are coarse, so the first two can skip more."""
    kind = Stem if shape == PAYLOAD else nn.Sequential
    return kind(kind(first, second), third)
