"""The report's part on one dataset."""

import polars as pl

from netrep.evaluation.comparison import ENTRANT, METHODS
from netrep.evaluation.metrics import Row
from netrep.report import learning, scores
from netrep.report.contest import NAMES, Contest, name_of, with_interval
from netrep.report.findings import budget, verdict
from netrep.report.page import Section
from netrep.splitting.assign import METHODS as SPLITS
from netrep.store.records import (
    CommitteeRecord,
    FitRecord,
    MatrixRecord,
    ModelRecord,
    RepresentationRecord,
    SearchRecord,
    SplitRecord,
)

SHOWN = 10
MOST_RECALLS = 200
RESAMPLED = {
    "files": "in whole files",
    "five minutes": "in blocks of five minutes",
    "equal rows": "in groups of equal rows",
    "rows": "row by row",
}


def describe(section: Section, contest: Contest) -> None:
    _audit(section.section("Can the data be trusted?"), contest)
    if contest.is_labelled:
        _ranking(section.section("Ranking"), contest)
    _alarms(section.section("At the alarm threshold", is_folded=True), contest)
    if contest.is_labelled:
        _errors(section.section("Classes and attacks", is_folded=True), contest)
        for test in contest.tests:
            folded = section.section(f"Curves and charts on '{test}'", f"{test}-", is_folded=True)
            _charts(folded, contest, test)
    _learning(section.section("What was learned", is_folded=True), contest)
    _all_models(section.section("All models", is_folded=True), contest)


def _audit(section: Section, contest: Contest) -> None:
    split, audit = contest.split, contest.audit
    sizes = ", ".join(f"{sum(counts.values()):,} {part}" for part, counts in split.counts.items())
    section.text(f"Split by {SPLITS[split.by]}: {sizes}.")
    if audit is None:
        section.text("The audit did not finish.")
        return
    section.items(audit.findings or ["The audit found nothing to warn of."])
    facts: dict[str, str] = {}
    for name, counts in audit.sets.items():
        facts[f"Duplicate rows in {name}"] = f"{counts['duplicates']:,} of {counts['rows']:,}"
        facts[f"Rows in {name} that equal one of another class"] = f"{counts['conflicting']:,}"
    for part, accuracy in audit.majority_accuracy.items():
        facts[f"Rows of {part} that training has too"] = f"{split.repeats[part]:,}"
        facts[f"Accuracy of always '{audit.majority_class}' on {part}"] = f"{accuracy:.1%}"
    for test, attacks in audit.new_attacks.items():
        facts[f"In {test}, but not in training"] = ", ".join(attacks) or "none"
    for kind, found in audit.shortcuts.items():
        facts["Best single feature" if kind == "single" else "Best pair of features"] = (
            f"{', '.join(found['features'])}: mean recall {found['score']:.1%}, "
            f"accuracy {found['accuracy']:.1%}"
        )
    if payloads := audit.payloads:
        facts["Flows without payload"] = f"{payloads['empty']:.1%}"
        facts["Payloads that repeat another"] = f"{payloads['repeated']:.1%}"
        blanked = " (blanked before training)" if contest.protocol == "strict" else ""
        facts["Payloads with their own flow's address"] = f"{payloads['addressed']:.1%}{blanked}"
        facts["Payload bytes that track the time"] = str(
            sum(len(c["offsets"]) for c in payloads["clocks"])
        )
    details = section.section("The audit's figures", is_folded=True)
    details.table("audit", pl.DataFrame({"check": list(facts), "result": list(facts.values())}), "")
    classes = list(dict.fromkeys(name for counts in split.counts.values() for name in counts))
    balance = {f"{part} flows": [c.get(n, 0) for n in classes] for part, c in split.counts.items()}
    details.table("balance", pl.DataFrame({"class": classes} | balance), "Flows of each class.")


def _ranking(section: Section, contest: Contest) -> None:
    best = contest.main.unique(METHODS, keep="first", maintain_order=True).head(SHOWN)
    leads = (
        contest.mine("leads")
        .filter(test_set=contest.test)
        .rows_by_key(METHODS, named=True, unique=True)
    )
    rows = []
    for row in best.iter_rows(named=True):
        lead = leads.get(tuple(row[key] for key in METHODS))
        rows.append(
            {key: row[key] for key in ("rank", *METHODS)}
            | {f"validation {contest.metric_name}": row["mean_validation_score"]}
            | {
                f"{contest.test} {NAMES.get(metric, metric)}": with_interval(row, metric)
                for metric in (contest.metric, "accuracy", "roc_auc")
            }
            | {"the winner's lead": "" if lead is None else verdict(lead)}
        )
    shown = f" Test scores are those of the {contest.shown_run}." if contest.shown_run else ""
    section.table(
        "ranking",
        pl.DataFrame(rows, infer_schema_length=None),
        f"Ranked by the mean over seeds and folds on validation rows.{shown} In brackets, 95% "
        f"intervals. The test set is resampled {RESAMPLED[contest.winner['resampled']]}. A lead "
        "is real if it survives those resamples and the seeds' spread, allowing for all "
        "comparisons.",
    )
    grids = {
        "validation": scores.grid_of(contest.main, contest.names, "validation_score"),
        contest.test: scores.grid_of(contest.main, contest.names, contest.metric),
    }
    caption = f"Each pair's {contest.metric_name}, as the mean over seeds and folds."
    section.figure("heat-map", scores.heat_maps(grids, contest.names), caption)


def _alarms(section: Section, contest: Contest) -> None:
    best = contest.table.filter(fold=contest.winner["fold"]).head(SHOWN * len(contest.tests))
    titles = {
        "alarm_recall": "attacks caught",
        "new_attack_recall": "new attacks caught",
        "alarm_false_positive_rate": "false alarms",
    }
    rows = [
        {key: row[key] for key in (*ENTRANT, "test_set")}
        | {title: with_interval(row, metric, ".2%") for metric, title in titles.items()}
        for row in best.iter_rows(named=True)
    ]
    if best["alarm_false_positive_rate"].count() + best["alarm_recall"].count() == 0:
        section.text("There are no alarms: the dataset names no `normal` class, or no other.")
        return
    section.table(
        "alarms",
        pl.DataFrame(rows),
        f"The threshold keeps {budget(contest)} on validation rows; these rates are the test "
        "set's. New attacks are the kinds that training lacks.",
    )


def _errors(section: Section, contest: Contest) -> None:
    recalls = contest.of_winner("recalls")
    for kind, meaning in ("class", "given their class"), ("attack", "called an attack"):
        table = recalls.filter(kind=kind).select(
            "test_set", pl.col("name").alias(kind), "in_training", "flows", "found", "recall",
            "alarms", "episodes", "episodes_alarmed",
        )  # fmt: skip
        if len(table):
            filled = [column.name for column in table if column.count()]
            caption = f"{name_of(contest.winner)}: flows that are {meaning}."
            section.table(f"recall-by-{kind}", table.select(filled).head(MOST_RECALLS), caption)
    best = contest.main.unique("representation", keep="first", maintain_order=True)
    for row in best.head(5).iter_rows(named=True):
        section.figure(
            f"confusion-{row['representation']}",
            scores.confusion(contest.result(row)),
            f"The best model of {row['representation']} on '{contest.test}'. Shades are shares of "
            "the true class.",
        )


def _charts(section: Section, contest: Contest, test: str) -> None:
    table, names = contest.table.filter(test_set=test), contest.names
    results = [result for result in contest.results if result.row["test_set"] == test]
    mean = "" if contest.split.task == "binary" else " Means of each class against the rest."
    kinds = [kind for kind in METHODS[::-1] if len(names[scores.OTHER[kind]]) > 1] or METHODS[1:]
    for kind in kinds:
        for which, title in enumerate(["ROC", "Precision-recall"]):
            if any(result.curves for result in results):
                figure = scores.curves(results, names, kind, which)
                section.figure(
                    f"{title.lower()}-by-{kind}", figure, f"{title} curves by {kind}.{mean}"
                )
        areas = table.group_by(kind, maintain_order=True).agg(
            pl.col("roc_auc").mean().alias("mean AUC"),
            pl.col("average_precision").mean().alias("mean average precision"),
        )
        section.table(f"areas-by-{kind}", areas, f"Means over each {kind}'s models.")
    grids = {
        NAMES.get(m, m): scores.grid_of(table, names, m) for m in ("accuracy", "f1", "macro_f1")
    }
    section.figure(
        "scores", scores.dots(grids, names), "Scores of the class that each model names."
    )
    times = {
        "seconds to fit": scores.grid_of(table, names, "fit_seconds"),
        "seconds to score the test set": scores.grid_of(table, names, "predict_seconds"),
    }
    section.figure("times", scores.dots(times, names, log=True), "The classifiers' times.")


def _learning(section: Section, contest: Contest) -> None:
    folders = {r: record.settings.representation for (r, _), record in contest.records.items()}
    matrices = {name: MatrixRecord.read(folder) for name, folder in folders.items()}
    rows = [(name, record.width, record.fit_seconds) for name, record in matrices.items()]
    table = pl.DataFrame(rows, ["representation", "width", "seconds to fit"], orient="row")
    section.table("representations", table, "")
    section.figure(
        "maps",
        learning.maps(folders, contest.split_folder),
        "Validation flows by the first two principal components of each representation's ranks.",
    )
    joined = [MatrixRecord.read(member) for fit in matrices.values() for member in fit.members]
    fits: dict[str, FitRecord] = {**matrices, **{one.about.representation: one for one in joined}}
    fits |= {f"{c} on {r}": record for (r, c), record in contest.records.items()}
    if histories := {name: fit.history for name, fit in fits.items() if fit.history}:
        section.figure("training", learning.training(histories), "Each keeps its best epoch.")
    searches = {
        name: SearchRecord.read(fit.settings.search)
        for name, fit in fits.items()
        if isinstance(fit, RepresentationRecord | ModelRecord) and fit.settings.search
    }
    if searches:
        section.figure("searches", learning.searches(searches), "A dot marks where a trial ended.")
    chosen = {name: ", ".join(fit.selected) for name, fit in fits.items() if fit.selected}
    for name, fit in fits.items():
        if isinstance(fit, CommitteeRecord):
            chosen[name] = ", ".join(ModelRecord.read(one).about.classifier for one in fit.members)
    for name, search in searches.items():
        settings = [
            f"{k} {v:.3g}" if isinstance(v, float) else f"{k} {v}" for k, v in search.best.items()
        ]
        chosen[name] = ", ".join(settings) or "the default settings"
        size = sum(SplitRecord.read(search.settings.split).counts["train"].values())
        if search.n_train and search.n_train < size:
            chosen[name] += f" (searched on {search.n_train:,} of {size:,} training rows)"
    if chosen:
        table = pl.DataFrame({"method": list(chosen), "chosen": list(chosen.values())})
        section.table("choices", table, "The settings, features and members that were chosen.")


def _all_models(section: Section, contest: Contest) -> None:
    summary = contest.mine("summary")
    metrics = ["validation_score", "accuracy", "macro_f1", "roc_auc", "average_precision"]

    def spread(row: Row, metric: str) -> str:
        mean, sd = row[metric], row[f"{metric}_sd"]
        return "missing" if mean is None else f"{mean:.4f}" + ("" if sd is None else f" ± {sd:.4f}")

    unseen = contest.table.group_by(*METHODS, "test_set").agg(pl.col("unseen_accuracy").mean())
    rows = [
        {key: row[key] for key in (*METHODS, "test_set", "runs")}
        | {NAMES.get(metric, metric.replace("_", " ")): spread(row, metric) for metric in metrics}
        | {"accuracy on unseen rows": row["unseen_accuracy"]}
        for row in summary.join(unseen, [*METHODS, "test_set"], maintain_order="left").iter_rows(
            named=True
        )
    ]
    caption = "Mean ± standard deviation over seeds and folds. Unseen rows repeat no training row."
    section.table("models", pl.DataFrame(rows, infer_schema_length=None), caption)
    reasons = contest.table["missing"].str.split("; ").explode().drop_nulls()
    if found := [reason for reason in reasons.unique(maintain_order=True) if reason]:
        section.text("Why a metric is missing:")
        section.items(found)
