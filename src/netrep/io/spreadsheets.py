"""CSV in which users' text stays text."""

from pathlib import Path
from typing import IO

import polars as pl

FORMULA = r"^[\s]*[=+\-@]|^[\t\r]"
NUMBER = r"^[-+]?\d+(\.\d+)?$"


def write_csv(table: pl.DataFrame, file: Path | IO[bytes], header: bool = True) -> None:
    """Write a CSV file.

    Text that a spreadsheet would take for a formula gets an apostrophe in front.
    """
    names = pl.DataFrame({"name": table.columns}).select(_guarded())["name"]
    table = table.with_columns(_guarded()).rename(dict(zip(table.columns, names, strict=True)))
    table.write_csv(file, include_header=header)


def _guarded() -> pl.Expr:
    text = pl.col(pl.String)
    is_formula = text.str.contains(FORMULA) & ~text.str.contains(NUMBER)
    return pl.when(is_formula).then(text.str.replace("^", "'")).otherwise(text)
