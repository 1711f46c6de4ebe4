"""One model's key plots, for its MLflow run."""

from matplotlib.figure import Figure

from netrep.evaluation.metrics import Result
from netrep.report import scores, style


def plots(result: Result) -> bytes:
    with style.styled():
        figure = Figure((12, 4))
        if result.curves:
            for which, (x, y) in enumerate(scores.AXES):
                ax = figure.add_axes((0.05 + 0.28 * which, 0.15, 0.22, 0.75), xlabel=x, ylabel=y)
                scores.draw_curve(ax, result.curves[which], which)
        is_small = len(result.classes) <= 8
        names = result.classes if len(result.classes) <= 16 else []
        scores.draw_confusion(
            figure.add_axes((0.72, 0.3, 0.27, 0.6)), result.confusion, names, is_small
        )
        return style.as_svg(figure)
