"""Tells a text table's numbers from its categories."""

from collections.abc import Collection
from dataclasses import dataclass, replace
from pathlib import Path

import polars as pl

from netrep.datasets.columns import role
from netrep.errors import NetrepError
from netrep.io.delimited import LINE

MISSING = ["na", "n/a", "#n/a", "#div/0!", "#num!", "null", "none", "-", "?"]
SPACES = "[ '\u00a0\u202f\u2019]"
# What could not be thousands, were the mark a thousands separator.
FRACTION = (
    r"^[-+]?(0{0}\d+|\d{{4,}}{0}\d+|[\d{1}]*{0}(\d{{1,2}}|\d{{4,}})|\d+{1}[\d{1}]+{0}\d+)"
    r"(e[-+]?\d+)?$"
)
THOUSANDS = r"^[-+]?[1-9]\d{{0,2}}({0}\d{{3}})+({1}\d*)?$"
MARKS = {".": (r"\.", ","), ",": (",", r"\.")}  # the decimal mark, then the thousands mark


@dataclass
class DecimalMark:
    """What is known of the mark that one file's numbers have."""

    separator: str  # of its cells
    given: str | None = None  # the dataset's setting
    usual: str | None = None  # what its earlier rows showed, or else a model's training files

    @property
    def is_plain_dot(self) -> bool:
        """Tell whether a dot is surely the decimal mark.

        Where semicolons separate cells, 1.234 may well mean 1234.
        """
        is_likely = self.separator != ";" and self.usual != ","
        return self.given == "." or (self.given is None and is_likely)


def with_numbers(
    path: Path,
    cells: pl.DataFrame,
    text: Collection[str],
    numeric: Collection[str],
    mark: DecimalMark,
) -> pl.DataFrame:
    """Convert the columns that hold numbers, except those in `text`.

    Earlier rows have shown that those in `numeric` do.

    `mark` learns what these rows show.
    """
    candidates = cells.select(name for name in cells.columns if name not in text and name != LINE)
    simple = candidates.cast(pl.Float64 if mark.is_plain_dot else pl.Int64, strict=False)
    done = [column for column in simple if column.null_count() == cells[column.name].null_count()]
    rest = candidates.drop(column.name for column in done).select(_tidy(pl.all()))

    decimal = mark.given or _decimal_mark(path, cells[LINE], candidates, rest, mark)
    if decimal == "," and mark.is_plain_dot:
        mark.usual = decimal
        return with_numbers(path, cells, text, numeric, replace(mark, given=decimal))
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
    if any((column.to_numpy() % 1 > 0).any() for column in (c.filter(c.is_finite()) for c in done)):
        mark.usual = decimal
    return cells.with_columns(column.cast(pl.Float64) for column in done)


def _tidy(cells: pl.Expr) -> pl.Expr:
    text = cells.str.to_lowercase().str.replace_all(SPACES, "")
    text = text.str.replace("\u2212", "-").str.replace("\u221e", "inf")
    return pl.when(~text.is_in(MISSING)).then(text)


def _decimal_mark(
    path: Path, lines: pl.Series, cells: pl.DataFrame, rest: pl.DataFrame, mark: DecimalMark
) -> str:
    """`rest` are the columns of `cells` that are not plain numbers."""

    def where(table: pl.DataFrame, pattern: str) -> str | None:
        for column in table.select(pl.col(pl.String).str.contains(pattern)):
            if column.any():
                at = column.arg_true()[0]
                return f"{path}, line {lines[at]}: '{cells[at, column.name]}'"
        return None

    doubtful = where(rest, r"^[-+]?\d[\d.]*,\d+(e[-+]?\d+)?$")
    if not mark.is_plain_dot:
        thousands = r"^[-+]?[1-9]\d{0,2}(\.\d{3})" + ("+$" if mark.usual == "," else "$")
        doubtful = doubtful or where(rest, thousands)
    if not doubtful:
        return "."
    tidy = cells.select(_tidy(pl.all()))
    proven = [sign for sign, marks in MARKS.items() if where(tidy, FRACTION.format(*marks))]
    if not proven and mark.usual:
        return mark.usual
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
