from pathlib import Path

import numpy as np
import pytest
from conftest import one_study, run_study, table, toy_table
from sklearn import metrics

from netrep.evaluation.quality import alarm_rates, alarm_threshold, quality
from netrep.evaluation.ranking import print_ranking


@pytest.mark.parametrize("classes", [2, 5])
def test_metrics_equal_scikit_learns(classes):
    random = np.random.default_rng(0)
    y = random.integers(classes, size=500)
    scores = random.random((500, classes)) + 0.3 * np.eye(classes)[y]
    scores /= scores.sum(1, keepdims=True)
    predicted, binary = scores.argmax(1), classes == 2
    average, ranked = ("binary", scores[:, 1]) if binary else ("weighted", scores)
    assert quality(y, scores, binary) == pytest.approx(
        {
            "accuracy": metrics.accuracy_score(y, predicted),
            "precision": metrics.precision_score(y, predicted, average=average),
            "recall": metrics.recall_score(y, predicted, average=average),
            "f1": metrics.f1_score(y, predicted, average=average),
            "macro_f1": metrics.f1_score(y, predicted, average="macro"),
            "roc_auc": metrics.roc_auc_score(y, ranked, multi_class="ovr"),
            "average_precision": metrics.average_precision_score(y, ranked),
        }
    )


def test_an_undefined_metric_is_missing_and_not_zero():
    result = quality(np.zeros(4, int), np.array([[1.0, 0]] * 4), is_binary=True)
    assert {name for name, value in result.items() if value is not None} == {"accuracy", "macro_f1"}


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
