"""What is unusual about a flow, beside the normal training flows. It never quotes a payload."""

from typing import Any

import numpy as np
import polars as pl

SHOWN = 2
NOTHING = "no single feature is unusual"


def unusual(flows: pl.DataFrame, profile: dict[str, Any]) -> list[str]:
    """The features that lie furthest outside their usual range, or have a rare value."""
    ranges, values = profile["ranges"], profile["values"]
    names = [*values, *ranges]
    excess = np.zeros((len(flows), len(names) + 1))
    for at, (name, usual) in enumerate(values.items()):
        excess[:, at] = ~flows[name].is_in(usual).fill_null(True).to_numpy()
    for at, (name, (low, high)) in enumerate(ranges.items(), len(values)):
        column = np.nan_to_num(
            flows[name].to_numpy().astype(float), nan=low, posinf=high, neginf=low
        )
        beyond = np.maximum(column - high, low - column).clip(0)
        excess[:, at] = np.log1p(beyond / (high - low or 1))
    furthest = np.argsort(-excess, 1, kind="stable")[:, :SHOWN]
    columns = {at: flows[names[at]].to_list() for at in np.unique(furthest) if at < len(names)}

    def told(row: int, at: int) -> str:
        name, value = names[at], columns[at][row]
        if name in values:
            return f"{name} '{value[:40]}' is rare"
        low, high = map(_number, ranges[name])
        return f"{name} {_number(value)} (usually {low if low == high else f'{low} to {high}'})"

    return [
        "; ".join(told(row, at) for at in ats if excess[row, at]) or NOTHING
        for row, ats in enumerate(furthest.tolist())
    ]


def _number(value: float) -> str:
    return f"{value:.0f}" if abs(value) >= 1000 else f"{value:.3g}"
