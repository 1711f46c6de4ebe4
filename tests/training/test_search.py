from itertools import islice
from pathlib import Path

import pytest
from conftest import one_study, plan_of, run_study, runs, table, toy_table

from netrep.config.schema import load_config
from netrep.methods.catalog import CATALOG
from netrep.store.records import read_record
from netrep.tracking.publisher import publish
from netrep.training import search, trainer
from netrep.training.estimator import NetworkEstimator

SPACES = load_config({}).spaces


def config(trials, method=None, **study):
    settings = {"representations": ["net"], "classifiers": ["qda"], "epochs": 6} | study
    method = method or {"base": "dca", "params": {"width": 8}}
    return one_study(table("t.csv"), trials=trials, **settings) | {"methods": {"net": method}}


def searched(settings):
    run_study(settings)
    (job,) = (job for job in plan_of(settings)[0].jobs.values() if job.stage == "search")
    return read_record(job.folder)


def timeless(record):
    return [trial | {"started": 0, "finished": 0} for trial in record.trials]


@pytest.fixture
def calls(monkeypatch):
    """Counts the loadings of data and the epochs. Stops at epoch number calls['stop']."""
    counts = {"prepare": 0, "epochs": 0, "stop": None}
    prepare, start = NetworkEstimator.prepare, trainer._Module.on_train_epoch_start

    def counted_prepare(*arguments):
        counts["prepare"] += 1
        return prepare(*arguments)

    def counted_start(module):
        if counts["epochs"] == counts["stop"]:
            counts["stop"] = None
            raise MemoryError
        counts["epochs"] += 1
        start(module)

    monkeypatch.setattr(NetworkEstimator, "prepare", counted_prepare)
    monkeypatch.setattr(trainer._Module, "on_train_epoch_start", counted_start)
    return counts


@pytest.mark.parametrize("name", [n for n, m in CATALOG.items() if m.kind == "network"])
def test_every_network_has_a_space_of_32_distinct_draws_that_a_seed_repeats(name):
    first, longer, other = (
        list(islice(search.draw(SPACES[name], seed), count))
        for seed, count in [(0, 32), (0, 40), (1, 32)]
    )
    assert first == longer[:32] != other
    assert len({str(params) for params in first}) == 32


def test_a_search_survives_interruptions_and_forty_trials_are_eight_more(
    tmp_path, monkeypatch, calls
):
    for name in "whole", "broken":
        (tmp_path / name).mkdir()
        toy_table(tmp_path / name / "t.csv", 200)
    monkeypatch.chdir(tmp_path / "whole")
    whole = searched(config(32))
    epochs = [len(trial["history"]) for trial in whole.trials]
    assert calls["prepare"] == 2  # once for all trials, and once for the winner's fit
    assert (len(epochs), epochs[0]) == (33, 6)
    assert sum(epochs) < 0.6 * 33 * 6
    complete = [trial for trial in whole.trials if trial["state"] == "complete"]
    assert whole.best == min(complete, key=lambda trial: trial["score"])["params"] != {}
    fit = read_record(next(Path("results/representations").glob("*/*")))
    assert whole.best.items() < fit.params.items()
    unbroken_epochs = calls["epochs"]

    monkeypatch.chdir(tmp_path / "broken")
    calls["epochs"] = 0
    for calls["stop"] in 3, 6, 20, unbroken_epochs - 2:  # the last is in the winner's fit
        with pytest.raises(MemoryError):
            run_study(config(32))
        publish()
    assert timeless(searched(config(32))) == timeless(whole)
    assert calls["epochs"] == unbroken_epochs
    assert not list(Path("results").rglob("*.checkpoint"))

    before, longer = searched(config(32)), searched(config(40))
    assert (longer.trials[:33], len(longer.trials)) == (before.trials, 41)
    publish()
    children = runs(Path.cwd(), "searches", "tags.state != ''")
    (parent,) = runs(Path.cwd(), "searches", "tags.trials = '41'")
    assert [run.data.tags["mlflow.parentRunId"] for run in children] == [parent.info.run_id] * 41
    assert {run.info.status for run in children} == {"FINISHED", "KILLED"}


def test_a_diverging_trial_fails_alone_and_autoencoders_share_one_measure(here):
    toy_table("t.csv", 200)
    space = {"learning_rate": [1e30, 0.001], "loss": ["absolute", "squared"]}
    trials = searched(config(32, {"base": "conv-ae", "space": space}, epochs=1)).trials
    assert [trial["name"] for trial in trials[:2]] == ["default", "published"]
    assert len(trials) == 2 + 4  # the space holds no more
    rate = {trial["params"].get("learning_rate"): trial["state"] for trial in trials}
    assert (rate[1e30], rate[0.001]) == ("failed", "complete")
    # With values below 1, the absolute error that it trains on is far above the squared one.
    (epoch,) = next(
        trial["history"]
        for trial in trials
        if trial["params"] == {"learning_rate": 0.001, "loss": "absolute"}
    )
    assert epoch["validation_loss"] < 0.8 * epoch["train_loss"]


def test_seeds_share_a_search_in_either_role_and_what_the_user_sets_is_not_searched(here):
    toy_table("t.csv", 200)
    method = {"base": "dca", "params": {"learning_rate": 0.02}}
    settings = config(2, method, classifiers=["net"], seeds=[3, 4], epochs=1)
    searches = [job for job in plan_of(settings)[0].jobs.values() if job.stage == "search"]
    assert [job.title for job in searches] == ["own / net", "own / net / net"]
    assert "learning_rate" not in searches[0].settings.space
    assert [read_record(row["model"]).params["learning_rate"] for row in run_study(settings)] == [
        0.02,
        0.02,
    ]


@pytest.mark.parametrize("change", ["settings", "data"])
def test_a_checkpoint_of_other_settings_or_data_is_not_resumed(here, calls, change):
    toy_table("t.csv", 200)
    calls["stop"] = 3
    with pytest.raises(MemoryError):
        run_study(config(0))
    assert list(Path("results").rglob("*.checkpoint"))
    toy_table("t.csv", 200, seed=int(change == "data"))
    run_study(config(0, {"base": "dca", "params": {"width": 8, "l2": 1e-5 + (change != "data")}}))
    assert calls["epochs"] == 3 + 6
