"""Reads a user's own table, CSV or Parquet."""

from collections import Counter
from collections.abc import Collection, Iterator
from pathlib import Path

import polars as pl
import polars.selectors as cs

from netrep.datasets.numbers import DecimalMark
from netrep.datasets.text import convert, write_table
from netrep.errors import NetrepError, some, suggest
from netrep.io.delimited import (
    HEAD_LINES,
    LINE,
    Layout,
    blocks,
    check_width,
    find_layout,
    parse_text,
)
from netrep.io.names import plain, plain_names
from netrep.store.facts import TableFacts


def run(
    out: Path,
    file: str,
    label: str | None,
    text: list[str],
    decimal: str | None,
    expected: list[str] | None = None,
    numbers: Collection[str] | None = None,
    usual_decimals: dict[str, str] | None = None,
) -> TableFacts:
    """Read a user's table.

    Without a `label` column, the header is the line with an `expected` name, or else the first.

    The last three are for scoring. Only `numbers` are then read as numbers, and where the file
    leaves its decimal mark open, it is the one that training saw with the same separator.
    """
    path, name = Path(file), plain(label or "")

    def finish(table: pl.DataFrame) -> pl.DataFrame:
        if label and name not in table.columns:
            raise _no_label(path, label, table.columns)
        # These two names mean something in a flow table, and such columns would be labels too.
        others = {other: f"{other}#2" for other in {"label", "attack"} - {name}}
        table = table.rename(others, strict=False)
        return table.rename({name: "label"}).cast({"label": pl.String}) if label else table

    if is_parquet(path):
        tables = map(finish, read_parquet(path))
        return {"rows": write_table(out, path, tables), "skipped": {}}
    layout = layout_of(path, label, expected)
    text = [
        name,
        *map(plain, text),
        *(set(layout.names) - set(numbers) if numbers is not None else []),
    ]
    mark = DecimalMark(layout.separator, decimal, (usual_decimals or {}).get(layout.separator))
    return convert(out, path, layout, finish, text, mark)


def is_parquet(path: Path) -> bool:
    return path.suffix.lower() in (".parquet", ".pq")


def layout_of(path: Path, label: str | None, expected: list[str] | None = None) -> Layout:
    """Return the layout of a text table, which must have a header."""
    layout = find_layout(path, [plain(label)] if label else expected or _first_names(path))
    if not layout.has_header:
        if label:
            raise _no_label(path, label, [plain(cell)[:30] for cell in layout.first])
        names = f" with {some(expected, 4)}" if expected else ""
        raise NetrepError(f"{path} has no header{names}: add one, or give another file.")
    return layout


def _first_names(path: Path) -> list[str]:
    """Return the cells of the first line that is more than half full, which a title is not.

    If it has numbers, it is no header.
    """
    layout = find_layout(path)
    start = parse_text(path, next(blocks(path, layout)), layout, Counter()).drop(LINE)
    rows = (list(filter(None, row)) for row in start.head(HEAD_LINES).iter_rows())
    cells = list(map(plain, next((row for row in rows if 2 * len(row) > start.width), [])))
    return cells if not any(cell.replace("_", "").isdigit() for cell in cells) else []


def read_parquet(path: Path) -> Iterator[pl.DataFrame]:
    try:
        whole = pl.scan_parquet(path, glob=False)
        check_width(path, len(whole.collect_schema()))
        for table in whole.collect_batches():
            table.columns = plain_names(table.columns)
            yield table.with_columns(
                (cs.categorical() | cs.enum()).cast(pl.String),
                cs.boolean().cast(pl.String),
                cs.duration().dt.total_nanoseconds() / 1e9,
            )
    except (pl.exceptions.PolarsError, OSError):
        raise NetrepError(f"{path} is not a whole Parquet file: export it again.") from None


def _no_label(path: Path, label: str, columns: list[str]) -> NetrepError:
    return NetrepError(f"{path} has no column '{label}' (labels.name): {suggest(label, columns)}")
