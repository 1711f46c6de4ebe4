"""Reads a split's parts: the flows, their classes, and a representation's matrix of them."""

from pathlib import Path
from typing import Any

import numpy as np

from netrep.store.records import SplitRecord


def held_out(split: str) -> list[str]:
    """Return the names of the parts that no model is fitted on."""
    return ["validation", *SplitRecord.read(split).tests]


def classes(split: str, part: str) -> np.ndarray:
    """Return each row's class, numbered from 0, or -1 for a class that training lacks."""
    return np.load(Path(split, f"{part}.y.npy"))


def flows(split: str, part: str, reader: Any, rows: np.ndarray | None = None) -> Any:
    """Return the columns that the representation `reader` takes; lazily, if it `streams`.

    With `rows`, which are in rising order, only those are held in memory.
    """
    import polars as pl  # a classifier's job does without

    kind = ".addresses" if getattr(reader, "reads_addresses", False) else ""
    table = pl.scan_parquet(Path(split, f"{part}{kind}.parquet"), glob=False)
    if not getattr(reader, "reads_payload", True):
        table = table.select(pl.exclude(pl.Binary))
    if rows is not None:
        chosen = table.with_row_index("@row").filter(pl.col("@row").is_in(rows.tolist()))
        table = chosen.drop("@row").collect(engine="streaming").lazy()
    return table if getattr(reader, "streams", False) else table.collect()


def groups(split: str) -> np.ndarray:
    """Return a number for each training row, equal for rows that a cross-fit must keep together."""
    return np.load(Path(split, "train.groups.npy"))


def matrix(folder: str, part: str, rows: np.ndarray | None = None) -> np.ndarray:
    """Return a representation's values, or a model's scores; of all rows, or only of these."""
    path = Path(folder, f"{part}.npy")
    return np.load(path) if rows is None else np.load(path, mmap_mode="r")[rows]
