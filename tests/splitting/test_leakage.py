"""Can the scores be trusted?"""

from pathlib import Path

import numpy as np
import polars as pl
import pytest
from conftest import one_study, run_study, table, toy_table

from netrep.datasets.demo.generate import run as generate
from netrep.store.records import read_record

GRID = {
    "representations": ["handcrafted", "cnn", "denoise-ae"],
    "classifiers": ["extra-trees", "elm-grbf"],
    "epochs": 2,
}


def fitted(rows):
    """Every byte that was fitted or chosen."""
    found = {}
    for row in rows:
        model = Path(row["model"])
        representation = Path(read_record(model).settings.representation)
        found[row["representation"], row["classifier"]] = [
            row["validation_score"],
            row["rank"],
            *(
                (f / n).read_bytes()
                for f in (model, representation)
                for n in ("estimator.pickle", "validation.npy")
            ),
        ]
    return found


@pytest.mark.parametrize("task", ["binary", "multiclass"])
def test_a_test_tables_rows_and_labels_change_nothing_that_is_fitted(here, task):
    toy_table("train.csv")
    test = toy_table("test.csv", 200, seed=1)
    config = one_study(table("train.csv", test={"later": ["test.csv"]}), task=task, **GRID)
    before = run_study(config)
    test[:150].with_columns(
        size=pl.col("size") * -1000,
        service=pl.lit("gopher"),
        label=pl.col("label").reverse().replace({"dos": "aaa-new", "normal": "NORMAL"}),
        extra=1,
    ).write_csv("test.csv")
    after = run_study(config)
    assert not {row["model"] for row in before} & {row["model"] for row in after}
    assert before[0]["accuracy"] != after[0]["accuracy"]
    assert fitted(before) == fitted(after)


def test_a_test_capture_changes_nothing_that_is_fitted(here):
    dataset = {
        "format": "capture",
        "files": ["a/demo.pcap"],
        "test": {"later": ["b/demo.pcap"]},
        "labels": {"from": "packets", "files": ["*/labels.csv"]},
    }
    Path("a").mkdir()
    Path("b").mkdir()
    generate(Path("a"), 400, 0)
    results = []
    for size in 100, 200:
        generate(Path("b"), size, size)
        results.append(run_study(one_study(dataset, **GRID)))
    assert results[0][0]["n_test"] != results[1][0]["n_test"]
    assert fitted(results[0]) == fitted(results[1])


def test_shuffled_labels_give_chance_scores(here):
    frame = toy_table("real.csv", 5000)
    # Many categories with few rows each are where a target encoding leaks.
    frame = frame.with_columns(host=pl.format("h{}", pl.int_range(pl.len()) % 900))
    frame.with_columns(pl.col("label").shuffle(0)).write_csv("shuffled.csv")
    for row in run_study(one_study(table("shuffled.csv"), **GRID)):
        assert float(row["roc_auc"]) == pytest.approx(0.5, abs=0.06)  # over 3 standard errors
        assert float(row["validation_score"]) < 0.56
    assert all(
        float(row["roc_auc"]) > 0.9 for row in run_study(one_study(table("real.csv"), **GRID))
    )


@pytest.mark.parametrize(("encoding", "leaks"), [("cross-fitted", False), ("leave-one-out", True)])
def test_only_the_papers_encoding_shows_a_tree_each_rows_label(encoding, leaks):
    from sklearn.tree import DecisionTreeClassifier

    from netrep.representations.handcrafted import Handcrafted

    random = np.random.default_rng(0)
    flows, y = (
        pl.DataFrame({"kind": random.choice(["a", "b"], 2000)}),
        random.integers(2, size=2000),
    )
    matrix = Handcrafted(encoding=encoding).fit_transform(flows, y)
    accuracy = DecisionTreeClassifier().fit(matrix, y).score(matrix, y)
    assert accuracy == 1 if leaks else accuracy < 0.56
