"""Selection, voting, folds, encoders, users' own methods, and the published figures."""

import shutil
from pathlib import Path

import numpy as np
import polars as pl
import pytest
import yaml
from conftest import ROOT, one_study, plan_of, run_study, table, toy_table
from sklearn.ensemble import RandomForestClassifier

from netrep.classifiers import selection
from netrep.classifiers.ordered_forest import OrderedForest
from netrep.classifiers.selection import Selected, best_first
from netrep.classifiers.voting import Vote
from netrep.errors import NetrepError
from netrep.representations.handcrafted import Handcrafted
from netrep.store.records import read_record

TREE = {"entry": "sklearn.tree:DecisionTreeClassifier", "params": {}}


def planted():
    """Column 0 is a weak hint. Columns 1 and 3 say nothing singly, and everything together."""
    X = np.array(np.meshgrid(*[[0, 1]] * 3, range(10))).reshape(4, -1).T.repeat(10, 0)
    y = X[:, 0] ^ X[:, 2]
    return np.column_stack([y ^ (X[:, 3] < 3), X[:, :3]]).astype(np.float32), y


def test_best_first_finds_a_pair_that_is_useless_singly_and_that_greedy_search_misses():
    X, y = planted()
    greedy = Selected(TREE, patience=1).fit(X, y)
    assert (greedy.columns_, greedy.score_) == ([0], pytest.approx(0.7))
    found = Selected(TREE).fit(X, y, names=list("abcd"))
    assert {"b", "d"} <= set(found.summary()["selected"])
    assert found.score_ == np.mean(found.predict(X) == y) == 1


def test_selection_scores_no_subset_twice_keeps_its_budget_and_resumes(tmp_path, monkeypatch):
    asked = []
    best_first(30, lambda subsets: asked.extend(subsets) or list(map(len, subsets)), 5, 100)
    assert len(asked) == len(set(asked)) == 100
    first = Selected(TREE).fit(*planted(), work=tmp_path)
    monkeypatch.setattr(selection, "_accuracy", lambda *_: pytest.fail("it was stored"))
    assert Selected(TREE).fit(*planted(), work=tmp_path).columns_ == first.columns_


def vote(rule, *members):
    scores = [np.array([member]) for member in members]
    joiner = Vote(rule).fit(scores, ["probability"] * len(members), np.array([0]))
    return "ABC"[joiner.predict_proba(scores).argmax()]


def test_the_thesis_example_gives_a_a_and_c_and_ties_go_to_the_mean():
    # Numbers that fit its text: the members name A, C and A, and the highest is 0.8, for C.
    members = [0.6, 0.3, 0.1], [0.1, 0.1, 0.8], [0.7, 0.2, 0.1]
    assert [vote(rule, *members) for rule in ("majority", "mean", "max")] == ["A", "A", "C"]
    assert vote("majority", [0.5, 0.4, 0.1], [0.1, 0.9, 0]) == "B"
    assert vote("max", [0.6, 0.4, 0], [0.1, 0.6, 0.3]) == "B"


def test_a_vote_calibrates_margins_on_validation_rows():
    random = np.random.default_rng(0)
    odds = random.normal(0, 2, 20_000)
    y = (random.random(20_000) < 1 / (1 + np.exp(-odds))).astype(int)
    margins = [np.column_stack([-odds, odds]) * 50]
    joined = Vote("mean").fit(margins, ["margin"], y).predict_proba(margins)
    np.testing.assert_allclose(joined[:, 1], 1 / (1 + np.exp(-odds)), atol=0.02)


def test_a_vote_takes_the_best_members_stored_scores(here):
    toy_table("t.csv")
    config = one_study(table("t.csv"), classifiers=["stump", "qda", "knn", "linear-svm"])
    config["methods"] = {"stump": {"base": "decision-tree", "params": {"min_samples_leaf": 180}}}
    alone = {row["classifier"]: row["model"] for row in run_study(config)}
    config["methods"]["pair"] = {
        "base": "vote-mean",
        "params": {"ranks": [1, 2], "among": ["stump", "qda", "knn"]},
    }
    config["studies"]["s"]["classifiers"] = ["pair"]
    (row,) = run_study(config)
    assert set(read_record(row["model"]).members) == {alone["qda"], alone["knn"]}
    assert len(list(Path("results/models").glob("*/*/*"))) == 5
    mean = sum(np.load(Path(alone[name], "test.npy")) for name in ("qda", "knn")) / 2
    np.testing.assert_allclose(np.load(Path(row["model"], "test.npy")), mean, atol=1e-6)
    with pytest.raises(NetrepError, match="needs 3 other classifiers, and has 1"):
        plan_of(one_study(table("t.csv"), classifiers=["qda", "vote-max"]))


def test_an_ordered_forest_settles_ties_for_the_first_feature_and_divides_rows_as_before():
    random = np.random.default_rng(0)
    X, y = random.normal(size=(300, 2)).astype(np.float32), random.integers(3, size=300)
    X = np.column_stack([X, -3 * X])
    ordered, stock = (
        kind(10, random_state=0).fit(X, y) for kind in (OrderedForest, RandomForestClassifier)
    )
    assert {f for tree in stock for f in tree.tree_.feature if f >= 0} == {0, 1, 2, 3}
    assert {f for tree in ordered for f in tree.tree_.feature if f >= 0} == {0, 1}
    for mine, other, rows in zip(ordered, stock, stock.estimators_samples_, strict=True):
        np.testing.assert_array_equal(mine.apply(X[rows]), other.apply(X[rows]))


def test_folds_rotate_validation_keep_the_test_set_and_rank_by_their_mean(here):
    frame = toy_table("t.csv")
    frame[0, "label"] = "rare"
    frame.write_csv("t.csv")
    config = one_study(table("t.csv"), classifiers=["qda", "knn"], task="multiclass")
    plain = read_record(run_study(config)[0]["model"]).settings.split
    config["studies"]["s"]["split"] = {"folds": 4}
    rows = run_study(config)
    assert [(row["fold"], row["rank"]) for row in rows] == [(f, r) for r in "12" for f in "0123"]
    mean = np.mean([float(row["validation_score"]) for row in rows[:4]])
    assert float(rows[0]["mean_validation_score"]) == pytest.approx(mean)

    def part(split, name):
        return set(pl.read_parquet(Path(split, f"{name}.parquet")).iter_rows())

    records = [read_record(row["model"]).settings for row in rows[:4]]
    assert len({record.representation for record in records}) == 4
    rest = part(plain, "train") | part(plain, "validation")
    held_out = [part(record.split, "validation") for record in records]
    for record, validation in zip(records, held_out, strict=True):
        assert part(record.split, "test") == part(plain, "test")
        assert part(record.split, "train") == rest - validation
        assert "rare" in read_record(record.split).classes
    assert sum(map(len, held_out)) == len(set().union(*held_out)) == len(rest) - 1


# Naseer and Saleem (2018), Table 2, for NSL-KDD's 3, 70 and 11 categories.
WIDTHS = {"backward-difference": 81, "binary": 13, "hashing": 8, "helmert": 81, "one-hot": 84}
WIDTHS |= {"ordinal": 3, "sum": 81, "polynomial": 81, "base-n": 13, "leave-one-out": 3}


@pytest.mark.parametrize("encoding", WIDTHS)
def test_an_encoder_has_its_published_width_and_takes_a_new_category(encoding):
    flows = pl.DataFrame({str(n): [f"c{i % n}" for i in range(420)] for n in (3, 70, 11)})
    handcrafted = Handcrafted("minmax", encoding)
    matrix = handcrafted.fit_transform(flows, np.arange(420) // 7 % 2)
    assert matrix.shape[1] == len(handcrafted.summary()["columns"]) == WIDTHS[encoding]
    assert (matrix.min(), matrix.max()) == (0, 1)
    new = handcrafted.transform(pl.DataFrame({"3": ["c1", None], "70": ["new", "c1"], "11": "c0"}))
    assert np.isfinite(new).all()


def test_rows_can_be_dropped_but_a_named_test_set_stays_whole(here):
    frame = toy_table("t.csv", 200)
    gappy = frame[:7].with_columns(size=pl.lit(float("inf")))
    for name in "t.csv", "test.csv":
        pl.concat([frame, frame[:30], gappy]).write_csv(name)
    dataset = table("t.csv", test={"t": "test.csv"}, drop_rows=["incomplete", "duplicates"])
    split = read_record(read_record(run_study(one_study(dataset))[0]["model"]).settings.split)
    assert split.summary["dropped_rows"] == {"incomplete": 7, "duplicates": 30}
    assert sum(split.counts["t"].values()) == 237


def test_the_worked_example_runs(here):
    shutil.copytree(ROOT / "docs/examples", here, dirs_exist_ok=True)
    config = yaml.safe_load(Path("my_methods.yaml").read_text())
    rows = run_study(config | {"datasets": {"demo": {"format": "demo", "size": 1500}}})
    assert len(rows) == 6
    assert min(float(row["roc_auc"]) for row in rows) > 0.6
    assert len(list(Path("results/searches").glob("*/*"))) == 3


def test_published_figures_stand_beside_ours_or_beside_nothing(here):
    toy_table("t.csv")
    config = one_study(
        table("t.csv"), classifiers=["extra-trees", "qda"], seeds=[0, 1], published="p"
    )
    figures = [
        {"classifier": "extra-trees", "scores": {"accuracy": 0.5}},
        {"dataset": "ow", "scores": {"roc_auc": 0.6}},
        {"dataset": "absent", "scores": {"accuracy": 0.7}},
    ]
    rows = run_study(config | {"published": {"p": {"source": "A test", "figures": figures}}})
    trees = [float(row["accuracy"]) for row in rows if row["classifier"] == "extra-trees"]
    beside = pl.read_csv("results/studies/s/published.csv")
    assert beside["published"].to_list() == [0.5, 0.6, 0.7]
    areas = [float(row["roc_auc"]) for row in rows]
    assert beside["ours"].to_list() == pytest.approx([np.mean(trees), np.mean(areas), None])
    assert beside[0, "spread"] == pytest.approx(np.std(trees, ddof=1))
