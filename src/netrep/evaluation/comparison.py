"""Which method wins, and how methods rank across datasets."""

import numpy as np
import polars as pl

from netrep.store.metric_names import ALARM, NEW, QUALITY

CONTEST = ["dataset", "protocol"]
METHODS = ["representation", "classifier"]
ENTRANT = [*METHODS, "seed"]


def ranked(table: pl.DataFrame) -> pl.DataFrame:
    """Rank the methods by their mean validation score, or the luckiest seed or fold would win.

    Each method's final model comes before its others, and `strict` comes before `paper`.
    """
    score = pl.col("validation_score").filter(~pl.col("is_final"))
    methods = (
        table.unique([*CONTEST, *ENTRANT, "fold"], keep="first", maintain_order=True)
        .group_by(*CONTEST, *METHODS, "fold", maintain_order=True)
        .agg(score.mean())
        .group_by(CONTEST + METHODS, maintain_order=True)
        .agg(mean_validation_score=pl.col("validation_score").mean().round(12), folds=pl.len())
    )
    # One that lacks a fold may have missed the hardest.
    whole = pl.when(pl.col("folds") == pl.col("folds").max().over(CONTEST))
    rank = whole.then("mean_validation_score").rank("min", descending=True).over(CONTEST)
    methods = methods.with_columns(rank=rank).with_row_index("place")
    order = ["dataset", pl.col("protocol") == "paper", "rank", "place", ~pl.col("is_final")]
    joined = table.join(methods, CONTEST + METHODS, maintain_order="left")
    return joined.sort(order, nulls_last=True, maintain_order=True)


def reported(table: pl.DataFrame) -> pl.DataFrame:
    """Return the rows whose test scores stand for their method.

    Under `hold_out` those are the final models', shown with their folds' validation score. Where
    the folds' test sets are pooled, they are the folds'. Otherwise they are all rows.
    """
    is_final = pl.col("is_final")
    takes_final = is_final.any() & (pl.col("test_set") != "pooled").all()
    of_folds = pl.col("validation_score").filter(~is_final).mean().over(*CONTEST, *ENTRANT)
    score = pl.when(is_final).then(of_folds).otherwise("validation_score")
    return table.with_columns(validation_score=score).filter(is_final == takes_final.over(CONTEST))


def summary(table: pl.DataFrame) -> pl.DataFrame:
    """Return each method's means and standard deviations over its seeds and folds."""
    names = ["validation_score", *QUALITY, *ALARM, "fit_seconds", "predict_seconds", *NEW]
    return table.group_by(*CONTEST, *METHODS, "test_set", maintain_order=True).agg(
        pl.len().alias("runs"),
        *(
            e
            for name in names
            for e in (pl.col(name).mean(), pl.col(name).std().alias(f"{name}_sd"))
        ),
        pl.col("rank", "mean_validation_score", "task", "synthetic", "n_train").first(),
        pl.col("is_final").first(),
        seeds=pl.col("seed").n_unique(),
        folds=pl.col("fold").n_unique(),
    )


def main_tests(table: pl.DataFrame) -> pl.DataFrame:
    """Return the rows of each dataset's pooled test set, or else of its first one."""
    is_pooled = pl.col("test_set") == "pooled"
    is_first = pl.col("test_set") == pl.col("test_set").first()
    return table.filter(pl.when(is_pooled.any()).then(is_pooled).otherwise(is_first).over(CONTEST))


def mean_ranks(table: pl.DataFrame, kind: str, metric: str) -> pl.DataFrame | None:
    """Return each representation's or classifier's mean rank over the datasets, by its mean test
    score.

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
