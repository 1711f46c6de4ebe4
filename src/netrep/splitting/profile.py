"""What the training flows look like, so that an alarm can give a reason, and so that scoring can
tell when new flows are quite unlike them.
"""

from typing import Any

import numpy as np
import polars as pl

from netrep.datasets.columns import simple
from netrep.io.digests import are_words, digests

RARE = 0.001  # of the flows, at either end of a number's range or in a category
ROWS, BINS = 200_000, 16


def profile(flows: pl.DataFrame, is_normal: pl.Series) -> dict[str, Any]:
    """Describe each feature. It holds no text value, but only digests.

    ranges, values   a number's usual range, and a category's usual values, among normal flows
    odds             how many times as common each bin of a number is among attacks
    quotable         the categories whose values are mere words, which a reason may quote
    columns          how often a feature is missing among all flows, and where most of it lies
    """
    found: dict[str, Any] = {"ranges": {}, "values": {}, "odds": {}, "quotable": [], "columns": {}}
    step = len(flows) // ROWS + 1
    flows, normal = flows.select(simple(flows.schema))[::step], is_normal.to_numpy()[::step]
    for column in flows:
        name = column.name
        if column.dtype == pl.String:
            found["columns"][name] = {"missing": column.null_count() / len(column)}
            if common := _common(column):
                found["columns"][name]["values"] = sorted(digests(name, common))
            if usual := _common(column.filter(normal)):
                found["values"][name] = sorted(digests(name, usual))
                if are_words(usual):
                    found["quotable"].append(name)
            continue
        values = column.to_numpy()
        is_known = np.isfinite(values)
        sizes = abs(values[is_known & (values != 0)])
        found["columns"][name] = {
            "missing": float(1 - is_known.mean()),
            "span": _range(sizes, 0.01) if len(sizes) else [0, 0],
        }
        if len(finite := values[is_known & normal]):
            found["ranges"][name] = _range(finite, RARE)
            if not normal.all():
                found["odds"][name] = _odds(values, normal)
    return found


def _range(values: np.ndarray, tail: float) -> list[float]:
    return np.quantile(values, [tail, 1 - tail], method="nearest").tolist()


def _common(column: pl.Series) -> list[str]:
    """Return the values that are not rare; or none, if a rare value is nothing unusual."""
    counts = column.drop_nulls().rename("value").value_counts()
    common = counts.filter(pl.col("count") >= max(2, RARE * column.count()))
    return common["value"].to_list() if common["count"].sum() > 0.9 * column.count() else []


def _odds(values: np.ndarray, is_normal: np.ndarray) -> list[list[float]]:
    shares = np.linspace(0, 1, BINS, endpoint=False)
    edges = np.unique(np.quantile(values[np.isfinite(values)], shares, method="lower"))
    bins = np.searchsorted(edges, values, "right")
    normal, attacks = (
        np.bincount(bins[rows], minlength=len(edges) + 1) for rows in (is_normal, ~is_normal)
    )
    return [edges.tolist(), (attacks / attacks.sum() * normal.sum() / (normal + 1)).tolist()]
