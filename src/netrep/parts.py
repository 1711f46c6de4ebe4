"""Reads a split's parts: the flows, their classes, and a representation's matrix of them."""

from pathlib import Path
from typing import Any

import numpy as np

from netrep.records import read_record


def held_out(split: str) -> list[str]:
    return ["validation", *read_record(split)["tests"]]


def classes(split: str, part: str) -> np.ndarray:
    """Numbered from 0; -1 for one that training lacks."""
    return np.load(Path(split, f"{part}.y.npy"))


def flows(split: str, part: str, reader: Any) -> Any:
    """What `reader`, a representation, takes of them. One that `streams` gets a lazy frame."""
    import polars as pl  # a classifier's job does without

    kind = ".addresses" if getattr(reader, "reads_addresses", False) else ""
    table = pl.scan_parquet(Path(split, f"{part}{kind}.parquet"), glob=False)
    if not getattr(reader, "reads_payload", True):
        table = table.select(pl.exclude(pl.Binary))
    return table if getattr(reader, "streams", False) else table.collect()


def groups(split: str) -> np.ndarray:
    """Numbers the training rows, alike for those that a cross-fit must keep together."""
    return np.load(Path(split, "train.groups.npy"))


def matrix(folder: str, part: str) -> np.ndarray:
    """A representation's values, or a model's scores."""
    return np.load(Path(folder, f"{part}.npy"))
