"""Stands in for text values in stored models, since a table's cell may hold a password."""

import re
from collections.abc import Iterable
from hashlib import blake2b

import numpy as np
import polars as pl

WORD = r"[=@]?[\w.,+/<>?-]{0,32}"


def digests(column: str, values: Iterable[str]) -> list[int]:
    """Return a number for each value that is the same on any machine and in any version."""
    salt = blake2b(column.encode(), digest_size=16).digest()
    hashes = (blake2b(value.encode(), digest_size=8, salt=salt).digest() for value in values)
    return [int.from_bytes(found, signed=True) for found in hashes]


def places(column: pl.Series, known: list[int]) -> np.ndarray:
    """Return each value's place among the `known` digests, or -1 for a new or missing one."""
    values = column.drop_nulls().unique()
    found = pl.Series(digests(column.name, values), dtype=pl.Int64).replace_strict(
        pl.Series(known, dtype=pl.Int64), pl.int_range(len(known), eager=True), default=-1
    )
    return column.replace_strict(values, found, default=-1, return_dtype=pl.Int64).to_numpy()


def are_words(values: Iterable[str]) -> bool:
    """Tell whether all are short terms, such as `http` or `tls.google`, and none is free text."""
    return all(re.fullmatch(WORD, value) for value in values)
