"""Faster stand-ins for the layers of the payload networks. On a CPU they work in lanes."""

import math

import torch
from torch import Tensor, nn

from netrep.compiled import kernels, lanes
from netrep.compiled.lanes import Geometry
from netrep.networks.layers import Crop


class Pictures(nn.Sequential):
    """Runs the layers of this module in lanes, and any others that treat each map alone.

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


class Convolution(nn.Module):
    """Computes a square convolution of stride 1, with the plain layer's weights."""

    def __init__(self, plain: nn.Conv2d) -> None:
        super().__init__()
        self.plain, self.kernel, self.padding = plain, plain.kernel_size[0], int(plain.padding[0])

    def forward(self, x: Tensor) -> Tensor:
        if not x.is_cpu:
            return self.plain(x)
        (*_, height, width), lost = x.shape, self.kernel - 1 - 2 * self.padding
        sizes = (height - lost, width - lost), (height, width)
        weight = self.plain.weight.permute(2, 3, 1, 0).flatten(0, 1)
        geometry = Geometry(*sizes, self.kernel, 1, self.padding)
        return lanes.Convolve.apply(x, weight, self.plain.bias, geometry)


class Doubling(nn.Module):
    """Computes just those pixels of a transposed convolution of stride 2 that its crop keeps."""

    def __init__(self, plain: nn.ConvTranspose2d, crop: Crop) -> None:
        super().__init__()
        self.plain, self.crop = plain, crop

    def forward(self, x: Tensor) -> Tensor:
        if not x.is_cpu:
            return self.crop(self.plain(x))
        sizes = (x.shape[2], x.shape[3]), (self.crop.side, self.crop.side)
        kernel, margin = self.plain.kernel_size[0], self.crop.margin
        weight = self.plain.weight.permute(2, 3, 0, 1).flatten(0, 1)
        geometry = Geometry(*sizes, kernel, 2, margin, is_transposed=True)
        return lanes.Convolve.apply(x, weight, self.plain.bias, geometry)


class Noise(nn.Module):
    """Adds Gaussian noise from a table of quantiles, in training. No gradient passes through it."""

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


class Stem(nn.Sequential):
    """Runs a payload's first convolutions and poolings, and skips the payload's padding.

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
                height += 2 * layer.padding - layer.kernel + 1
                margin += stride * layer.padding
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
