"""Which model wins, whether its lead is real, and how methods rank across datasets."""

from collections import defaultdict
from typing import Any

import numpy as np
import polars as pl

from netrep.evaluation.metrics import Result
from netrep.records import ALARM, QUALITY

CONTEST = ["dataset", "protocol"]
METHODS = ["representation", "classifier"]
ENTRANT = [*METHODS, "seed"]


def ranked(table: pl.DataFrame) -> pl.DataFrame:
    """By the mean over the folds, or the luckiest fold would win. `strict` comes before `paper`."""
    entrants = (
        table.unique([*CONTEST, *ENTRANT, "fold"], keep="first", maintain_order=True)
        .group_by(CONTEST + ENTRANT, maintain_order=True)
        .agg(mean_validation_score=pl.col("validation_score").mean().round(12), folds=pl.len())
    )
    # One that lacks a fold may have missed the hardest.
    whole = pl.when(pl.col("folds") == pl.col("folds").max().over(CONTEST))
    rank = whole.then("mean_validation_score").rank("min", descending=True).over(CONTEST)
    entrants = entrants.with_columns(rank=rank).with_row_index("place")
    order = ["dataset", pl.col("protocol") == "paper", "rank", "place"]
    joined = table.join(entrants, CONTEST + ENTRANT, maintain_order="left")
    return joined.sort(order, nulls_last=True, maintain_order=True)


def summary(table: pl.DataFrame) -> pl.DataFrame:
    """Means and standard deviations over seeds and folds."""
    names = ["validation_score", *QUALITY, *ALARM, "fit_seconds", "predict_seconds"]
    return table.group_by(*CONTEST, *METHODS, "test_set", maintain_order=True).agg(
        pl.len().alias("runs"),
        *(
            e
            for name in names
            for e in (pl.col(name).mean(), pl.col(name).std().alias(f"{name}_sd"))
        ),
    )


def leads(table: pl.DataFrame, results: list[Result]) -> pl.DataFrame:
    """The winner's lead over each other model on each test set, on the same resamples."""
    folds = defaultdict(list)
    keys = [*CONTEST, "test_set", *ENTRANT]
    for result in results:
        folds[tuple(result.row[key] for key in keys)].append(result)

    def mean(key: tuple[Any, ...]) -> np.ndarray:
        return np.mean(np.broadcast_arrays(*(fold.resampled for fold in folds[key])), 0)

    rows = []
    entrants = table.drop_nulls("rank").select(keys).unique(maintain_order=True)
    for _, contest in entrants.group_by(*CONTEST, "test_set", maintain_order=True):
        winner, *others = contest.rows()
        if winner[2] == "test" and (*winner[:2], "pooled", *winner[3:]) in folds:
            continue  # each fold has other rows, so only the pooled ones pair up
        for other in others:
            lead = mean(winner) - mean(other)
            if np.isfinite(lead[0]):
                low, high = folds[winner][0].bootstrap.interval(lead)
                is_real = None if low is None or high is None else low > 0
                rows.append((*other, float(lead[0]), low, high, is_real))
    numbers = dict.fromkeys(["lead", "low", "high"], pl.Float64)
    schema = dict(entrants.schema) | numbers | {"is_real": pl.Boolean}
    return pl.DataFrame(rows, schema, orient="row")


def main_tests(table: pl.DataFrame) -> pl.DataFrame:
    """The rows of each dataset's first test set, or its pooled one."""
    is_pooled = pl.col("test_set") == "pooled"
    is_first = pl.col("test_set") == pl.col("test_set").first()
    return table.filter(pl.when(is_pooled.any()).then(is_pooled).otherwise(is_first).over(CONTEST))


def mean_ranks(table: pl.DataFrame, kind: str, metric: str) -> pl.DataFrame | None:
    """Each representation's or classifier's mean rank over the datasets, by its mean test score.

    With Friedman's p, and Nemenyi's critical difference at 5%.
    """
    scores = (
        main_tests(table.filter(pl.col("protocol") == pl.col("protocol").first()))
        .group_by("dataset", kind, maintain_order=True)
        .agg(pl.col(metric).mean())
        .drop_nulls()
    )
    scores = scores.filter(pl.len().over(kind) == pl.col("dataset").n_unique())
    datasets, methods = scores["dataset"].n_unique(), scores[kind].n_unique()
    if min(datasets, methods) < 2:
        return None
    from scipy.stats import chi2, studentized_range  # slow to load, and rarely needed

    ranks = (
        scores.with_columns(mean_rank=pl.col(metric).rank(descending=True).over("dataset"))
        .group_by(name=kind, maintain_order=True)
        .agg(pl.col("mean_rank").mean())
        .sort("mean_rank", maintain_order=True)
    )
    variance = methods * (methods + 1) / (12 * datasets)
    statistic = np.square(ranks["mean_rank"].to_numpy() - (methods + 1) / 2).sum() / variance
    return ranks.with_columns(
        kind=pl.lit(kind),
        datasets=datasets,
        friedman_p=float(chi2.sf(statistic, methods - 1)),
        critical_difference=float(studentized_range.ppf(0.95, methods, np.inf) * np.sqrt(variance)),
    )
