"""What normal training flows look like, and attacks, so that an alarm can give a reason."""

from typing import Any

import numpy as np
import polars as pl

from netrep.datasets.columns import simple

RARE = 0.001  # of the flows, at either end of a number's range or in a category
ROWS, BINS = 200_000, 16


def profile(flows: pl.DataFrame, is_normal: pl.Series) -> dict[str, dict[str, Any]]:
    """Each number's usual range and each category's usual values, among normal flows. For each bin
    of a number, also how many times as common it is among attacks.
    """
    found: dict[str, dict[str, Any]] = {"ranges": {}, "values": {}, "odds": {}}
    step = len(flows) // ROWS + 1
    flows, is_normal = flows.select(simple(flows.schema)).gather_every(step), is_normal[::step]
    for column in flows if is_normal.any() else []:
        normal = column.filter(is_normal)
        if column.dtype == pl.String:
            counts = normal.drop_nulls().rename("value").value_counts(normalize=True)
            usual = counts.filter(pl.col("proportion") >= RARE)
            if usual["proportion"].sum() > 0.9:  # or else a rare value is nothing unusual
                found["values"][column.name] = sorted(usual["value"])
        elif len(finite := normal.filter(normal.is_finite())):
            found["ranges"][column.name] = [finite.quantile(RARE), finite.quantile(1 - RARE)]
            if not is_normal.all():
                found["odds"][column.name] = _odds(column.to_numpy(), is_normal.to_numpy())
    return found


def _odds(values: np.ndarray, is_normal: np.ndarray) -> list[list[float]]:
    shares = np.linspace(0, 1, BINS, endpoint=False)
    edges = np.unique(np.quantile(values[np.isfinite(values)], shares, method="lower"))
    bins = np.searchsorted(edges, values, "right")
    normal, attacks = (
        np.bincount(bins[rows], minlength=len(edges) + 1) for rows in (is_normal, ~is_normal)
    )
    return [edges.tolist(), (attacks / attacks.sum() * normal.sum() / (normal + 1)).tolist()]
