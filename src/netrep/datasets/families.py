"""Gives a published dataset's rows both their attack's name and its family."""

from pathlib import Path

import polars as pl

from netrep.datasets import classes
from netrep.errors import NetrepError
from netrep.io.delimited import LINE


def with_classes(
    table: pl.DataFrame, path: Path, name: pl.Expr, families: dict[str, str], label: str | None
) -> pl.DataFrame:
    """Adds `attack` and `label`. The latter is the family, unless `label` asks for 'attack'."""
    if label is None:
        return table.drop("attack", "label", strict=False)
    table = table.with_columns(attack=classes.keyed(table.select(name).to_series()))
    table = table.with_columns(label=pl.col("attack").replace_strict(families, default=None))
    for line, attack in table[[LINE, "attack"]].filter(table["label"].is_null()).iter_rows():
        raise NetrepError(
            f"{path}, line {line}: '{attack[:40]}' is none of this format's classes; "
            "if the file is cut, get it again, and if it is your own, use format: table."
        )
    return table.with_columns(label=label)


def by_name(families: dict[str, str], separator: str | None = None) -> dict[str, str]:
    """Return each attack's family, given each family's list of attacks."""
    return {name.strip(): key for key, names in families.items() for name in names.split(separator)}
