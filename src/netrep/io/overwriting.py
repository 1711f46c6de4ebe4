"""Keeps a command's output from replacing a user's data."""

import json
from collections.abc import Callable, Iterable
from pathlib import Path

import polars as pl

from netrep.errors import NetrepError
from netrep.io.delimited import find_layout


def check_replaceable(
    path: Path, inputs: Iterable[str | Path], is_ours: Callable[[set[str]], bool]
) -> None:
    """Refuse an input, and any table but one whose columns show it to be an earlier output.

    A model does not know where its training files lie now, so they are told by what they hold.
    """
    if not path.is_file():
        return
    if any(Path(file).exists() and path.samefile(file) for file in inputs):
        raise NetrepError(f"{path} is also an input: write to another file.")
    try:
        columns = _columns(path)
    except (NetrepError, pl.exceptions.PolarsError, ValueError, TypeError):
        columns = set()  # it holds something, though no table that netrep can read
    if columns is not None and not (columns and is_ours(columns)):
        raise NetrepError(
            f"{path} holds other data than this command writes: name another file, or delete it."
        )


def _columns(path: Path) -> set[str] | None:
    """Return a table's column names, or None if the file has no rows to lose."""
    if not path.stat().st_size:
        return None
    if path.suffix.lower() == ".parquet":
        return set(pl.scan_parquet(path, glob=False).collect_schema())
    with path.open("rb") as file:
        lines = filter(bytes.strip, file)
        first = next(lines, b"{}")
        if path.suffix.lower() == ".jsonl":
            return set(json.loads(first))
        if not next(lines, None) and b"\r" not in first.strip():
            return None
    return set(find_layout(path).first)
