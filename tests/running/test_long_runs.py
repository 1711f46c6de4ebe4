"""What a user sees of a run, and `status` and `clean`: through the commands."""

import copy
import os
import pty
import re
import shutil
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path

import polars as pl
import pytest
import yaml
from conftest import BEST, invoke, netrep, one_study, read_metrics, run_study, table, toy_table

from netrep.scoring.model import Model
from netrep.store.records import read_record

OWN = """
import pathlib, time
from sklearn.naive_bayes import GaussianNB

class Mine(GaussianNB):
    def fit(self, X, y):
        pathlib.Path("fitting").touch()
        while pathlib.Path("hold").exists():
            time.sleep(0.05)
        return super().fit(X, y)
"""
CONFIG = one_study(table("{data_dir}/t.csv"), classifiers=["knn", "mine"])
CONFIG["methods"] = {"mine": {"import": "mine.py:Mine"}}


def changed(neighbours=None, **study):
    config = copy.deepcopy(CONFIG)
    config["studies"]["s"] |= study
    if neighbours:
        config["methods"]["knn"] = {"base": "knn", "params": {"n_neighbors": neighbours}}
    return config


def save(config):
    Path("netrep.yaml").write_text(yaml.safe_dump(config))


def folders():
    """Returns the folder of every finished job."""
    return {path.parent for path in Path("results").rglob("record.json")}


@pytest.fixture(scope="module")
def first_run(tmp_path_factory):
    folder = tmp_path_factory.mktemp("first")
    (folder / "data").mkdir()
    frame = toy_table(folder / "data/t.csv")
    # This column gives the class away, which the audit warns of.
    telling = pl.col("size") + 100 * (pl.col("label") == "dos")
    frame.with_columns(telling=telling).write_csv(folder / "data/t.csv")
    (folder / "mine.py").write_text(OWN)
    result = netrep(folder, "run", config=CONFIG)
    assert result.returncode == 0, result.stderr
    (folder / "fitting").unlink()
    return folder, result


@pytest.fixture
def project(first_run, tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(first_run[0], tmp_path / "project", symlinks=True))
    return Path.cwd()


def test_progress_names_the_models_and_the_warnings_come_again_at_the_end(first_run):
    said = first_run[1].stderr
    assert re.search(r"\d of 7 done after [\d:]+; running: own / handcrafted / knn", said)
    assert "Finished job" not in said and "\r" not in said
    during, at_the_end = said.split("Warnings:\n")
    assert "telling" in during and "telling" in at_the_end
    assert "done after" not in at_the_end


def test_every_job_has_a_log_with_content(first_run):
    logs = list(first_run[0].glob("results/logs/**/*.log"))
    assert len(logs) == 8
    assert all("finished after" in log.read_text() for log in logs)


def test_a_terminal_gets_a_bar_in_place_of_the_lines(project):
    save(changed(seeds=[1]))
    ours, theirs = pty.openpty()
    command = [sys.executable, "-m", "netrep.cli", "run"]
    process = subprocess.Popen(command, stdin=subprocess.DEVNULL, stdout=theirs, stderr=theirs)
    os.close(theirs)
    said = b""
    with suppress(OSError), open(ours, "rb", buffering=0) as terminal:  # noqa: PTH123
        while piece := terminal.read(4096):
            said += piece
    assert process.wait() == 0
    assert re.search(rb"\r\x1b\[K\[[#.]{20}\] \d of 4 done", said)
    assert not re.search(rb"\n\d of 4 done", said)


def test_the_graph_names_the_dataset_the_representation_and_the_classifier(project):
    graph = netrep(project, "run", "--dag").stdout
    for name in "dataset: own", "representation: handcrafted", "classifier: knn":
        assert name in graph


def edit(file, old, new):
    Path(file).write_text(Path(file).read_text().replace(old, new))


@pytest.mark.parametrize(
    ("config", "change", "expected"),
    [
        (changed(classifiers=["knn", "qda"]), None, {"qda": "new"}),
        (changed(3), None, {"knn": "changed setting (knn.n_neighbors)"}),
        (CONFIG, ("mine.py", "0.05", "0.1"), {"mine": "changed code (mine)"}),
        (CONFIG, ("data/t.csv", "ssh", "ftp"), {"knn": "changed data", "mine": "changed data"}),
    ],
)
def test_a_dry_run_names_the_models_and_says_why(project, config, change, expected):
    before = folders()
    if change:
        edit(*change)
    said = netrep(project, "run", "-n", config=config).stdout
    assert dict(re.findall(r"own / handcrafted / (\w+) +(.+)", said)) == expected
    assert folders() == before


def test_moving_or_copying_the_data_repeats_nothing(project):
    shutil.copytree("data", "elsewhere/deeper")
    shutil.rmtree("data")
    result = netrep(project, "run", config=CONFIG | {"data_dir": str(project / "elsewhere/deeper")})
    assert "Nothing to be done" in result.stderr


def test_status_tells_done_from_waiting_and_failed(project):
    assert "s: 2 done, 0 running, 0 waiting, 0 failed" in invoke("status")
    assert netrep(project, "run", config=changed(5000)).returncode == 1
    save(changed(5000, classifiers=["knn", "mine", "qda"]))
    said = invoke("status")
    assert "s: 1 done, 0 running, 1 waiting, 1 failed" in said
    assert re.search(r"/ knn +failed +ValueError: Expected n_neighbors", said)


def test_clean_removes_just_what_no_study_uses(project):
    old = folders()
    before = {row["classifier"]: Path(row["model"]) for row in read_metrics(project, "s")}
    assert netrep(project, "run", config=changed(3)).returncode == 0
    both = folders()
    assert "Would remove 1 folder" in invoke("clean", "--dry-run")
    assert folders() == both > old
    invoke("clean")
    assert folders() == both - {before["knn"]}
    assert "Nothing to be done" in netrep(project, "run").stderr
    assert len(Model(BEST, trust=["mine.py"]).score("data/t.csv")) == 600


def test_clean_keeps_the_last_run_after_an_edit_and_the_studies_of_other_configs(project):
    before = folders()
    for config in changed(3), {"studies": {"t": CONFIG["studies"]["s"] | {"classifiers": "qda"}}}:
        save(CONFIG | config)
        invoke("clean")
        assert folders() == before


def test_clean_keeps_a_folder_whose_file_is_a_datasets_source(here):
    toy_table("t.csv")
    run_study(one_study(table("t.csv")))
    (source,) = Path("results/tables").glob("*/flows.parquet")
    shutil.rmtree("results/studies")
    save(one_study(table(str(source))))
    invoke("clean")
    assert folders() == {source.parent}


def test_status_sees_a_running_job_and_clean_leaves_its_run_alone(project):
    Path("hold").touch()
    save(changed(seeds=[1], representations="log-scaled"))
    run = subprocess.Popen([sys.executable, "-m", "netrep.cli", "run"], stdin=subprocess.DEVNULL)
    try:
        while not Path("fitting").exists():
            assert run.poll() is None
            time.sleep(0.05)
        assert re.search(r"/ mine \(seed 1\) +running", invoke("status"))
        # Now nothing but the run itself says that its folders are in use.
        save({"run": ["demo"]})
        (plan,) = Path("results/studies/s").glob("plan-*.json")
        hidden = plan.rename("hidden")
        invoke("clean")
        hidden.rename(plan)
    finally:
        Path("hold").unlink()
    assert run.wait() == 0
    assert len(read_metrics(project, "s")) == 2
    assert not list(Path("results/representations/own").glob("handcrafted-*"))


def test_the_version_is_the_one_that_records_have(project):
    assert netrep(project, "--version").stdout == f"netrep {read_record(BEST).netrep}\n"
