from pathlib import Path

import numpy as np
import polars as pl
import pytest
from conftest import one_study, run_study, table, toy_table
from scipy.special import ndtr
from scipy.stats import friedmanchisquare, rankdata
from sklearn import metrics

from netrep.evaluation import comparison
from netrep.evaluation.quality import alarm_rates, alarm_threshold
from netrep.evaluation.scored import Scored
from netrep.evaluation.truth import Truth
from netrep.running.ranking import print_ranking
from netrep.store.records import SplitRecord, read_record


def truth(y, classes=2, **columns):
    names = ["normal", *"abcdefgh"][:classes]
    labels = pl.DataFrame({"target": np.take(names, y), "normal": y == 0}).with_columns(
        new=False,
        seen=False,
        file=pl.lit("f"),
        time=None,
        twin=pl.int_range(pl.len()),
        attack="target",
    )
    split = {"task": "binary" if classes == 2 else "multiclass", "classes": names}
    split["labelled"] = True
    record = SplitRecord.model_construct(**split, normal=["normal"], by="files")
    return Truth(labels.with_columns(**columns), record)


@pytest.mark.parametrize("classifier", ["extra-trees", "elm-rbf"])  # with many ties, and with none
@pytest.mark.parametrize("task", ["binary", "multiclass"])
def test_metrics_equal_scikit_learns_on_the_stored_scores(here, task, classifier):
    frame = toy_table("t.csv", 2000).with_columns(pl.col("size") + 2 * pl.col("noise"))
    scan = (pl.col("label") == "dos") & (pl.col("noise") > 0.3)
    frame.with_columns(label=pl.when(scan).then(pl.lit("scan")).otherwise("label")).drop(
        "noise"
    ).write_csv("t.csv")
    (row,) = run_study(one_study(table("t.csv"), task=task, classifiers=classifier))
    scores = np.load(Path(row["model"], "test.npy"))
    y = np.load(Path(read_record(row["model"]).settings.split, "test.y.npy"))
    predicted, binary = scores.argmax(1), task == "binary"
    average = "binary" if binary else "weighted"
    ranked = (y, scores[:, 1]) if binary else (np.eye(3)[y], scores)
    expected = {
        "accuracy": metrics.accuracy_score(y, predicted),
        "precision": metrics.precision_score(y, predicted, average=average),
        "recall": metrics.recall_score(y, predicted, average=average),
        "f1": metrics.f1_score(y, predicted, average=average),
        "macro_f1": metrics.f1_score(y, predicted, average="macro"),
        "roc_auc": metrics.roc_auc_score(*ranked),
        "average_precision": metrics.average_precision_score(*ranked),
    }
    assert {name: float(row[name]) for name in expected} == pytest.approx(expected, abs=1e-12)
    assert all(
        float(row[f"{n}_low"]) < value < float(row[f"{n}_high"]) for n, value in expected.items()
    )
    recalls = pl.read_csv("results/studies/s/recalls.csv").filter(kind="class")["recall"]
    assert recalls.to_list() == pytest.approx(metrics.recall_score(y, predicted, average=None))


@pytest.mark.parametrize(("groups", "size"), [(1000, 1), (25, 40)])
def test_intervals_cover_at_about_their_stated_rate(groups, size):
    """A group's rows share a class and half of their noise, so resampling rows would not do."""
    random, covered = np.random.default_rng(0), []
    # Normal flows score N(-1, 2) and attacks N(1, 2); a second model has noise of its own on top.
    real = {"accuracy": ndtr(2**-0.5), "roc_auc": ndtr(1), "lead": ndtr(2**-0.5) - ndtr(3**-0.5)}
    for _ in range(200):
        y = random.integers(2, size=groups).repeat(size)
        margin = 2 * y - 1 + random.normal(size=groups).repeat(size) + random.normal(size=len(y))
        known = truth(y, file=pl.Series(np.arange(groups).repeat(size)))
        found, worse = (
            Scored(known, np.column_stack([-m, m]), "margin").metrics(known.bootstrap)
            for m in (margin, margin + random.normal(size=len(y)))
        )
        found["lead"] = found["accuracy"] - worse["accuracy"]
        intervals = [known.bootstrap.interval(found[name]) for name in real]
        covered.append(
            [low < v < high for (low, high), v in zip(intervals, real.values(), strict=True)]
        )
    assert np.mean(covered, 0) == pytest.approx([0.95] * 3, abs=0.04)


def test_an_undefined_metric_is_missing_with_its_reason(here):
    toy_table("t.csv")
    toy_table("quiet.csv", seed=1).filter(
        pl.col("size") < -1, service="web", label="normal"
    ).write_csv("quiet.csv")
    (row,) = run_study(one_study(table("t.csv", test={"quiet": "quiet.csv"}), classifiers="qda"))
    assert row["precision"] == row["recall"] == row["roc_auc"] == row["roc_auc_low"] == ""
    assert (row["accuracy"], row["alarm_false_positive_rate"]) == ("1.0", "0.0")
    reasons = {
        name: reason.split(": ")[1]
        for reason in row["missing"].split("; ")
        for name in reason.split(": ")[0].split(", ")
    }
    assert reasons["precision"] == "no flow was called an attack"
    assert reasons["roc_auc"] == reasons["recall"] == "the test set has no attacks"


def test_attacks_are_counted_by_flow_and_by_episode_and_new_ones_apart():
    minutes = pl.Series([0, 1, 2, 30, 31, 60, 0, 0]) * 60 * 10**9
    names = pl.Series(["scan"] * 6 + ["worm", "normal"])
    known = truth(np.array([1] * 7 + [0]), time=minutes, attack=names, new=names == "worm")
    danger = np.array([0.9, 0.6, 0.1, 0.1, 0.1, 0.9, 0.2, 0.3])
    part = Scored(known, np.column_stack([1 - danger, danger]), "probability", danger > 0.8)
    counts = {"flows": 6, "found": 3, "alarms": 2, "episodes": 3, "episodes_alarmed": 2}
    assert part.recalls()[2] == {"kind": "attack", "name": "scan", "in_training": True} | counts
    assert (part.value("new_attack_recall"), part.value("new_attack_roc_auc")) == (0, 0)


def test_mean_ranks_give_friedmans_test_and_nemenyis_critical_difference():
    scores = np.random.default_rng(0).random((14, 4)) + np.arange(4) / 8
    rows = [(f"d{d}", f"c{c}", "strict", "test", value) for (d, c), value in np.ndenumerate(scores)]
    frame = pl.DataFrame(
        rows, ["dataset", "classifier", "protocol", "test_set", "f1"], orient="row"
    )
    ranks = comparison.mean_ranks(frame, "classifier", "f1")
    assert ranks["mean_rank"].to_list() == pytest.approx(sorted(rankdata(-scores, axis=1).mean(0)))
    assert ranks[0, "friedman_p"] == pytest.approx(friedmanchisquare(*scores.T).pvalue)
    assert ranks[0, "critical_difference"] == pytest.approx(
        1.25, abs=0.01
    )  # q is 2.569 for 4 methods


def test_the_alarm_threshold_keeps_the_budget_even_with_ties():
    assert alarm_threshold(np.arange(100.0), 0.03) == 96
    assert alarm_threshold(np.r_[np.zeros(90), np.ones(10)], 0.03) == 1
    assert alarm_rates(np.array([1, 1, 0, 0, 0], bool), np.array([1, 0, 1, 0, 0], bool)) == {
        "alarm_accuracy": 0.6,
        "alarm_recall": 0.5,
        "alarm_false_positive_rate": 1 / 3,
    }


@pytest.mark.parametrize("task", ["binary", "multiclass"])
def test_false_alarms_on_like_traffic_come_near_the_budget(here, task):
    toy_table("t.csv", 8000)
    config = one_study(table("t.csv"), classifiers=["qda", "elm-rbf"], alarm_budget=0.1, task=task)
    for row in run_study(config):
        assert float(row["alarm_false_positive_rate"]) == pytest.approx(0.1, abs=0.04)
        assert float(row["alarm_recall"]) > 0.9


def test_the_winner_is_chosen_on_validation_and_a_tie_is_a_tie(here, capsys):
    toy_table("t.csv").reverse().write_csv("t.csv")
    test = toy_table("test.csv", seed=1)
    # With its labels swapped, the test set prefers the worst model.
    test.with_columns(test["label"].replace({"dos": "normal", "normal": "dos"})).write_csv(
        "test.csv"
    )
    config = one_study(
        table("t.csv", test={"later": ["test.csv"]}), classifiers=["blind", "qda", "twin"]
    )
    config["methods"] = {
        "twin": {"base": "qda"},
        "blind": {"base": "knn", "params": {"n_neighbors": 500}},
    }
    rows = run_study(config)
    assert [(row["classifier"], row["rank"]) for row in rows] == [
        ("qda", "1"),
        ("twin", "1"),
        ("blind", "3"),
    ]
    assert float(rows[2]["accuracy"]) > float(rows[0]["accuracy"])
    assert Path("results/studies/s/best/own").resolve() == Path(rows[0]["model"]).resolve()
    print_ranking(Path("results/studies/s/metrics.csv"), "macro_f1")
    assert capsys.readouterr().out.count("1 (tie of 2)") == 2
    leads = pl.read_csv("results/studies/s/leads.csv")
    assert leads.select("classifier", "is_real").rows() == [("twin", False), ("blind", False)]
    assert leads[0, "low"] == leads[0, "high"] == 0 > leads[1, "high"]
