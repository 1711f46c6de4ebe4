"""Tells a text table's numbers from its categories."""

from collections.abc import Collection
from pathlib import Path

import polars as pl

from netrep.datasets.columns import role
from netrep.delimited import LINE
from netrep.errors import NetrepError

MISSING = ["na", "n/a", "#n/a", "#div/0!", "#num!", "null", "none", "-", "?"]
SPACES = "[ '\u00a0\u202f\u2019]"
# What could not be thousands, were the mark a thousands separator.
FRACTION = (
    r"^[-+]?(0{0}\d+|\d{{4,}}{0}\d+|[\d{1}]*{0}(\d{{1,2}}|\d{{4,}})|\d+{1}[\d{1}]+{0}\d+)"
    r"(e[-+]?\d+)?$"
)
THOUSANDS = r"^[-+]?[1-9]\d{{0,2}}({0}\d{{3}})+({1}\d*)?$"
MARKS = {".": (r"\.", ","), ",": (",", r"\.")}  # the decimal mark, then the thousands mark


def dots_are_decimal(decimal: str | None, separator: str) -> bool:
    """Where semicolons separate cells, 1.234 may well be a thousand and more."""
    return decimal == "." or (decimal is None and separator != ";")


def with_numbers(
    path: Path,
    cells: pl.DataFrame,
    text: Collection[str],
    numeric: Collection[str],
    decimal: str | None,
    separator: str,
) -> pl.DataFrame:
    """Columns of numbers become numeric, but for `text`. Earlier rows showed `numeric` to be so."""
    names = [name for name in cells.columns if name not in text and name != LINE]
    has_dots = dots_are_decimal(decimal, separator)
    simple = cells.select(pl.col(names).cast(pl.Float64 if has_dots else pl.Int64, strict=False))
    done = [column for column in simple if column.null_count() == cells[column.name].null_count()]
    rest = cells.select(names).drop(column.name for column in done).select(_tidy(pl.all()))

    if decimal is None:
        decimal = _decimal_mark(path, cells, rest, separator)
        if decimal == "," and has_dots:
            return with_numbers(path, cells, text, numeric, decimal, separator)
    for column in rest:
        numbers = _parse(column, decimal)
        failed = numbers.is_null() & column.is_not_null()
        is_numeric = column.name in numeric or failed.sum() <= numbers.count()
        if not failed.any():
            done.append(numbers)
        # An id or an address may mix numbers with other text, and that is no mistake.
        elif is_numeric and role(column) == "feature":
            line, value = cells.filter(failed).select(LINE, column.name).row(0)
            raise NetrepError(
                f"{path}, line {line}: '{value[:40]}' stands among the numbers of column "
                f"'{column.name}'; correct it, or list the column under `text` or `drop`."
            )
    return cells.with_columns(column.cast(pl.Float64) for column in done)


def _tidy(cells: pl.Expr) -> pl.Expr:
    text = cells.str.to_lowercase().str.replace_all(SPACES, "")
    text = text.str.replace("\u2212", "-").str.replace("\u221e", "inf")
    return pl.when(~text.is_in(MISSING)).then(text)


def _decimal_mark(path: Path, cells: pl.DataFrame, rest: pl.DataFrame, separator: str) -> str:
    def where(table: pl.DataFrame, pattern: str) -> str | None:
        for column in table.select(pl.col(pl.String)):
            for at in column.str.contains(pattern).arg_true().head(1):
                return f"{path}, line {cells[at, LINE]}: '{cells[at, column.name]}'"
        return None

    doubtful = where(rest, r"^[-+]?\d[\d.]*,\d+(e[-+]?\d+)?$")
    if separator == ";":
        doubtful = doubtful or where(rest, r"^[-+]?[1-9]\d{0,2}\.\d{3}$")
    if not doubtful:
        return "."
    tidy = cells.drop(LINE).select(_tidy(pl.all()))
    proven = [mark for mark, marks in MARKS.items() if where(tidy, FRACTION.format(*marks))]
    if len(proven) != 1:
        raise NetrepError(
            f"{doubtful} may have a decimal or a thousands mark: "
            "set the dataset's `decimal` to '.' or ','."
        )
    return proven[0]


def _parse(column: pl.Series, decimal: str) -> pl.Series:
    point, group = MARKS[decimal]
    cell = pl.col(column.name)
    grouped = cell.str.contains(THOUSANDS.format(group, point))
    digits = pl.when(grouped).then(cell.str.replace_all(group, "")).otherwise(cell)
    digits = digits.str.replace(point, ".")
    percent = pl.when(cell.str.ends_with("%")).then(digits.str.head(-1))
    hexadecimal = pl.when(cell.str.starts_with("0x")).then(cell.str.slice(2))
    number = pl.coalesce(
        digits.cast(pl.Float64, strict=False),
        percent.cast(pl.Float64, strict=False) / 100,
        hexadecimal.str.to_integer(base=16, strict=False),
    )
    return column.to_frame().select(number).to_series()
