"""Reads a Parquet table that is too large to hold, a batch of rows at a time."""

from collections.abc import Iterator

import polars as pl


def batches(table: pl.LazyFrame, size: int) -> Iterator[tuple[int, pl.LazyFrame]]:
    """Yield each batch with the number of its first row. It is read once it is collected."""
    for first in range(0, table.select(pl.len()).collect().item(), size):
        yield first, table.slice(first, size)
