"""Reads a user's own table, CSV or Parquet."""

from pathlib import Path
from typing import Any

import polars as pl
import polars.selectors as cs

from netrep.datasets.columns import role
from netrep.datasets.numbers import with_numbers
from netrep.delimited import LINE, find_layout, first_row, plain, plain_names, read_cells
from netrep.errors import NetrepError, suggest


def run(out: Path, file: str, label: str, text: list[str], decimal: str | None) -> dict[str, Any]:
    table = read_table(Path(file), label, text, decimal)
    table.write_parquet(out / "flows.parquet", compression="lz4")
    return {"rows": len(table)}


def read_table(path: Path, label: str, text: list[str], decimal: str | None) -> pl.DataFrame:
    """With plain column names, categories in lower case, and the label column as `label`."""
    name = plain(label)
    if path.suffix.lower() in (".parquet", ".pq"):
        table = _parquet(path)
        if name not in table.columns:
            raise _no_label(path, label, table.columns)
    else:
        layout = find_layout(path, [name])
        if not layout.names:
            raise _no_label(path, label, [plain(cell)[:30] for cell in first_row(path, layout)])
        cells = read_cells(path, layout)
        # An id or an address may mix numbers with other text, and that is no mistake.
        not_numbers = [
            column.name
            for column in cells.drop(LINE)
            if role(column) != "feature"
            and column.cast(pl.Float64, strict=False).count() < column.count()
        ]
        kept_as_text = {name, *map(plain, text), *not_numbers}
        table = with_numbers(path, cells, kept_as_text, decimal, layout.separator).drop(LINE)
    if name != "label" and "label" in table.columns:
        table = table.rename({"label": "label#2"})
    table = table.rename({name: "label"}).with_columns(pl.col("label").cast(pl.String))
    table = table.with_columns(
        cs.string().exclude("label").str.strip_chars().str.to_lowercase(),
        cs.boolean().cast(pl.Int8),
    )
    return table.with_columns(file=pl.lit(str(path)))


def _parquet(path: Path) -> pl.DataFrame:
    try:
        table = pl.read_parquet(path, glob=False)
    except (pl.exceptions.PolarsError, OSError):
        raise NetrepError(f"{path} is not a whole Parquet file: export it again.") from None
    if table.is_empty():
        raise NetrepError(f"{path} has no rows: export it again, or leave it out.")
    table.columns = plain_names(table.columns)
    return table.with_columns(
        (cs.categorical() | cs.enum()).cast(pl.String),
        cs.duration().dt.total_nanoseconds() / 1e9,
    )


def _no_label(path: Path, label: str, columns: list[str]) -> NetrepError:
    return NetrepError(f"{path} has no column '{label}' (labels.name): {suggest(label, columns)}")
