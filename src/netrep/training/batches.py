"""Whole batches cut from tensors, on any device: a `Dataset` costs a Python call for every row."""

from collections.abc import Iterable
from typing import NamedTuple, Protocol, Self

import numpy as np
import torch
from torch import Tensor

from netrep.training.devices import device


class Rows(Protocol):
    def __len__(self) -> int: ...
    def take(self, which: Tensor) -> Tensor: ...


class Payloads:
    """Holds payloads end to end, each at its own length.

    They are cut or padded to `size` a batch at a time.
    """

    def __init__(self, payloads: Iterable[bytes], size: int) -> None:
        joined, lengths = bytearray(), []
        for payload in payloads:
            joined += payload[:size]
            lengths.append(min(len(payload), size))
        joined += bytes(size)
        stored = _resident(torch.frombuffer(joined, dtype=torch.uint8))
        self.windows = stored.unfold(0, size, 1)  # a view: row i is the `size` bytes from i on
        counts = torch.tensor(lengths, dtype=torch.int64, device=stored.device)
        self.starts, self.gaps = counts.cumsum(0) - counts, size - counts
        # Row i keeps all but the last i bytes.
        self.masks = (torch.arange(2 * size) < size).to(stored).unfold(0, size, 1)

    def __len__(self) -> int:
        return len(self.starts)

    def take(self, which: Tensor) -> Tensor:
        which = which.to(self.starts.device)
        padded = _rows(self.windows, self.starts[which]).mul_(_rows(self.masks, self.gaps[which]))
        return padded.to(device()).float().div_(255)


class Tiled:
    """Holds feature vectors, and repeats each until it has `size` values."""

    def __init__(self, matrix: np.ndarray, size: int) -> None:
        self.matrix = _resident(torch.from_numpy(np.require(matrix, np.float32, ["C", "W"])))
        self.size = size

    def __len__(self) -> int:
        return len(self.matrix)

    def take(self, which: Tensor) -> Tensor:
        rows = self.matrix.index_select(0, which.to(self.matrix.device)).to(device())
        return rows.repeat(1, -(-self.size // rows.shape[1]))[:, : self.size].contiguous()


class Chosen:
    def __init__(self, rows: Rows, chosen: np.ndarray) -> None:
        self.rows, self.chosen = rows, torch.from_numpy(chosen).to(device())

    def __len__(self) -> int:
        return len(self.chosen)

    def take(self, which: Tensor) -> Tensor:
        return self.rows.take(self.chosen[which])


class Examples(NamedTuple):
    rows: Rows
    y: Tensor

    @classmethod
    def of(cls, rows: Rows, y: np.ndarray) -> Self:
        return cls(rows, torch.tensor(y, dtype=torch.int64, device=device()))


def _rows(view: Tensor, which: Tensor) -> Tensor:
    """Pick rows.

    On a CPU that goes through NumPy, which copies whole rows where torch goes byte by byte.
    """
    return torch.from_numpy(view.numpy()[which.numpy()]) if view.is_cpu else view[which]


def _resident(data: Tensor) -> Tensor:
    """Move the data to the GPU, if that leaves room to train."""
    fits = device().type == "cuda" and 2 * data.nbytes < torch.cuda.mem_get_info()[0]
    return data.to(device()) if fits else data
