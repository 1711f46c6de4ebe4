"""MLflow stores that are old, broken or shared."""

import re
import shutil
import sqlite3
import subprocess
from contextlib import closing
from pathlib import Path

import pytest
from alembic import command
from conftest import netrep, one_study, run_study, runs, table, toy_table
from mlflow import MlflowClient
from mlflow.exceptions import MlflowException
from mlflow.protos.databricks_pb2 import PERMISSION_DENIED
from mlflow.store.db.utils import _get_alembic_config

from netrep.tracking.publisher import publish

STORE = "sqlite:///results/mlflow.db"


@pytest.fixture(scope="module")
def finished(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(folder := tmp_path_factory.mktemp("finished"))
        toy_table("t.csv", 200)
        run_study(one_study(table("t.csv"), classifiers="qda"))
    return folder


@pytest.fixture
def project(finished, tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(finished, tmp_path / "project", symlinks=True))
    # MLflow keeps a connection for each address, so each test's must be its own.
    monkeypatch.setattr("netrep.tracking.embedded.MLFLOW", Path.cwd() / "results/mlflow.db")
    return Path.cwd()


def schema(path):
    with closing(sqlite3.connect(path)) as store:
        return store.execute("SELECT version_num FROM alembic_version").fetchone()


def test_an_older_store_is_backed_up_and_upgraded_and_a_newer_one_is_left_alone(project):
    assert netrep(project, "publish").returncode == 0
    (before,), newest = runs(project), schema("results/mlflow.db")
    command.downgrade(_get_alembic_config(STORE), "-3")
    older = schema("results/mlflow.db")
    assert netrep(project, "publish").returncode == 0
    (backup,) = Path("results").glob("mlflow-before-*.db")
    assert schema(backup) == older != newest == schema("results/mlflow.db")
    with closing(sqlite3.connect("results/mlflow.db")) as store, store:
        assert store.execute("SELECT run_uuid FROM runs").fetchall() == [(before.info.run_id,)]
        store.execute("UPDATE alembic_version SET version_num = 'future'")
    assert "It is unchanged; if a newer MLflow wrote it" in netrep(project, "publish").stderr
    assert schema("results/mlflow.db") == ("future",)


def test_a_failing_artifact_store_costs_no_metrics_and_catches_up(project):
    Path("results/artifacts").write_text("a file is in the folder's way")
    publish()
    (run,) = runs(project)
    assert run.data.metrics["test_accuracy"] > 0.8
    assert (run.info.status, run.data.tags["artifacts"]) == ("FINISHED", "missing")
    Path("results/artifacts").unlink()
    publish()
    assert runs(project)[0].data.tags["artifacts"] == "stored"
    assert {"test.svg", "MLmodel"} < {path.name for path in Path("results/artifacts").rglob("*")}


def counts(project):
    client = MlflowClient(f"sqlite:///{project}/results/mlflow.db")
    found = {
        e.name: len(client.search_runs([e.experiment_id])) for e in client.search_experiments()
    }
    return {name: count for name, count in found.items() if count}


def test_the_experiments_name_can_be_chosen(project, monkeypatch):
    monkeypatch.setenv("MLFLOW_EXPERIMENT_NAME", "lab")
    publish()
    assert counts(project) == {"lab": 1}


def test_a_user_who_may_only_read_the_experiment_gets_another(project, monkeypatch):
    create = MlflowClient.create_run

    def guarded(client, experiment, *more):
        if client.get_experiment(experiment).name == "netrep-models":
            raise MlflowException("Permission denied", PERMISSION_DENIED)
        return create(client, experiment, *more)

    monkeypatch.setattr(MlflowClient, "create_run", guarded)
    monkeypatch.setenv("MLFLOW_TRACKING_USERNAME", "second")
    for _ in range(2):
        publish()
        assert counts(project) == {"netrep-models-second": 1}


def test_the_advice_for_a_deleted_experiment_works_as_printed(project):
    publish()
    client = MlflowClient(f"sqlite:///{project}/results/mlflow.db")
    client.delete_experiment(runs(project)[0].info.experiment_id)
    advice = re.search(r"Run `(.+?)`", netrep(project, "publish").stderr)[1]
    subprocess.run(advice, shell=True, check=True)
    assert netrep(project, "publish").returncode == 0
    assert counts(project) == {"netrep-models": 1}
