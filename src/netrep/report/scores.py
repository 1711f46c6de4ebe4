"""Figures of scores."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import polars as pl
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from netrep.evaluation.metrics import Result
from netrep.evaluation.scored import GRID
from netrep.report import style
from netrep.report.style import WIDTH

OTHER = {"representation": "classifier", "classifier": "representation"}
AXES = [("false-positive rate", "recall"), ("recall", "precision")]


def grid_of(table: pl.DataFrame, names: dict[str, list[str]], metric: str) -> np.ndarray:
    """Return a metric's means over seeds and folds, with a row for each classifier."""
    values = np.full((len(names["classifier"]), len(names["representation"])), np.nan)
    means = table.group_by("classifier", "representation").agg(pl.col(metric).mean()).drop_nulls()
    for classifier, representation, mean in means.iter_rows():
        row, column = (
            names["classifier"].index(classifier),
            names["representation"].index(representation),
        )
        values[row, column] = mean
    return values


def heat_maps(grids: dict[str, np.ndarray], names: dict[str, list[str]]) -> Figure:
    rows, columns = names["classifier"], names["representation"]
    left, below = style.room(rows), 0.2 + 0.6 * style.room(columns)
    width = min(0.9, max(0.5, (WIDTH - left - 0.6) / 2 / len(columns))) * len(columns)
    size = max(WIDTH, left + 2 * max(width, 1.8) + 0.6), 0.27 * len(rows) + below + 0.35
    figure = Figure(size)
    finite = np.concatenate([grid[np.isfinite(grid)] for grid in grids.values()])
    low, high = (finite.min() - 1e-9, finite.max()) if len(finite) else (0, 1)
    for at, (title, grid) in enumerate(grids.items()):
        box = left + at * (max(width, 1.8) + 0.3), below, width, 0.27 * len(rows)
        ax = figure.add_axes(tuple(np.divide(box, size * 2)))
        ax.set_title(title, loc="left")
        labels = [[f"{value:.3f}" if np.isfinite(value) else "-" for value in row] for row in grid]
        _cells(ax, (grid - low) / (high - low), labels, columns, rows if at == 0 else [])
    return figure


def confusion(result: Result) -> Figure:
    count, names = len(result.classes), result.classes
    if count > 40:  # the largest are enough to read
        kept = np.sort(np.argsort(-result.confusion.sum(1))[:40])
        counts, names, count = result.confusion[np.ix_(kept, kept)], [names[at] for at in kept], 40
    else:
        counts = result.confusion
    cell = max(0.3, 0.12 + 0.075 * len(f"{counts.max():,}"), 1.6 / count)
    left, below = style.room(names) + 0.3, 0.5 + 0.6 * style.room(names)
    size = max(left + cell * count + 0.2, 4.5), below + min(cell, 0.32) * count + 0.35
    figure = Figure(size)
    box = left, below, cell * count, min(cell, 0.32) * count
    ax = figure.add_axes(tuple(np.divide(box, size * 2)))
    draw_confusion(ax, counts, names)
    ax.set_title(" + ".join(style.short([result.row[kind] for kind in OTHER])), loc="left")
    return figure


def draw_confusion(ax: Any, counts: np.ndarray, names: list[str], numbers: bool = True) -> None:
    shares = counts / np.maximum(counts.sum(1, keepdims=True), 1)
    labels = [[f"{count:,}" if count and numbers else "" for count in row] for row in counts]
    _cells(ax, shares, labels, names, names)
    ax.set(xlabel="predicted", ylabel="true")


def curves(results: Sequence[Result], names: dict[str, list[str]], by: str, which: int) -> Figure:
    """Plot a panel for each representation or classifier, as `by` says, with a line for each of the
    other kind. `which` is 0 for ROC curves and 1 for PR curves.
    """
    series = names[OTHER[by]]
    figure, axes = style.panels(names[by], series, AXES[which], 3 if len(series) > 6 else 4)
    found: dict[tuple[str, str], list[np.ndarray]] = {}
    for result in results:
        if result.curves:
            key = result.row[by], result.row[OTHER[by]]
            found.setdefault(key, []).append(result.curves[which])
    for (panel, name), runs in found.items():
        draw_curve(axes[names[by].index(panel)], np.mean(runs, 0), which, series.index(name))
    handles = [Line2D([], [], **style.line(at)) for at in range(len(series))]
    style.add_legend(figure, handles, series)
    return figure


def draw_curve(ax: Any, values: np.ndarray, which: int, series: int = 0) -> None:
    points = (GRID, values) if which else (np.r_[0, GRID], np.r_[0, values])
    if not ax.lines:
        ax.set(xlim=(-0.02, 1.02), ylim=(-0.02, 1.02), xticks=[0, 0.5, 1], yticks=[0, 0.5, 1])
    ax.plot(*points, **style.line(series))


def dots(grids: dict[str, np.ndarray], names: dict[str, list[str]], log: bool = False) -> Figure:
    """Plot a panel for each metric, a row for each classifier, and a mark for
    each representation.
    """
    rows, series = names["classifier"], names["representation"]
    below = 0.6 + 0.2 * -(-len(series) // 4)
    left, height = style.room(rows), 0.3 * len(rows) + below + 0.35
    figure = Figure((WIDTH, height))
    margins = {
        "left": left / WIDTH,
        "right": 0.98,
        "bottom": below / height,
        "top": 1 - 0.3 / height,
    }
    axes = figure.subplots(1, len(grids), squeeze=False, gridspec_kw=margins | {"wspace": 0.12})[0]
    offsets = 0.6 * ((np.arange(len(series)) + 0.5) / len(series) - 0.5)
    for ax, (title, grid) in zip(axes, grids.items(), strict=True):
        values = np.log10(np.maximum(grid, 1e-4)) if log else grid
        marks = [
            ax.plot(column, np.arange(len(rows)) + offset, markersize=4, **style.marker(at))[0]
            for at, (column, offset) in enumerate(zip(values.T, offsets, strict=True))
        ]
        for stripe in range(0, len(rows), 2):
            ax.axhspan(stripe - 0.5, stripe + 0.5, color="#f1f1f1", zorder=0)
        ax.set(title=title, ylim=(len(rows) - 0.5, -0.5), yticks=[])
        ax.locator_params(axis="x", nbins=4)
        if log:  # by hand, since a log axis writes its powers as formulas
            powers = np.arange(np.floor(np.nanmin(values)), np.ceil(np.nanmax(values)) + 1)
            ax.set_xticks(powers, [f"{10**power:g}" for power in powers])
    axes[0].set_yticks(range(len(rows)), style.short(rows))
    style.add_legend(figure, marks, series)
    return figure


def critical_difference(ranks: pl.DataFrame) -> Figure:
    """Plot the methods' mean ranks. Those that a bar joins do not differ significantly."""
    names, means = ranks["name"].to_list(), ranks["mean_rank"].to_numpy()
    gap, half = ranks[0, "critical_difference"], -(-len(names) // 2)
    reach = np.searchsorted(means, means + gap, "right") - 1
    bars = [(a, b) for a, b in enumerate(reach) if b > a and (a == 0 or b > reach[a - 1])]
    top = 0.6 + 0.5 * len(bars)
    height, side = 1.1 + 0.25 * (top + half), (style.room(names) + 0.6) / WIDTH
    figure = Figure((WIDTH, height))
    ax = figure.add_axes((side, 0.02, 1 - 2 * side, 1 - 0.75 / height))
    ax.set(xlim=(1, len(names)), ylim=(top + half, 0), yticks=[], xticks=range(1, len(names) + 1))
    ax.xaxis.tick_top()
    ax.spines[:].set_visible(False)
    ax.spines["top"].set_visible(True)
    ax.set_title(
        f"mean rank (1 is best); critical difference {gap:.1f}", y=1 + 0.3 / (height - 0.75)
    )
    for at, (name, mean) in enumerate(zip(style.short(names), means, strict=True)):
        is_left = at < half
        level, edge = top + (at if is_left else len(names) - 1 - at), 1 if is_left else len(names)
        ax.plot([mean, mean, edge], [0, level, level], color="#555", linewidth=0.8, clip_on=False)
        ax.annotate(
            f"{name} ({mean:.1f})",
            (edge, level),
            (-4 if is_left else 4, 0),
            textcoords="offset points",
            ha="right" if is_left else "left",
            va="center",
        )
    for level, (first, last) in enumerate(bars):
        ax.plot(means[[first, last]], [0.5 + 0.5 * level] * 2, color=style.COLOURS[0], linewidth=4)
    return figure


def _cells(
    ax: Any, shades: np.ndarray, labels: list[list[str]], columns: list[str], rows: list[str]
) -> None:
    """Draw a heat map from light to dark in one hue, so that it reads in grey too."""
    ax.pcolormesh(shades, cmap="Blues", vmin=0, vmax=1, edgecolors="white", linewidth=0.5)
    for (row, column), shade in np.ndenumerate(shades):
        if labels[row][column]:
            colour = "white" if shade > 0.6 else "black"
            place = column + 0.5, row + 0.5
            ax.text(*place, labels[row][column], ha="center", va="center", color=colour, size=8)
    slant = {"rotation": 35, "ha": "right", "rotation_mode": "anchor"}
    ax.set_xticks(np.arange(len(columns)) + 0.5, style.short(columns), **slant)
    ax.set_yticks(np.arange(len(rows)) + 0.5, style.short(rows))
    ax.set(xlim=(0, shades.shape[1]), ylim=(len(shades), 0))
    ax.tick_params(length=0)
    ax.spines[:].set_visible(False)
