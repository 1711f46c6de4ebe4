"""Whether the winner's lead over each other method is more than luck.

Two kinds of luck count: that of the test set, which resampling shows, and that of training, which
the spread over seeds shows. The intervals hold for all of a study's comparisons together.
"""

from collections import defaultdict
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
import polars as pl
from scipy.special import stdtrit

from netrep.evaluation.bootstrap import RESAMPLES
from netrep.evaluation.comparison import CONTEST, METHODS, reported
from netrep.evaluation.metrics import Result

FALSE_VERDICTS = 0.05  # the share of studies of equal methods that may find any difference
KEYS = [*CONTEST, "test_set", *METHODS]


class Lead(NamedTuple):
    lead: float
    low: float | None
    high: float | None
    is_real: bool | None  # None where the evidence cannot tell


def judge(winner: np.ndarray, other: np.ndarray, groups: int, comparisons: int) -> Lead:
    """Compare two methods' scores on a test set of so many `groups`.

    Each array has a row for each seed. Its first column is the score on the test set, and the
    others are the scores on the same resamples of that.
    """
    differences = winner.mean(0) - other.mean(0)
    lead, drawn = float(differences[0]), differences[1:][np.isfinite(differences[1:])]
    if groups < 2 or 2 * len(drawn) < RESAMPLES:
        return Lead(lead, None, None, None)
    level = 1 - FALSE_VERDICTS / 2 / comparisons  # Bonferroni's correction
    of_test_set = stdtrit(groups - 1, level) * drawn.std() * np.sqrt(groups / (groups - 1))
    # Each margin keeps its own quantile (Banerjee, 1961). With so few seeds, one quantile for
    # both would be too small whenever the seeds happen to agree.
    margin = float(np.hypot(of_test_set, _margin_of_seeds(winner[:, 0], other[:, 0], level)))
    if lead > margin and len(winner) == 1:  # one seed shows nothing of the luck of training
        return Lead(lead, lead - margin, lead + margin, None)
    return Lead(lead, lead - margin, lead + margin, lead > margin)


def _margin_of_seeds(winner: np.ndarray, other: np.ndarray, level: float) -> float:
    """Return the half width of Welch's interval for the difference of the two means."""
    repeated = [scores for scores in (winner, other) if len(scores) > 1]
    variances = np.array([scores.var(ddof=1) / len(scores) for scores in repeated])
    if not variances.any():
        return 0.0
    freedom = variances.sum() ** 2 / (variances**2 / [len(s) - 1 for s in repeated]).sum()
    return float(stdtrit(freedom, level) * np.sqrt(variances.sum()))


def leads(table: pl.DataFrame, results: list[Result]) -> pl.DataFrame:
    """Return the winner's lead over each other method on each test set. `table` is ranked."""
    table = table.drop_nulls("rank")
    # A final model has seen every family, so only the folds may have scores on new attacks.
    pairs = list(_pairs(reported(table), results)) or list(
        _pairs(table.filter(~pl.col("is_final")), results)
    )
    rows = [
        (*key, *judge(winner, other, groups, len(pairs)), len(winner), len(pairs))
        for key, winner, other, groups in pairs
    ]
    schema: dict[str, Any] = dict.fromkeys(KEYS, pl.String)
    schema |= dict.fromkeys(["lead", "low", "high"], pl.Float64)
    schema |= {"is_real": pl.Boolean, "seeds": pl.Int64, "comparisons": pl.Int64}
    return pl.DataFrame(rows, schema, orient="row")


def _pairs(
    table: pl.DataFrame, results: list[Result]
) -> Iterator[tuple[tuple[Any, ...], np.ndarray, np.ndarray, int]]:
    """Yield each other method's key, the arrays that `judge` takes, and the number of groups."""
    counted = set(table["model"])
    folds: dict[tuple[Any, ...], dict[int, list[Result]]] = defaultdict(lambda: defaultdict(list))
    for result in results:
        if result.row["model"] in counted:
            folds[tuple(result.row[key] for key in KEYS)][result.row["seed"]].append(result)

    def by_seed(key: tuple[Any, ...]) -> np.ndarray:
        # An undefined metric has no resamples, and is one NaN.
        means = [
            np.mean([np.broadcast_to(fold.resampled, RESAMPLES + 1) for fold in of_seed], 0)
            for of_seed in folds[key].values()
        ]
        return np.stack(means)

    methods = table.select(KEYS).unique(maintain_order=True)
    for _, contest in methods.group_by(*CONTEST, "test_set", maintain_order=True):
        winner, *others = contest.rows()
        if winner[2] == "test" and (*winner[:2], "pooled", *winner[3:]) in folds:
            continue  # each fold has other rows, so only the pooled ones pair up
        ours, groups = by_seed(winner), next(iter(folds[winner].values()))[0].bootstrap.size
        for other in others:
            if np.isfinite([*ours[:, 0], *(theirs := by_seed(other))[:, 0]]).all():
                yield other, ours, theirs, groups
