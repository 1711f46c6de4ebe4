"""CSV files as people and spreadsheets save them, a block at a time."""

import csv
import re
from collections import Counter
from collections.abc import Collection, Iterator
from functools import partial
from itertools import islice
from pathlib import Path
from typing import NamedTuple

import numpy as np
import polars as pl

from netrep.errors import NetrepError, some
from netrep.io.archives import open_source
from netrep.io.names import plain, plain_cells, plain_names

SEPARATORS = ",;\t|"
HEAD_LINES = 200  # a header is looked for this far down
BLOCK_BYTES = 1 << 24
LONGEST_ROW = 1 << 22
MOST_COLUMNS = 20_000
TOTALS = r"(?i)(grand |sub)?(totals?|sum|summe|gesamt|average|mean)\W*"
LINE = "@line"  # no header becomes this name


class NoRowsError(NetrepError):
    """A table has at most a header, as a rotated file may."""


class Layout(NamedTuple):
    separator: str
    names: list[str]  # numbers, where there is no header
    has_header: bool
    skip: int  # lines before the first row
    first: list[str]  # the header, or else the first row
    titles: int = 0  # lines with text above that


class Block(NamedTuple):
    line: int  # of its first row
    data: bytes


def find_layout(path: Path, known: Collection[str] = ()) -> Layout:
    """Find the separator and the header, which is the first full line with one of the `known`
    column names.
    """
    lines, known = _head(path), set(known)
    if (first := next(iter(lines.values()), "")) and ("\0" in first or "\r" in first):
        raise NetrepError(f"{path} is not UTF-8 text with line feeds: save it as UTF-8 CSV.")
    # Weka's ARFF describes its columns first.
    preamble = next((at for at, line in lines.items() if line.lower() == "@data"), -1)
    lines = {at: line for at, line in lines.items() if at > preamble}

    options = [_layout(lines, separator, known) for separator in SEPARATORS]
    layout = max(options, key=lambda option: option[0])[1]
    if not layout.names:
        raise no_rows(path)
    check_width(path, len(layout.names))
    return layout


def check_width(path: Path, columns: int) -> None:
    if columns > MOST_COLUMNS:
        raise NetrepError(
            f"{path} has {columns:,} columns, and netrep takes {MOST_COLUMNS:,}: check that each "
            "flow has a row of its own, or leave some columns out."
        )


def _head(path: Path) -> dict[int, str]:
    """Return the first lines that are not blank, by their numbers from 0."""
    lines, size = dict[int, str](), 0
    with open_source(path) as stream:
        for at, line in enumerate(iter(partial(stream.readline, LONGEST_ROW), b"")):
            if not line.isspace():
                lines[at] = line.decode("utf-8-sig", "replace").strip("\r\n")
                if (size := size + len(line)) >= LONGEST_ROW or len(lines) == HEAD_LINES:
                    break
    return lines


def _cells(line: str, separator: str) -> list[str]:
    try:
        return next(csv.reader([line.replace("\r", " ")], delimiter=separator), [])
    except csv.Error:  # a cell is longer than that module takes
        return line.split(separator)


def _layout(lines: dict[int, str], separator: str, known: set[str]) -> tuple[tuple, Layout]:
    """Return how likely this separator is, and the layout under it."""
    rows = {at: _cells(line, separator) for at, line in lines.items()}
    filled = {at: row for at, row in rows.items() if any(cell.strip() for cell in row)}
    widths = Counter(len(row) for row in reversed(filled.values()))
    width, agreeing = widths.most_common(1)[0] if widths else (0, 0)
    for at, row in filled.items():
        is_title = width > 1 and sum(bool(cell.strip()) for cell in row) < 2
        is_header = known and len(row) >= width - 1 and any(plain(cell) in known for cell in row)
        if is_header and not (is_title and _has_another(filled, at, known)):
            names = plain_names(row + [""] * (width - len(row)) * _ends_blank(filled, width))
            return (True, len(row) > 1, agreeing, width), Layout(
                separator, names, True, at + 1, row, list(filled).index(at)
            )
    at, row = next(((at, row) for at, row in filled.items() if len(row) == width), (0, []))
    layout = Layout(
        separator, list(map(str, range(width))), False, at, row, sum(n < at for n in filled)
    )
    return (False, width > 1, agreeing, width), layout


def _has_another(rows: dict[int, list[str]], after: int, known: Collection[str]) -> bool:
    return any(plain(cell) in known for at, row in rows.items() if at > after for cell in row)


def _ends_blank(rows: dict[int, list[str]], width: int) -> bool:
    """Tell whether the last cell is blank in every row, as when a program ends all but the header
    with a separator.
    """
    return not any(row[-1].strip() for row in rows.values() if len(row) == width)


def blocks(path: Path, layout: Layout) -> Iterator[Block]:
    """Yield the file in blocks of whole rows, never cutting inside quotes."""
    with open_source(path) as stream:
        line = sum(1 for _ in islice(stream, layout.skip)) + 1
        while data := stream.read(BLOCK_BYTES):
            rest = stream.readline(LONGEST_ROW)
            is_open = (b'"' in data or b'"' in rest) and (data.count(b'"') + rest.count(b'"')) % 2
            pieces, size = [data, rest], len(rest)
            while is_open and size < LONGEST_ROW and (more := stream.readline(LONGEST_ROW)):
                pieces.append(more)
                size, is_open = size + len(more), not more.count(b'"') % 2
            if size >= LONGEST_ROW:
                raise NetrepError(
                    f"{path} has a row of more than 4 MB, or an open quote, after line {line:,}: "
                    "correct it."
                )
            data = b"".join(pieces)
            yield Block(line, data)
            line += data.count(b"\n")


def parse(
    path: Path, block: Block, layout: Layout, schema: dict, skipped: Counter[str]
) -> pl.DataFrame:
    """Parse a block, with text trimmed and blanks as null.

    It raises polars' error where the schema does not fit.

    Empty rows, repeats of the header and rows of totals are counted in `skipped`, and left out.
    """
    data, lines, blank = _without_blank_lines(path, block, layout)
    cells = pl.read_csv(
        data,
        has_header=False,
        separator=layout.separator,
        schema=schema,
        encoding="utf8-lossy",
        missing_columns="insert",
        raise_if_empty=False,
    )
    if len(cells) < len(lines) and b'"' in data:
        _check_quotes(path, block, layout)
    text = pl.col(pl.String).str.strip_chars().replace("", None)
    cells = cells.with_columns(text)
    is_empty = np.zeros(len(cells), bool)
    if all(column.has_nulls() for column in cells):
        is_empty = np.logical_and.reduce([column.is_null().to_numpy() for column in cells])
    cells = cells.insert_column(0, pl.Series(LINE, lines[: len(cells)])).filter(~is_empty)
    unwanted = {"row of totals": _totals(cells)}
    if layout.has_header and set(schema.values()) == {pl.String}:
        unwanted["repeated header"] = _headers(path, cells, layout)
    skipped += Counter({"empty row": blank + int(is_empty.sum())})
    for reason, found in unwanted.items():
        if found:
            skipped[reason] += len(found)
            cells = cells.filter(~pl.col(LINE).is_in(found))
    return cells


def _without_blank_lines(path: Path, block: Block, layout: Layout) -> tuple[bytes, np.ndarray, int]:
    """Return the bytes to parse, the numbers of their lines, and how many lines were taken out.

    The parser makes a whole row of each line. So lines are taken out beforehand where that would
    make more cells than the block has bytes.
    """
    data, width = (
        block.data if block.data.endswith(b"\n") else block.data + b"\n",
        len(layout.names),
    )
    lines = np.arange(block.line, block.line + data.count(b"\n"), dtype=np.uint32)
    if len(lines) * width < len(data):
        return data, lines, 0
    values = np.frombuffer(data, np.uint8)
    is_end = values == ord("\n")
    # Within quotes, a line's end is part of a cell.
    is_end &= ~np.logical_xor.accumulate(values == ord('"'))
    starts = np.flatnonzero(np.r_[True, is_end[:-1]])
    is_filled = ~np.isin(values, list(f" \t\r\n{layout.separator}".encode()), kind="table")
    is_kept = np.logical_or.reduceat(is_filled, starts)
    kept = values[is_kept.repeat(np.diff(starts, append=len(values)))].tobytes()
    if is_kept.sum() * width > 4 * len(kept) + BLOCK_BYTES:
        raise NetrepError(
            f"{path} has rows with far fewer cells than its {width:,} columns, after line "
            f"{block.line:,}: correct them."
        )
    return kept, lines[: len(starts)][is_kept], int((~is_kept).sum())


def _check_quotes(path: Path, block: Block, layout: Layout) -> None:
    """Refuse a quote that would swallow the rows after it. A cell of several lines is fine."""
    separator, opened = layout.separator.encode(), None

    def is_whole_row(line: bytes) -> bool:
        return re.sub(b'"[^"]*"', b"", line).count(separator) == len(layout.names) - 1

    for number, line in enumerate(block.data.split(b"\n"), block.line):
        if opened and not is_whole_row(line) and line.strip():
            opened = 0  # it is still open, but it is text
        if line.count(b'"') % 2:
            if opened:
                raise NetrepError(
                    f"{path} has a stray quote at line {opened}, which would join the rows up to "
                    f"line {number} into one: remove both quotes."
                )
            opened = None if opened == 0 else number if is_whole_row(line) else 0


def _totals(cells: pl.DataFrame) -> list[int]:
    """Return the lines, among the last few, that a word such as Total starts and numbers fill."""
    lines = []
    for line, *row in reversed(cells.tail(3).rows()):
        (at, word), *others = [
            (at, str(cell)) for at, cell in enumerate(row, 1) if cell is not None
        ]
        has_numbers = others and all(re.fullmatch(r"[-+\d.,e %']+", cell) for _, cell in others)
        if not (re.fullmatch(TOTALS, word) and has_numbers):
            break
        if (cells.to_series(at) == word).sum() == 1:  # or else it is one of the column's categories
            lines.append(line)
    return lines


def parse_text(path: Path, block: Block, layout: Layout, skipped: Counter[str]) -> pl.DataFrame:
    try:
        return parse(path, block, layout, dict.fromkeys(layout.names, pl.String), skipped)
    except pl.exceptions.PolarsError:
        # The library's message may quote a cell, and a cell may hold a payload.
        raise NetrepError(
            f"{path} has a row with too many cells or a stray quote{_where(block, layout)}: "
            f"correct it, or save it again as CSV with one of {some(map(repr, SEPARATORS))}."
        ) from None


def read_cells(path: Path, layout: Layout, *wanted: pl.Expr) -> pl.DataFrame:
    """Return the whole file as text with each row's line number, or only the `wanted` columns of
    that.
    """
    cells = (parse_text(path, block, layout, Counter()) for block in blocks(path, layout))
    parts = [part.select(wanted or pl.all()) for part in cells]
    if not sum(map(len, parts)):
        raise no_rows(path)
    return pl.concat(parts)


def no_rows(path: Path) -> NoRowsError:
    return NoRowsError(f"{path} has no rows: export it again, or leave it out.")


def _headers(path: Path, cells: pl.DataFrame, layout: Layout) -> list[int]:
    at = max(at for at, cell in enumerate(layout.first) if plain(cell))
    spellings = cells[layout.names[at]].unique()
    alike = spellings.filter(plain_cells(spellings) == plain(layout.first[at]))
    likely = cells.filter(pl.col(layout.names[at]).is_in(alike.implode()))
    expected = sorted(map(plain, layout.first))
    lines = []
    for line, *row in likely.iter_rows():
        found = [plain(cell or "") for cell in row[: len(expected)]]
        if found == list(map(plain, layout.first)):
            lines.append(line)
        elif sorted(found) == expected and len(expected) > 2:
            raise NetrepError(f"{path}, line {line} starts a table with other columns: split it.")
    return lines


def _where(block: Block, layout: Layout) -> str:
    separator = layout.separator.encode()
    for line, row in enumerate(block.data.split(b"\n"), block.line):
        unquoted = re.sub(b'"[^"]*"', b"", row)
        if b'"' in unquoted or unquoted.count(separator) >= len(layout.names):
            return f" at line {line}"
    return ""
