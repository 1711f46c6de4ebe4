"""CSV files as people and spreadsheets save them."""

import csv
import re
from collections import Counter
from collections.abc import Collection
from pathlib import Path
from typing import Any, NamedTuple

import polars as pl

from netrep.errors import NetrepError, some

SEPARATORS = ",;\t|"
HEAD_LINES = 50  # a header is looked for this far down
LINE = "@line"  # no header becomes this name
AS_TEXT: dict[str, Any] = {
    "has_header": False,
    "infer_schema": False,
    "encoding": "utf8-lossy",
    "glob": False,
}


class Layout(NamedTuple):
    separator: str
    names: list[str]  # empty without a header
    skip: int  # lines before the first row
    width: int


def plain(name: str) -> str:
    """The one spelling of a column's name: ' Flow Bytes/s' is flow_bytes_s."""
    return re.sub(r"[\W_]+", "_", name.casefold()).strip("_")


def plain_names(header: list[str]) -> list[str]:
    """Repeated names are numbered."""
    seen: Counter[str] = Counter()
    names = []
    for name in (plain(cell) or "unnamed" for cell in header):
        seen[name] += 1
        names.append(name if seen[name] == 1 else f"{name}#{seen[name]}")
    return names


def find_layout(path: Path, known: Collection[str] = ()) -> Layout:
    """The header is the first full line with one of the `known` column names."""
    lines = _read(path, separator="\x1f", quote_char=None, n_rows=HEAD_LINES, lenient=True)
    head = [(line or "")[: csv.field_size_limit()] for line in lines.to_series()]
    head = [line.replace("\r", " ") for line in head]
    options = []
    for separator in SEPARATORS:
        rows = [next(csv.reader([line], delimiter=separator), []) for line in head]
        filled = {at: row for at, row in enumerate(rows) if any(cell.strip() for cell in row)}
        widths = Counter(len(row) for row in reversed(filled.values()))
        width, agreeing = widths.most_common(1)[0] if widths else (0, 0)
        full = {at: row for at, row in filled.items() if len(row) >= width}
        layout = Layout(separator, [], next(iter(full), 0), width)
        for at, row in full.items():
            is_title = width > 2 and sum(bool(cell.strip()) for cell in row) < 2
            if not is_title and any(plain(cell) in known for cell in row):
                layout = Layout(separator, plain_names(row), at + 1, len(row))
                break
        options.append(((bool(layout.names), width > 1, agreeing, width), layout))
    layout = max(options, key=lambda option: option[0])[1]
    if not layout.width:
        raise _empty(path)
    return layout


def first_row(path: Path, layout: Layout) -> list[str]:
    """What a message shows when the header was not found."""
    return [cell or "" for cell in read_cells(path, layout).drop(LINE).row(0)]


def read_cells(path: Path, layout: Layout) -> pl.DataFrame:
    """Trimmed text, with blanks as null, and each row's line number.

    Empty rows and repeats of the header are not data, and are left out.
    """
    names = layout.names or [str(at) for at in range(layout.width)]
    schema = dict.fromkeys(names, pl.String)
    cells = _read(path, separator=layout.separator, skip_lines=layout.skip, schema=schema)
    cells = cells.select(pl.all().str.strip_chars().replace("", None))
    cells = cells.with_row_index(LINE, layout.skip + 1)
    unwanted = pl.all_horizontal(pl.col(names).is_null())
    if layout.names:
        last = next(name for name in reversed(names) if not name.startswith("unnamed"))
        spelt = pl.col(last).str.to_lowercase().str.replace_all(r"[\W_]+", "_")
        named = cells.filter(spelt.str.strip_chars("_") == last.partition("#")[0])
        repeats = [row[0] for row in named.iter_rows() if _is_header(row[1:], names)]
        unwanted |= pl.col(LINE).is_in(repeats)
    cells = cells.filter(~unwanted)
    if cells.is_empty():
        raise _empty(path)
    return cells


def _is_header(row: tuple[str | None, ...], names: list[str]) -> bool:
    return plain_names([cell or "" for cell in row]) == names


def _read(path: Path, lenient: bool = False, **options: Any) -> pl.DataFrame:
    try:
        return pl.read_csv(path, truncate_ragged_lines=lenient, **AS_TEXT, **options)
    except pl.exceptions.NoDataError:
        raise _empty(path) from None
    except (pl.exceptions.PolarsError, OSError):
        # The library's message may quote a cell, and a cell may hold a payload.
        raise NetrepError(
            f"{path} has a row with too many cells or an open quote: save it again as UTF-8 CSV "
            f"with one of {some(map(repr, SEPARATORS))} between the cells."
        ) from None


def _empty(path: Path) -> NetrepError:
    return NetrepError(f"{path} has no rows: export it again, or leave it out.")
