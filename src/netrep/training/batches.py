"""Whole batches cut from arrays: a `Dataset` would cost a Python call for every row."""

from collections.abc import Iterator
from typing import Protocol

import numpy as np
import torch
from torch import Tensor

Batch = tuple[Tensor, Tensor]


class Rows(Protocol):
    def __len__(self) -> int: ...
    def take(self, which: np.ndarray) -> np.ndarray: ...


class Payloads:
    """Stored at their own length; cut or padded to `size` a batch at a time."""

    def __init__(self, payloads: list[bytes], size: int) -> None:
        self.payloads, self.size = payloads, size

    def __len__(self) -> int:
        return len(self.payloads)

    def take(self, which: np.ndarray) -> np.ndarray:
        padded = np.array([self.payloads[i] for i in which.tolist()], f"S{self.size}")
        return padded.view(np.uint8).reshape(len(which), self.size)


class Tiled:
    """A feature vector, repeated until it has `size` values."""

    def __init__(self, matrix: np.ndarray, size: int) -> None:
        self.matrix, self.columns = matrix, np.arange(size) % matrix.shape[1]

    def __len__(self) -> int:
        return len(self.matrix)

    def take(self, which: np.ndarray) -> np.ndarray:
        return self.matrix[which].take(self.columns, axis=1)


class Batches:
    """In a new order each epoch, if there is a seed."""

    def __init__(self, rows: Rows, y: np.ndarray, size: int, seed: int | None = None) -> None:
        self.rows, self.y, self.size = rows, y.astype(np.int64), size
        self.random = None if seed is None else np.random.default_rng(seed)

    def __len__(self) -> int:
        return -(-len(self.rows) // self.size)

    def __iter__(self) -> Iterator[Batch]:
        order = np.arange(len(self.rows))
        if self.random:
            self.random.shuffle(order)
        for start in range(0, len(order), self.size):
            which = order[start : start + self.size]
            yield torch.from_numpy(self.rows.take(which)), torch.from_numpy(self.y[which])


def as_input(rows: Tensor) -> Tensor:
    """Bytes travel to the device as bytes, and only there become fractions."""
    return rows.float().div_(255) if rows.dtype == torch.uint8 else rows
