"""Streams any text table into a flow table. A reader adds only what its format means."""

from collections import Counter
from collections.abc import Callable, Collection, Iterable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

import polars as pl

from netrep.datasets.columns import role
from netrep.datasets.numbers import DecimalMark, with_numbers
from netrep.io.delimited import LINE, Layout, blocks, no_rows, parse, parse_text
from netrep.io.names import plain_categories
from netrep.io.parquet import Writer
from netrep.io.threads import ahead
from netrep.progress import Progress
from netrep.store.facts import TableFacts

Finish = Callable[[pl.DataFrame], pl.DataFrame]


class _TurnedOutText(Exception):
    """Raised when text appears in columns that had been blank so far, or in ids that had been
    numbers.
    """


def convert(
    out: Path,
    path: Path,
    layout: Layout,
    finish: Finish,
    text: Collection[str] = (),
    mark: DecimalMark | None = None,
) -> TableFacts:
    """Convert delimited text to a flow table.

    `finish` gives each block its `label`, and the columns in `text` are never numbers.
    """
    mark = mark or DecimalMark(layout.separator)
    while True:
        skipped = +Counter({"line above the table": layout.titles})
        try:
            typed = _typed_blocks(path, layout, set(text), mark, skipped)
            tables = map(finish, ahead(typed))
            facts = TableFacts(rows=write_table(out, path, tables), skipped=skipped)
            if mark.usual:
                facts["decimals"] = {layout.separator: mark.usual}
            return facts
        except _TurnedOutText as columns:
            text = [*text, *columns.args]


def write_table(out: Path, path: Path, tables: Iterable[pl.DataFrame]) -> int:
    """Write the parts as one flow table, with categories in lower case, and count its rows.

    A row without a label is normal.
    """
    progress = Progress()
    with Writer(out / "flows.parquet") as writer:
        for table in tables:
            categories = pl.col(pl.String).exclude("label", "attack")
            if "label" not in table.columns:
                table = table.with_columns(label=pl.lit("normal"))
            writer.add(
                table.drop(LINE, strict=False)
                .with_columns(plain_categories(categories))
                .with_columns(file=pl.lit(str(path)))
            )
            progress(f"{writer.rows:,} rows read")
    if not writer.rows:
        raise no_rows(path)
    return writer.rows


def _typed_blocks(
    path: Path, layout: Layout, text: set[str], mark: DecimalMark, skipped: Counter[str]
) -> Iterator[pl.DataFrame]:
    """Yield the file in typed blocks.

    The first block settles the types, and later ones are parsed straight to them if they fit.
    """
    schema: dict[str, Any] = {}
    numeric: set[str] = set()
    for block in ahead(blocks(path, layout)):
        table = None
        if set(schema.values()) - {pl.String} and mark.is_plain_dot:
            with suppress(pl.exceptions.PolarsError):
                table = parse(path, block, layout, schema, skipped)
        if table is None:
            cells = parse_text(path, block, layout, skipped)
            if cells.is_empty():
                continue
            table = with_numbers(path, cells, text, numeric, mark)
            # Times in seconds need all the digits; a model takes float32 anyway.
            numbers = [c.name for c in table if c.dtype == pl.Float64 and role(c) == "feature"]
            table = table.cast(dict.fromkeys(numbers, pl.Float32))
            found = dict(table.drop(LINE).schema)
            if turned := [name for name, dtype in schema.items() if found[name] != dtype]:
                raise _TurnedOutText(*turned)
            schema = found
            text |= {name for name, dtype in schema.items() if dtype == pl.String}
        numeric |= {c.name for c in table if c.dtype.is_float() and c.null_count() < len(c)}
        yield table
