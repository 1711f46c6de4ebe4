"""Our scores beside published ones."""

import polars as pl

from netrep.store.settings import Params

NAMES = ("dataset", "test_set", "representation", "classifier")
SCHEMA = dict.fromkeys([*NAMES, "protocol", "metric"], pl.String) | {
    "published": pl.Float64,
    "ours": pl.Float64,
    "spread": pl.Float64,
    "runs": pl.Int64,
}


def beside_published(table: pl.DataFrame, figures: list[Params]) -> pl.DataFrame:
    """Put our scores beside the published ones.

    `spread` is the standard deviation over seeds and folds, and what was not run has no `ours`.
    """
    rows = []
    for figure in figures:
        names = {key: figure.get(key) for key in NAMES}
        chosen = table.filter(
            pl.col("dataset").str.starts_with(figure.get("dataset", "")),
            **{key: figure[key] for key in NAMES[1:] if key in figure},
        )
        contests = chosen.group_by("dataset", "protocol", maintain_order=True)
        for (dataset, protocol), ours in list(contests) or [((names["dataset"], None), chosen)]:
            for metric, published in figure["scores"].items():
                mean = pl.col(metric).cast(pl.Float64).mean()
                runs = ours.group_by("seed", "fold", maintain_order=True).agg(mean)[metric]
                mine = {"ours": runs.mean(), "spread": runs.std(), "runs": runs.count()}
                about = {"dataset": dataset, "protocol": protocol, "metric": metric}
                rows.append(names | about | {"published": published} | mine)
    return pl.DataFrame(rows, SCHEMA)
