"""What a study found, in a few sentences."""

from collections.abc import Iterator
from itertools import islice

import polars as pl

from netrep.evaluation.comparison import ENTRANT, METHODS
from netrep.evaluation.metrics import Row
from netrep.report.contest import Contest, name_of, with_interval


def of_contest(contest: Contest, is_brief: bool = False) -> str:
    if not contest.is_labelled:
        return " ".join(_unlabelled(contest))
    if is_brief:
        return " ".join(
            [*islice(_winner(contest), 2), *islice(_lead(contest), 1), *_warnings(contest)]
        )
    return " ".join([*_winner(contest), *_lead(contest), *_alarms(contest), *_warnings(contest)])


def inflation(strict: Contest, paper: Contest) -> str | None:
    both = strict.main.join(paper.main, [*ENTRANT, "fold"])
    gains = (both[f"{strict.metric}_right"] - both[strict.metric]).drop_nulls().to_numpy()
    if not len(gains):
        return None
    return (
        f"On {strict.dataset}, the paper protocol moves the same models' test "
        f"{strict.metric_name} by {gains.mean():+.3f} on average ({gains.min():+.3f} to "
        f"{gains.max():+.3f}). It leaks, so only the strict figures say what to expect in use."
    )


def across(ranks: pl.DataFrame) -> str:
    first, second = ranks.head(2).iter_rows(named=True)
    is_real = first["friedman_p"] < 0.05 and (
        second["mean_rank"] - first["mean_rank"] > first["critical_difference"]
    )
    return (
        f"Over {first['datasets']} datasets, the {first['kind']} with the best mean rank is "
        f"{first['name']} ({first['mean_rank']:.1f}), and {second['name']} is next "
        f"({second['mean_rank']:.1f}); the gap is {'' if is_real else 'not '}significant."
    )


def _winner(contest: Contest) -> Iterator[str]:
    winner, entrants = contest.winner, contest.main.unique(METHODS)
    tied = len(entrants.filter(pl.col("rank") == 1)) - 1
    if winner["mean_validation_score"] is None:
        yield (
            f"On {contest.title}, {contest.metric_name} is undefined on validation rows, so "
            f"nothing is ranked; the first model is {name_of(winner)}."
        )
    elif len(entrants) == 1:
        yield f"On {contest.title}, the only model is {name_of(winner)}."
    else:
        yield (
            f"On {contest.title}, {name_of(winner)} is the best of {len(entrants)} methods on "
            f"validation rows ({contest.metric_name} {winner['mean_validation_score']:.3f}"
            + (f", tied with {tied} more)." if tied else ").")
        )
    subject = "its final fit, with every family," if winner["is_final"] else "it"
    shown = f", in its {contest.shown_run}," if contest.shown_run else ""
    if winner[contest.metric] is not None:
        yield f"On '{contest.test}' {subject} has{shown} {with_interval(winner, contest.metric)}."
    elif winner["is_final"]:
        yield f"On '{contest.test}' {subject} has macro-F1 {with_interval(winner, 'macro_f1')}."
    if contest.audit and contest.test in contest.audit.majority_accuracy:
        yield (
            f"Its accuracy is {winner['accuracy']:.1%}, where always naming one class gives "
            f"{contest.audit.majority_accuracy[contest.test]:.1%}."
        )


def verdict(lead: Row) -> str:
    """Put a row of leads.csv into words."""
    if lead["low"] is None:
        return "cannot be judged"
    if lead["low"] <= 0 <= lead["high"]:
        return "is within noise"
    if lead["seeds"] == 1:
        return "needs more seeds" if lead["low"] > 0 else "may be a deficit"
    return "is real" if lead["is_real"] else "is a real deficit"


def _lead(contest: Contest) -> Iterator[str]:
    leads = contest.mine("leads").filter(test_set=contest.test).drop_nulls("low")
    if leads.is_empty():
        return
    second = leads.row(0, named=True)
    start = (
        f"Its test lead over the runner-up, {second['representation']} with {second['classifier']},"
    )
    figures = f"({second['lead']:+.3f}; {second['low']:+.3f} to {second['high']:+.3f})"
    if second["is_real"] is None:
        yield (
            f"{start} is beyond the test set's noise {figures}, but one seed cannot show that it "
            "is more than luck in training: set `seeds: [0, 1, 2]`."
        )
    else:
        yield f"{start} {verdict(second)} {figures}."
    if len(better := leads.filter(pl.col("high") < 0).sort("lead")):
        yield (
            f"But {len(better)} of the others did better there, beyond the test set's noise and by "
            f"up to {-better[0, 'lead']:.3f} ({better[0, 'representation']} with "
            f"{better[0, 'classifier']}), so the validation rows did not foretell the test set."
        )


def _alarms(contest: Contest) -> Iterator[str]:
    winner = contest.winner
    if winner["alarm_recall"] is None or winner["alarm_false_positive_rate"] is None:
        return
    if winner["alarm_recall"] == winner["alarm_false_positive_rate"] == 0:
        yield f"At {budget(contest)}, it raises no alarm at all."
        return
    new = winner["new_attack_recall"]
    yield (
        f"At {budget(contest)}, it catches {winner['alarm_recall']:.1%} of the attack flows"
        + ("" if new is None else f" ({new:.1%} where training lacks the kind)")
        + f", with false alarms on {winner['alarm_false_positive_rate']:.2%} of the normal ones."
    )


def _warnings(contest: Contest) -> Iterator[str]:
    if contest.audit is None:
        yield "The audit did not finish."
    elif count := len(contest.audit.findings):
        yield f"The audit has {count} {'warnings' if count > 1 else 'warning'} about the data."


def _unlabelled(contest: Contest) -> Iterator[str]:
    yield (
        f"{contest.title} has no labels, so detection is unmeasured, and the models are not "
        f"ranked. The first of them, {name_of(contest.winner)}, is linked as best."
    )
    if (rate := contest.winner["alarm_false_positive_rate"]) is not None:
        yield f"At {budget(contest)}, it flags {rate:.2%} of the flows of '{contest.test}'."
    yield from _warnings(contest)


def budget(contest: Contest) -> str:
    study = contest.outcome.study
    if study.alarms_a_day is not None:
        return f"a budget of {study.alarms_a_day:g} false alarms a day"
    return f"an alarm budget of {100 * study.alarm_budget:g}%"
