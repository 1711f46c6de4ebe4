"""What sets a flow apart from the normal training flows. It never quotes a payload or free text."""

import numpy as np
import polars as pl

from netrep.io.digests import are_words, places
from netrep.scoring.description import Profile

SHOWN = 2
NOTHING = "no single feature is unusual"
HINT = 1e-9  # puts what is merely more common in attacks after all that is unusual


def unusual(flows: pl.DataFrame, profile: Profile) -> list[str]:
    """Name, for each flow, the features that lie furthest outside their usual range or have a rare
    value. Where none does, name those whose value is most typical of attacks.
    """
    ranges, values = profile.ranges, profile.values
    names = [*values, *ranges]
    excess, odds = np.zeros((2, len(flows), len(names) + 1))
    for at, (name, usual) in enumerate(values.items()):
        excess[:, at] = (places(flows[name], usual) < 0) & flows[name].is_not_null().to_numpy()
    for at, (name, (low, high)) in enumerate(ranges.items(), len(values)):
        column = flows[name].to_numpy().astype(float)
        known = np.isfinite(column)
        beyond = np.maximum(column[known] - high, low - column[known]).clip(0)
        excess[known, at] = np.log1p(beyond / (high - low or 1))
        if name in profile.odds:
            edges, ratios = profile.odds[name]
            odds[known, at] = np.take(ratios, np.searchsorted(edges, column[known], "right"))
    weights = np.where(excess > 0, excess, HINT * odds * (odds >= 2))
    furthest = np.argsort(-weights, 1, kind="stable")[:, :SHOWN]
    columns = {at: flows[names[at]].to_list() for at in np.unique(furthest) if at < len(names)}

    def told(row: int, at: int) -> str:
        name, value = names[at], columns[at][row]
        if name in values:
            is_quotable = name in profile.quotable and are_words([value])
            return f"{name} '{value}' is rare" if is_quotable else f"{name} has a rare value"
        if not excess[row, at]:
            return f"{name} {_number(value)} ({odds[row, at]:.0f} times as common in attacks)"
        low, high = map(_number, ranges[name])
        return f"{name} {_number(value)} (usually {low if low == high else f'{low} to {high}'})"

    return [
        "; ".join(told(row, at) for at in ats if weights[row, at]) or NOTHING
        for row, ats in enumerate(furthest.tolist())
    ]


def _number(value: float) -> str:
    return f"{value:.0f}" if abs(value) >= 1000 else f"{value:.3g}"
