"""CSV files as people and spreadsheets save them, a block at a time."""

import csv
import re
from collections import Counter
from collections.abc import Collection, Iterator
from itertools import islice
from pathlib import Path
from typing import NamedTuple

import polars as pl

from netrep.archives import open_source
from netrep.errors import NetrepError, some

SEPARATORS = ",;\t|"
HEAD_LINES = 200  # a header is looked for this far down
BLOCK_BYTES = 1 << 24
LONGEST_ROW = 1 << 22
LINE = "@line"  # no header becomes this name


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


def plain(name: str) -> str:
    """The one spelling of a column's name: ' Flow Bytes/s' is flow_bytes_s."""
    return re.sub(r"[\W_]+", "_", name.lower()).strip("_")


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
    with open_source(path) as stream:
        lines = stream.read(LONGEST_ROW).decode("utf-8-sig", "replace").split("\n")[:HEAD_LINES]
    lines = [line.strip("\r")[: csv.field_size_limit()] for line in lines]
    if lines and ("\0" in lines[0] or "\r" in lines[0]):
        raise NetrepError(f"{path} is not UTF-8 text with line feeds: save it as UTF-8 CSV.")
    # Weka's ARFF describes its columns first.
    preamble = next((at + 1 for at, line in enumerate(lines) if line.lower() == "@data"), 0)
    lines[:preamble] = [""] * preamble

    options = [_layout(lines, separator, known) for separator in SEPARATORS]
    layout = max(options, key=lambda option: option[0])[1]
    if not layout.names:
        raise no_rows(path)
    return layout


def _layout(lines: list[str], separator: str, known: Collection[str]) -> tuple[tuple, Layout]:
    """How likely this separator is, and the layout under it."""
    rows = (next(csv.reader([line.replace("\r", " ")], delimiter=separator), []) for line in lines)
    filled = {at: row for at, row in enumerate(rows) if any(cell.strip() for cell in row)}
    widths = Counter(len(row) for row in reversed(filled.values()))
    width, agreeing = widths.most_common(1)[0] if widths else (0, 0)
    for at, row in filled.items():
        is_title = width > 1 and sum(bool(cell.strip()) for cell in row) < 2
        is_header = len(row) >= width - 1 and any(plain(cell) in known for cell in row)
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
    """Some programs end every row but the header with a separator."""
    return not any(row[-1].strip() for row in rows.values() if len(row) == width)


def blocks(path: Path, layout: Layout) -> Iterator[Block]:
    """Whole rows, with none split inside its quotes."""
    with open_source(path) as stream:
        line = len(list(islice(stream, layout.skip))) + 1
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
    """Text is trimmed, and blanks are null. Raises polars' error where the schema does not fit.

    Empty rows and repeats of the header are counted in `skipped`, and left out.
    """
    cells = pl.read_csv(
        block.data,
        has_header=False,
        separator=layout.separator,
        schema=schema,
        encoding="utf8-lossy",
        missing_columns="insert",
    )
    text = pl.col(pl.String).str.strip_chars().replace("", None)
    cells = cells.with_columns(text).with_row_index(LINE, block.line)
    unwanted = {}
    if all(column.has_nulls() for column in cells.drop(LINE)):
        empty = cells.filter(pl.all_horizontal(pl.exclude(LINE).is_null()))
        unwanted["empty row"] = empty[LINE].to_list()
    if layout.has_header and set(schema.values()) == {pl.String}:
        unwanted["repeated header"] = _headers(path, cells, layout)
    for reason, lines in unwanted.items():
        if lines:
            skipped[reason] += len(lines)
            cells = cells.filter(~pl.col(LINE).is_in(lines))
    return cells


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
    """The whole file as text, with each row's line number; or what is `wanted` of that."""
    cells = (parse_text(path, block, layout, Counter()) for block in blocks(path, layout))
    parts = [part.select(wanted or pl.all()) for part in cells]
    if not sum(map(len, parts)):
        raise no_rows(path)
    return pl.concat(parts)


def no_rows(path: Path) -> NetrepError:
    return NetrepError(f"{path} has no rows: export it again, or leave it out.")


def _headers(path: Path, cells: pl.DataFrame, layout: Layout) -> list[int]:
    at = max(at for at, cell in enumerate(layout.first) if plain(cell))
    spellings = cells[layout.names[at]].unique()
    spelt = spellings.str.to_lowercase().str.replace_all(r"[\W_]+", "_").str.strip_chars("_")
    alike = spellings.filter(spelt == plain(layout.first[at]))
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
