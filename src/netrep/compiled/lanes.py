"""Convolutions for a CPU, with flows side by side in its vector registers.

Stock convolutions fill those registers with maps, and the first paper's layers have as few as
three. In lanes, a batch is a channels-last tensor of (groups, maps x LANES, height, width), so
stock layers that treat each channel alone work on it as they are.
"""

from functools import cache
from typing import Any, NamedTuple

import numba
import numpy as np
import torch
from torch import Tensor

from netrep.compiled import kernels
from netrep.compiled.kernels import LANES, PART, Block, Products

STRETCH = 32  # output pixels whose inputs stay in the cache while all taps pass over them


class Geometry(NamedTuple):
    """Describes a convolution: pixel p of the `coarse` picture meets pixel p x stride + tap -
    offset of the `fine` one. The coarse one is a convolution's output, and a transposed
    convolution's input.
    """

    coarse: tuple[int, int]
    fine: tuple[int, int]
    kernel: int
    stride: int
    offset: int
    is_transposed: bool = False


def share_threads() -> None:
    """Give the compiled loops as many threads as torch has."""
    threads = torch.get_num_threads()
    numba.set_num_threads(min(threads, numba.config.NUMBA_NUM_THREADS))  # type: ignore[attr-defined]
    if torch.get_num_threads() != threads:  # numba's start sets the count of their common OpenMP
        torch.set_num_threads(threads)


def distinct(rows: Tensor) -> tuple[Tensor, Tensor]:
    """Return one row of each kind, from the most trailing zeros to the fewest, and each
    row's kind.
    """
    first, which = kernels.distinct(_array(rows).view(np.uint32))
    return torch.from_numpy(first), torch.from_numpy(which)


class Enter(torch.autograd.Function):
    """Moves some of the rows into the layout (group, value, lane). Zeros fill the last group."""

    @staticmethod
    def forward(context: Any, rows: Tensor, chosen: Tensor) -> Tensor:
        context.chosen, context.shape = chosen, rows.shape
        return _enter(rows, chosen, torch.arange(len(chosen)), -(-len(chosen) // LANES))

    @staticmethod
    def backward(context: Any, gradient: Tensor) -> Any:
        rows, chosen = gradient.new_zeros(context.shape), context.chosen
        kernels.leave(_array(gradient), np.arange(len(chosen)), chosen.numpy(), rows.numpy())
        return rows, None


class Leave(torch.autograd.Function):
    """Moves values out of the lanes, as a row for each of `places`."""

    @staticmethod
    def forward(context: Any, laned: Tensor, places: Tensor) -> Tensor:
        context.places, context.groups = places, len(laned)
        rows = empty(laned, len(places), laned.shape[1])
        kernels.leave(_array(laned), places.numpy(), np.arange(len(places)), rows.numpy())
        return rows

    @staticmethod
    def backward(context: Any, gradient: Tensor) -> Any:
        return _enter(gradient, torch.arange(len(gradient)), context.places, context.groups), None


class Pool(torch.autograd.Function):
    @staticmethod
    def forward(context: Any, x: Tensor, size: int) -> Tensor:
        out = empty(x, len(x), x.shape[2] // size, x.shape[3] // size, x.shape[1])
        context.places, context.size, context.shape = np.empty_like(out.numpy()), size, x.shape
        kernels.pool(_array(x.permute(0, 2, 3, 1)), size, out.numpy(), context.places)
        return out.permute(0, 3, 1, 2)

    @staticmethod
    def backward(context: Any, gradient: Tensor) -> Any:
        groups, channels, height, width = context.shape
        grad_x = empty(gradient, groups, height, width, channels)
        grad_x[:, height - height % context.size :] = grad_x[
            :, :, width - width % context.size :
        ] = 0
        slopes = _array(gradient.permute(0, 2, 3, 1))
        kernels.unpool(slopes, context.size, context.places, grad_x.numpy())
        return grad_x.permute(0, 3, 1, 2), None


class Convolve(torch.autograd.Function):
    """Convolves pictures in lanes. The axes of `weight` are (tap, input map, output map)."""

    @staticmethod
    def forward(
        context: Any, x: Tensor, weight: Tensor, bias: Tensor, geometry: Geometry
    ) -> Tensor:
        context.save_for_backward(x, weight)
        context.geometry = geometry
        return _convolve(x, weight, bias, geometry)

    @staticmethod
    def backward(context: Any, gradient: Tensor) -> Any:
        (x, weight), geometry = context.saved_tensors, context.geometry
        taps, inputs, maps = weight.shape
        plan = _products(geometry, inputs, maps)
        sums = x.new_zeros(numba.get_num_threads(), taps * inputs + 2, maps, PART)
        kernels.correlate(_groups(x), _groups(gradient), plan, _block(maps, 3, 2), sums.numpy())
        grad_x = None
        if context.needs_input_grad[0]:
            reverse = geometry._replace(is_transposed=not geometry.is_transposed)
            grad_x = _convolve(gradient, weight.transpose(1, 2), x.new_zeros(inputs), reverse)
        totals = sums.sum(0) @ x.new_ones(PART)
        return grad_x, totals[:-2].view_as(weight), totals[-1], None


def _convolve(x: Tensor, weight: Tensor, bias: Tensor, geometry: Geometry) -> Tensor:
    _, inputs, maps = weight.shape
    assert x.shape[1] == inputs * LANES, "the pictures are not in lanes"
    size = geometry.fine if geometry.is_transposed else geometry.coarse
    out = empty(x, len(x), *size, maps * LANES).permute(0, 3, 1, 2)
    plan = _products(geometry, inputs, maps)
    kernels.convolve(
        _groups(x), _array(weight), _array(bias), plan, _block(maps, 4, 6, 3), _groups(out)
    )
    return out


def _enter(rows: Tensor, chosen: Tensor, places: Tensor, groups: int) -> Tensor:
    laned = empty(rows, groups, rows.shape[1], LANES)
    kernels.enter(_array(rows), chosen.numpy(), places.numpy(), laned.numpy())
    return laned


def empty(like: Tensor, *shape: int) -> Tensor:
    """Allocate a tensor through NumPy, which asks for huge pages.

    Those are much cheaper to touch for the first time.
    """
    return torch.from_numpy(np.empty(shape, like.detach().numpy().dtype))


def _array(tensor: Tensor) -> np.ndarray:
    return tensor.detach().contiguous().numpy()


def _groups(laned: Tensor) -> np.ndarray:
    return _array(laned.permute(0, 2, 3, 1)).reshape(len(laned), -1)


def _block(maps: int, *sizes: int) -> Block:
    """Choose how many maps are summed at once.

    With more than `sizes`, the sums would not fit a processor's sixteen registers.
    """
    return (0,) * next(size for size in (*sizes, 1) if maps % size == 0)


@cache
def _products(geometry: Geometry, inputs: int, maps: int) -> Products:
    """List a convolution's products, without those with the padding or with the gaps of a
    transposed convolution.
    """
    coarse, fine, kernel, stride, offset, is_transposed = geometry
    (source, target) = (coarse, fine) if is_transposed else (fine, coarse)
    spots = np.indices((*target, kernel, kernel)).reshape(2, 2, -1, kernel**2)
    here, tap = spots[0], spots[1]  # each by axis, output pixel and tap
    there, rest = here * stride + tap - offset, 0
    if is_transposed:
        there, rest = np.divmod(here + offset - tap, stride)
    is_met = ((rest == 0) & (there >= 0) & (there < np.reshape(source, (2, 1, 1)))).all(0)
    places = (there[0] * source[1] + there[1]) * inputs
    firsts = places[np.arange(len(places)), is_met.argmax(1)]

    terms: list[np.ndarray] = []
    pixels: list[np.ndarray] = []
    runs, kinds = [], np.unique(is_met, axis=0, return_inverse=True)[1]
    for kind in range(kinds.max() + 1):
        alike = np.flatnonzero(kinds == kind)
        taps, each = np.flatnonzero(is_met[alike[0]])[:, None], np.arange(inputs)
        mine = np.dstack([places[alike[0], taps] - firsts[alike[0]] + each, taps * inputs + each])
        span, before = len(terms) + np.array([0, mine[..., 0].size]), len(pixels)
        terms += [*mine.reshape(-1, 2), *[np.array([0, kernel**2 * inputs])] * 3]
        pixels += list(np.column_stack([firsts[alike], alike * maps]))
        starts = range(before, len(pixels), STRETCH)
        runs += [(*span, start, min(start + STRETCH, len(pixels))) for start in starts]
    runs.sort(key=lambda run: pixels[run[2]][1])  # so that the picture passes the cache once
    return Products(np.array(terms), np.array(pixels), np.array(runs))
