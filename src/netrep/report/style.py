"""How figures look. No series differs from another by colour alone."""

import io
import warnings
from collections.abc import Sequence
from typing import Any

import matplotlib
from matplotlib.figure import Figure

# Okabe and Ito's colours, which colour-blind readers can tell apart; without their faint yellow.
COLOURS = ["#0072B2", "#E69F00", "#009E73", "#CC79A7", "#56B4E9", "#D55E00", "#000000"]
DASHES = ["-", "--", ":", "-.", (0, (5, 1, 1, 1, 1, 1))]
MARKERS = "os^DvPX*"
WIDTH = 10  # inches
LONGEST_NAME = 26

STYLE: Any = {
    "svg.fonttype": "none",
    "svg.hashsalt": "netrep",  # the same figure gives the same file
    "text.parse_math": False,  # a $ in a name is a dollar
    "font.size": 9,
    "font.sans-serif": ["DejaVu Sans", "Verdana"],
    "axes.titlesize": 9,
    "axes.titley": 1.0,  # saves measuring the axis for each title
    "axes.spines.top": False,
    "axes.spines.right": False,
    "legend.frameon": False,
}


def styled() -> Any:
    return matplotlib.rc_context(STYLE)


def line(at: int) -> dict[str, Any]:
    return {"color": COLOURS[at % 7], "linestyle": DASHES[at % 5], "linewidth": 1.4}


def marker(at: int) -> dict[str, Any]:
    return {"color": COLOURS[at % 7], "marker": MARKERS[at % 8], "linestyle": ""}


def short(names: Sequence[str]) -> list[str]:
    return [n if len(n) <= LONGEST_NAME else f"{n[:14]}…{n[-11:]}" for n in names]


def room(names: Sequence[str]) -> float:
    """Return the inches that the longest of these names needs."""
    return 0.3 + 0.078 * max(map(len, short(names)))


def panels(
    titles: Sequence[str], legend: Sequence[str], labels: tuple[str, str], columns: int = 4
) -> tuple[Figure, list[Any]]:
    """Make small plots in rows, with room for a legend below.

    Their places are calculated, since measuring text is slow.
    """
    columns = min(columns, len(titles))
    rows = -(-len(titles) // columns)
    below = 0.8 + 0.2 * -(-len(legend) // _across(legend))
    side = min(WIDTH / columns, 4)
    height = rows * min(0.9 * side, 3) + below
    figure = Figure((WIDTH, height))
    margins = {"left": 0.07, "right": 0.07 + 0.91 * columns * side / WIDTH}
    margins |= {"bottom": below / height, "top": 1 - 0.3 / height}
    grid = figure.add_gridspec(rows, columns, wspace=0.28, hspace=0.4, **margins)
    axes = [figure.add_subplot(grid[at]) for at in range(len(titles))]
    for at, (ax, title) in enumerate(zip(axes, short(titles), strict=True)):
        ax.set_title(title)
        if at + columns >= len(axes):
            ax.set_xlabel(labels[0])
        if at % columns == 0:
            ax.set_ylabel(labels[1])
    return figure, axes


def add_legend(figure: Figure, handles: Sequence[Any], names: Sequence[str]) -> None:
    options = {"ncols": _across(names), "handlelength": 3, "bbox_to_anchor": (0.05, 0)}
    figure.legend(handles, short(names), loc="lower left", **options)


def as_svg(figure: Figure) -> bytes:
    buffer = io.BytesIO()
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph")  # the reader's fonts draw the text
        figure.savefig(buffer, format="svg", metadata=dict.fromkeys(["Date", "Creator"]))
    return buffer.getvalue()


def _across(names: Sequence[str]) -> int:
    return max(1, int(0.92 * WIDTH / (0.5 + room([*names, ""]))))
