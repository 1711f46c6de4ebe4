from itertools import islice
from pathlib import Path

import numpy as np
import polars as pl
import pytest
import torch
from conftest import one_study, plan_of, run_study, runs, table, toy_table
from mlflow import MlflowClient

from netrep.config.schema import load_config
from netrep.methods.catalog import CATALOG
from netrep.report.build import write_study
from netrep.running import runner
from netrep.store.plans import stored_plans
from netrep.store.records import is_finished, read_record
from netrep.tracking.publisher import publish
from netrep.training import draws, trainer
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
        list(islice(draws.draw(SPACES[name], seed), count))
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
    assert calls["prepare"] <= 8 + 8 + 1  # once a job, and once for the winner's fit
    assert (len(epochs), epochs[0], epochs.count(2)) == (33, 6, 33 - 8)
    assert calls["epochs"] == sum(epochs) + 6  # no epoch is trained twice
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
    assert len(longer.trials) == 41
    for old, new in zip(before.trials, longer.trials, strict=False):
        assert (old["started"], old["history"][:2]) == (new["started"], new["history"][:2])
    # The eight new ones, the winner's fit, and at most three more in the last round.
    assert calls["epochs"] - unbroken_epochs <= 8 * 2 + 6 + 3 * 6
    publish()
    children = runs(Path.cwd(), "searches", "tags.state != ''")
    (parent,) = runs(Path.cwd(), "searches", "tags.trials = '41'")
    assert [run.data.tags["mlflow.parentRunId"] for run in children] == [parent.info.run_id] * 41
    assert {run.info.status for run in children} == {"FINISHED", "KILLED"}
    client = MlflowClient("sqlite:///results/mlflow.db")
    for run in children:  # also those that were published between two rounds
        steps = [m.step for m in client.get_metric_history(run.info.run_id, "validation_loss")]
        assert steps == list(range(1, int(run.data.tags["epochs"]) + 1))


def test_a_search_gives_the_same_in_any_order_of_its_jobs_and_after_a_longer_one(
    tmp_path, monkeypatch
):
    found = []
    for name in "plain", "reversed":
        (tmp_path / name).mkdir()
        monkeypatch.chdir(tmp_path / name)
        toy_table("t.csv", 200)
        if name == "reversed":
            waiting = list(plan_of(config(16, epochs=10))[0].jobs.values())
            while waiting:
                ready = [job for job in waiting if all(map(is_finished, job.parents))]
                runner.run(ready[-1])
                waiting.remove(ready[-1])
        found.append(searched(config(12, epochs=10)))
    assert timeless(found[0]) == timeless(found[1])
    assert found[0].winner == found[1].winner


@pytest.mark.parametrize("role", ["representations", "classifiers"])
def test_a_large_dataset_is_searched_on_a_sample_that_keeps_a_rare_class(here, monkeypatch, role):
    is_rare = pl.int_range(pl.len()) % 50 == 0
    label = pl.when(is_rare).then(pl.lit("worm")).otherwise("label")
    toy_table("t.csv", 2000).with_columns(label=label).write_csv("t.csv")
    prepare, seen = NetworkEstimator.prepare, []

    def noted(self, X, y, validation):
        seen.append((np.bincount(y), len(validation[1])))
        return prepare(self, X, y, validation)

    monkeypatch.setattr(NetworkEstimator, "prepare", noted)
    methods = {"representations": "handcrafted", role: "net"}
    record = searched(config(1, task="multiclass", search_sample=200, epochs=1, **methods))
    (sampled, validated), (whole, _) = seen
    assert (sampled.sum(), sampled.min(), whole.sum()) == (record.n_train, 10, 1300)
    assert 200 <= record.n_train <= 210 and validated < 65
    write_study(*stored_plans([Path("results/studies/s")]))
    report = Path("results/studies/s/report.html").read_text()
    assert f"searched on {record.n_train} of 1,300 training rows" in report


def test_running_out_of_gpu_memory_fails_one_trial(here, monkeypatch):
    step = trainer._Module._step

    def step_in_little_memory(module, rows, y):
        if module.recipe.batch_size == 999:
            raise torch.OutOfMemoryError
        step(module, rows, y)

    monkeypatch.setattr(trainer._Module, "_step", step_in_little_memory)
    toy_table("t.csv", 200)
    found = searched(config(2, {"base": "dca", "space": {"batch_size": [999, 16]}}, epochs=3))
    states = {trial["params"].get("batch_size"): trial["state"] for trial in found.trials}
    assert states == {None: "complete", 999: "failed", 16: "complete"}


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
