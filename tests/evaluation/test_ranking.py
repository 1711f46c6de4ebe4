"""Which method wins, whether its lead is real, and which model is linked."""

from pathlib import Path

import numpy as np
import polars as pl
import pytest
from conftest import BEST, one_study, plan_of, run_study, split_folder, table, toy_table
from sklearn.metrics import f1_score

import netrep
from netrep.evaluation.bootstrap import Bootstrap
from netrep.evaluation.study import write_results
from netrep.report.build import write_study
from netrep.store.files import remove
from netrep.store.records import read_record

STUDY = Path("results/studies/s")
# Each is right by a chance that its seed alone decides. The label shows in the sign of `size`.
LUCKY = """
import numpy as np
from sklearn.base import BaseEstimator

class Lucky(BaseEstimator):
    def __init__(self, errors=(), random_state=0, salt=0):
        self.errors, self.random_state, self.salt = errors, random_state, salt

    def fit(self, X, y):
        return self

    def predict_proba(self, X):
        draws = np.random.default_rng([self.random_state, self.salt]).random(len(X))
        return np.eye(2)[1 * ((X[:, 0] > 0) ^ (draws < self.errors[self.random_state]))]
"""


def lucky_study(errors, rows=20_000, **study):
    Path("lucky.py").write_text(LUCKY)
    sign = np.arange(rows) % 2
    sizes = 2 * sign - 1 + np.random.default_rng(0).normal(0, 0.1, rows)
    pl.DataFrame({"size": sizes, "label": sign}).write_csv("t.csv")
    methods = {
        name: {"import": "lucky.py:Lucky", "params": {"errors": rates, "salt": salt}}
        for salt, (name, rates) in enumerate(errors.items())
    }
    return one_study(table("t.csv"), **{"classifiers": list(errors)} | study) | {"methods": methods}


def test_methods_rank_by_their_mean_and_none_is_compared_with_its_own_seed(here):
    errors = {"erratic": [0.01, 0.4, 0.3], "steady": [0.1] * 3, "poor": [0.3] * 3}
    config = lucky_study(errors, seeds=[0, 1, 2])
    rows = run_study(config)
    assert [(row["classifier"], row["rank"]) for row in rows] == [
        (name, rank)
        for name, rank in (("steady", "1"), ("erratic", "2"), ("poor", "3"))
        for _ in range(3)
    ]
    assert float(rows[3]["mean_validation_score"]) == pytest.approx(1 - 0.71 / 3, abs=0.02)
    assert Path(BEST).resolve() == Path(rows[0]["model"]).resolve()
    # Both trail far beyond the test set's noise, but one only by the luck of its seeds.
    leads = pl.read_csv(STUDY / "leads.csv")
    assert leads.select("classifier", "is_real").rows() == [("erratic", False), ("poor", True)]
    write_study(plan_of(config)[1])
    assert "with erratic, is within noise" in (STUDY / "report.html").read_text()


def test_one_seed_cannot_make_a_lead_real(here):
    run_study(config := lucky_study({"good": [0.1], "poor": [0.3]}))
    write_study(plan_of(config)[1])
    assert pl.read_csv(STUDY / "leads.csv")["is_real"].to_list() == [None]
    assert "one seed cannot show" in (STUDY / "report.html").read_text()


def share_of_studies_with_a_real_lead(methods, seeds, rows, spread, advantage=0.0, studies=200):
    """Each model gets a row right by a chance of 0.8, plus its seed's luck and the row's ease."""
    from netrep.evaluation.leads import judge

    random, bootstrap, found = np.random.default_rng(0), Bootstrap(np.arange(rows)), 0
    for _ in range(studies):
        skill = 0.8 + spread * random.normal(size=(methods, seeds))
        skill[0] += advantage
        winner = random.binomial(rows, skill.clip(0, 1)).mean(1).argmax()  # on validation rows
        chance = skill[..., None] + random.uniform(-0.1, 0.1, rows)
        is_right = random.random(chance.shape) < chance
        by_group = np.stack([np.bincount(bootstrap.groups, r) for r in is_right.reshape(-1, rows)])
        sizes = bootstrap.weights @ np.bincount(bootstrap.groups)
        scores = (by_group @ bootstrap.weights.T / sizes).reshape(methods, seeds, -1)
        others = np.delete(scores, winner, 0)
        found += any(judge(scores[winner], o, bootstrap.size, len(others)).is_real for o in others)
    return found / studies


@pytest.mark.parametrize("spread", [0, 0.005, 0.03])
@pytest.mark.parametrize(("methods", "seeds", "rows"), [(2, 2, 4000), (12, 2, 1000), (6, 5, 200)])
def test_at_most_one_study_of_equal_methods_in_twenty_finds_a_real_lead(
    methods, seeds, rows, spread
):
    assert share_of_studies_with_a_real_lead(methods, seeds, rows, spread, studies=400) <= 0.05


def test_a_better_method_is_found():
    assert share_of_studies_with_a_real_lead(6, 3, 4000, 0.005, advantage=0.05, studies=50) > 0.9


def test_a_vote_gains_nothing_from_choosing_its_member_on_the_validation_rows(here):
    errors = {f"coin-{at}": [0.5] * 6 for at in range(12)}
    config = lucky_study(errors, 600, seeds=list(range(6)), classifiers="pick")
    config["methods"]["pick"] = {
        "base": "vote-mean",
        "params": {"ranks": [1], "among": list(errors)},
    }
    ranked, fitted = [], []
    for row in run_study(config):
        y = np.load(split_folder(row) / "validation.y.npy")
        predicted = np.load(Path(row["model"], "validation.npy")).argmax(1)
        fitted.append(f1_score(y, predicted, average="macro"))
        ranked.append(float(row["validation_score"]))
    assert np.mean(fitted) > 0.56
    assert np.mean(ranked) == pytest.approx(0.5, abs=0.04)


def test_a_hybrid_is_ranked_on_scores_of_rows_that_it_was_not_fitted_on(here, monkeypatch):
    from netrep.classifiers.hybrid import Hybrid

    def fit(self, scores, kinds, y):
        self.attacks_ = scores[1][y == 1, 1]  # it learns them by heart
        return self

    monkeypatch.setattr(Hybrid, "fit", fit)
    monkeypatch.setattr(
        Hybrid, "decision_function", lambda h, s: np.isin(s[1][:, 1], h.attacks_) - 0.5
    )
    toy_table("t.csv")
    (row,) = run_study(one_study(table("t.csv"), classifiers="hybrid", select_by="recall"))
    assert row["validation_score"] == "0.0"


@pytest.mark.parametrize(
    "split", [{"hold_out": ["dos", "spy"]}, {"test_files": ["1.csv", "2.csv"]}]
)
def test_the_linked_model_has_seen_every_family_and_is_evaluated(here, split):
    for day in range(3):
        frame = toy_table(f"{day}.csv", 900, day)
        is_spy = (pl.col("label") == "normal") & (pl.int_range(pl.len()) % 3 == 0) & (day == 1)
        label = pl.when(is_spy).then(pl.lit("spy")).otherwise("label")
        frame.with_columns(noise=pl.col("noise") - 9 * is_spy, label=label).write_csv(f"{day}.csv")
    config = one_study(table("?.csv"), classifiers=["extra-trees", "qda"], split=split)
    rows = run_study(config)
    assert Path(BEST).resolve() == Path(rows[0]["model"]).resolve()
    trained = pl.read_parquet(split_folder(rows[0]) / "train.labels.parquet")["label"]
    assert set(trained) == {"normal", "dos", "spy"}
    assert float(rows[0]["accuracy"]) > 0.9
    scored = netrep.Model(BEST).score("1.csv").with_columns(pl.read_csv("1.csv")["label"])
    for family in "dos", "spy":
        assert (scored.filter(label=family)["prediction"] == "attack").mean() > 0.9

    folds = [r for r in rows if r["rank"] == "1" and r["held_out"]]
    mean = np.mean([float(row["validation_score"]) for row in folds])
    assert (len(folds), float(rows[0]["mean_validation_score"])) == (2, pytest.approx(mean))
    study = plan_of(config)[1]
    write_study(study)
    assert ("its final fit" in (STUDY / "report.html").read_text()) == ("hold_out" in split)
    plain = one_study(table("?.csv"), classifiers=["extra-trees", "qda"])
    assert set(plan_of(plain)[1].models) == set(study.final)
    assert read_record(rows[0]["model"]).n_train == len(trained)

    for model in study.final:
        remove(Path(model))
    write_results(study)
    assert not Path(BEST).is_symlink()
