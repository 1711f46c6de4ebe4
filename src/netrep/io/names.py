"""The one spelling of columns' names and of categories, however they were typed."""

import re
from collections import Counter

import polars as pl

NOT_A_WORD = r"[\W_]+"


def plain(name: str) -> str:
    """Return the one spelling of a column's name: ' Flow Bytes/s' is flow_bytes_s."""
    return re.sub(NOT_A_WORD, "_", name.lower()).strip("_")


def plain_cells(cells: pl.Series) -> pl.Series:
    """Return what `plain` gives, for a whole column at once."""
    return cells.str.to_lowercase().str.replace_all(NOT_A_WORD, "_").str.strip_chars("_")


def plain_names(header: list[str]) -> list[str]:
    """Return a header's plain names. A name that comes again is numbered, as in `rate#2`."""
    seen: Counter[str] = Counter()
    names = []
    for name in (plain(cell) or "unnamed" for cell in header):
        seen[name] += 1
        names.append(name if seen[name] == 1 else f"{name}#{seen[name]}")
    return names


def plain_categories(text: pl.Expr) -> pl.Expr:
    """Return the text without padding and in lower case, as flow tables hold it."""
    return text.str.strip_chars().str.to_lowercase()
