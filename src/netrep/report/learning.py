"""Figures of what was learned: maps of the representations, training curves and searches."""

from typing import Any

import numpy as np
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from netrep.evaluation.truth import truth_of
from netrep.report import style
from netrep.splitting.sampling import sample
from netrep.store import parts
from netrep.store.records import SearchRecord

POINTS = 600
MOST_CLASSES = 24


def maps(representations: dict[str, str], split: str) -> Figure:
    """Plot the first two principal components of some validation rows, with each column replaced by
    its ranks.
    """
    labels = truth_of("validation", split).labels["label"]
    largest = labels.value_counts().sort("count", "label", descending=True)["label"][:MOST_CLASSES]
    y = labels.replace_strict(largest, range(len(largest)), default=len(largest)).to_numpy()
    names = largest.to_list() + ["(the others)"] * int(y.max() == len(largest))
    rows = sample(y, POINTS, np.random.default_rng(0))
    figure, axes = style.panels(list(representations), names, ("component 1", "component 2"), 3)
    for ax, folder in zip(axes, representations.values(), strict=True):
        points = _components(parts.matrix(folder, "validation")[rows])
        for at in range(len(names)):
            ax.plot(*points[y[rows] == at].T, markersize=3, alpha=0.7, mew=0, **style.marker(at))
        ax.set(xticks=[], yticks=[])
    style.add_legend(
        figure, [Line2D([], [], **style.marker(at)) for at in range(len(names))], names
    )
    return figure


def training(histories: dict[str, list[dict[str, float]]]) -> Figure:
    series = ["training (its own loss)", "validation"]
    figure, axes = style.panels(list(histories), series, ("epoch", "loss"))
    for ax, history in zip(axes, histories.values(), strict=True):
        lines = [
            ax.plot(
                range(1, len(history) + 1), [e[key] for e in history], marker=".", **style.line(at)
            )
            for at, key in enumerate(["train_loss", "validation_loss"])
        ]
        _few_ticks(ax)
    style.add_legend(figure, [line for (line,) in lines], series)
    return figure


def searches(records: dict[str, SearchRecord]) -> Figure:
    looks: dict[str, dict[str, Any]] = {
        "other trials": {"color": "#999", "linewidth": 0.7},
        "default settings": style.line(1),
        "winner": style.line(0) | {"linewidth": 2},
    }
    figure, axes = style.panels(list(records), list(looks), ("epoch", "validation loss"), 3)
    for ax, record in zip(axes, records.values(), strict=True):
        roles = {"default": "default settings", record.winner: "winner"}
        for trial in sorted(record.trials, key=lambda trial: trial["name"] in roles):
            losses = [epoch["validation_loss"] for epoch in trial["history"]]
            look = looks[roles.get(trial["name"], "other trials")]
            ax.plot(
                range(1, len(losses) + 1), losses, marker=".", markevery=[-1] * bool(losses), **look
            )
        firsts = [t["history"][0]["validation_loss"] for t in record.trials if t["history"]]
        ax.set_ylim(0, min(1.05 * max(firsts), 2 * np.median(firsts)) or 1)  # some run away
        _few_ticks(ax)
    style.add_legend(figure, [Line2D([], [], **look) for look in looks.values()], list(looks))
    return figure


def _few_ticks(ax: Any) -> None:
    ax.locator_params(axis="x", nbins=4, integer=True, min_n_ticks=1)
    ax.locator_params(axis="y", nbins=4)


def _components(matrix: np.ndarray) -> np.ndarray:
    ranks = np.column_stack(
        [
            (np.searchsorted(s, c) + np.searchsorted(s, c, "right"))
            for c, s in zip(matrix.T, np.sort(matrix.T), strict=True)
        ]
    )
    left, sizes, _ = np.linalg.svd(ranks - ranks.mean(0), full_matrices=False)
    return np.pad(left * sizes, ((0, 0), (0, 2)))[:, :2]
