"""What a released netrep has stored keeps opening, with the same scores. See released/make.py."""

import shutil
import tarfile
import zipfile
from pathlib import Path

import mlflow.pyfunc
import polars as pl
import pytest
from conftest import ROOT, read_metrics, runs
from conftest import netrep as command
from polars.testing import assert_frame_equal

import netrep

ARCHIVE = ROOT / "tests/released/records-2-exports-1.tar.xz"
with tarfile.open(ARCHIVE) as archive:
    SCORED = [
        Path(name).stem for name in archive.getnames() if Path(name).match("exports/*.parquet")
    ]


@pytest.fixture(scope="module")
def unpacked(tmp_path_factory):
    shutil.unpack_archive(ARCHIVE, folder := tmp_path_factory.mktemp("released"), filter="tar")
    return folder


@pytest.fixture
def project(unpacked, tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(unpacked, tmp_path / "project", symlinks=True))
    return Path.cwd()


def assert_same(scores, expected):
    """Another processor may round a network's sums in another way."""
    assert_frame_equal(scores, expected, rel_tol=1e-4, abs_tol=1e-5)


@pytest.mark.parametrize("name", SCORED)
def test_an_export_gives_its_scores_and_so_does_its_new_export(unpacked, monkeypatch, name):
    monkeypatch.chdir(unpacked)
    new = "new/demo.pcap" if name.startswith(("payloads", "own")) else "new.csv"
    trust = ["my_methods.py"] if name.startswith("own") else []
    netrep.Model(f"exports/{name}.netrep").export("again.netrep")
    for export in f"exports/{name}.netrep", "again.netrep":
        assert_same(
            netrep.Model(export, trust).score(new), pl.read_parquet(f"exports/{name}.parquet")
        )
    with zipfile.ZipFile("again.netrep") as packed:
        assert not any(b"dns" in packed.read(file) for file in packed.namelist() if "csv" in new)


def test_a_search_tree_that_the_release_could_not_score_gives_the_right_classes(project):
    scores = netrep.Model("exports/classes-one-hot-kd-tree.netrep").score("new.csv")
    assert (scores["prediction"] == pl.read_csv("new.csv")["label"]).mean() > 0.85


def assert_models_give_their_scores():
    stored = pl.read_parquet("scores.parquet").partition_by(
        "model", as_dict=True, include_key=False
    )
    assert len(stored) == 4
    for (model,), expected in stored.items():
        assert_same(netrep.Model(model).score("new.csv"), expected)


def test_results_and_mlflow_open_and_outlast_a_new_run(project):
    assert_models_give_their_scores()
    winner = netrep.metrics("kept")[0, "model"]
    expected = pl.read_parquet("scores.parquet").filter(model=winner).drop("model")
    assert_same(netrep.Model("results/studies/kept/best/table").score("new.csv"), expected)

    def stored_runs():
        found = (run for kind in ("models", "networks", "searches") for run in runs(project, kind))
        return {run.info.run_id: (run.data.params, run.data.metrics) for run in found}

    before = stored_runs()
    assert "8 models and 1 networks, with 1 searches" in command(project, "publish").stdout
    assert stored_runs() == before
    (run,) = runs(project, query="tags.winner = 'kept'")
    logged = mlflow.pyfunc.load_model(f"{run.info.artifact_uri}/model")
    assert_same(pl.from_pandas(logged.predict(["new.csv"]))[["score"]], expected[["score"]])

    assert command(project, "run").returncode == 0
    assert len(read_metrics(project, "kept")) == 4
    assert len(runs(project, query="tags.superseded = 'false'")) == 8  # with the hybrids' members
    assert stored_runs().items() > before.items()
    assert_models_give_their_scores()

    assert command(project, "clean").returncode == 0
    assert not Path(winner).exists()
    assert len(netrep.Model("results/studies/kept/best/table").score("new.csv")) == len(expected)
    assert "Nothing to be done" in command(project, "run").stderr
