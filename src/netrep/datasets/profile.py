"""What normal training flows look like, so that an alarm can say what is unusual."""

from typing import Any

import polars as pl

from netrep.datasets.columns import simple

RARE = 0.001  # of the flows, at either end of a number's range or in a category


def profile(normal: pl.DataFrame) -> dict[str, dict[str, Any]]:
    """Each number's usual range, and each category's usual values."""
    found: dict[str, dict[str, Any]] = {"ranges": {}, "values": {}}
    for column in normal.select(simple(normal.schema)) if len(normal) else []:
        if column.dtype == pl.String:
            counts = column.drop_nulls().rename("value").value_counts(normalize=True)
            usual = counts.filter(pl.col("proportion") >= RARE)
            if usual["proportion"].sum() > 0.9:  # or else a rare value is nothing unusual
                found["values"][column.name] = sorted(usual["value"])
        elif len(finite := column.filter(column.is_finite())):
            found["ranges"][column.name] = [finite.quantile(RARE), finite.quantile(1 - RARE)]
    return found
