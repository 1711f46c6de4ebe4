"""One model's key plots, for its MLflow run."""

from functools import cache

from matplotlib.figure import Figure

from netrep.evaluation.metrics import Result
from netrep.report import scores, style


def plots(result: Result) -> bytes:
    with style.styled():
        figure = _figure(bool(result.curves))
        for ax in figure.axes:
            for drawn in *ax.lines, *ax.collections, *ax.texts:
                drawn.remove()
        for which, curve in enumerate(result.curves or ()):
            scores.draw_curve(figure.axes[which], curve, which)
        is_small = len(result.classes) <= 8
        names = result.classes if len(result.classes) <= 16 else []
        scores.draw_confusion(figure.axes[-1], result.confusion, names, is_small)
        return style.as_svg(figure)


@cache
def _figure(has_curves: bool) -> Figure:
    """Return the figure that all models share, since making axes takes longer than drawing
    on them.
    """
    figure = Figure((12, 4))
    for which, (x, y) in enumerate(scores.AXES if has_curves else []):
        figure.add_axes((0.05 + 0.28 * which, 0.15, 0.22, 0.75), xlabel=x, ylabel=y)
    figure.add_axes((0.72, 0.3, 0.27, 0.6))
    return figure
