"""Reads a user's own table, CSV or Parquet."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import polars as pl
import polars.selectors as cs

from netrep.datasets.text import convert, write_table
from netrep.delimited import find_layout, plain, plain_names
from netrep.errors import NetrepError, suggest


def run(out: Path, file: str, label: str, text: list[str], decimal: str | None) -> dict[str, Any]:
    path, name = Path(file), plain(label)

    def finish(table: pl.DataFrame) -> pl.DataFrame:
        if name not in table.columns:
            raise _no_label(path, label, table.columns)
        # These two names mean something in a flow table, and such columns would be labels too.
        others = {other: f"{other}#2" for other in {"label", "attack"} - {name}}
        table = table.rename(others, strict=False).rename({name: "label"})
        return table.with_columns(pl.col("label").cast(pl.String))

    if path.suffix.lower() in (".parquet", ".pq"):
        return {"rows": write_table(out, path, map(finish, _parquet(path))), "skipped": {}}
    layout = find_layout(path, [name])
    if not layout.has_header:
        raise _no_label(path, label, [plain(cell)[:30] for cell in layout.first])
    return convert(out, path, layout, finish, [name, *map(plain, text)], decimal)


def _parquet(path: Path) -> Iterator[pl.DataFrame]:
    try:
        for table in pl.scan_parquet(path, glob=False).collect_batches():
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
