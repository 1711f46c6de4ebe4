"""A job's folder is named by what determines it, so the names say what would run again."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from conftest import ROOT, one_study, plan_of
from packets import ethernet, pcap, udp

from netrep import fingerprint, jobs
from netrep.errors import NetrepError

MODELS = {f"own / {r} / {c}" for r in ("handcrafted", "cnn") for c in ("knn", "elm-rbf")}
CNN = {"own / cnn", "own / cnn / knn", "own / cnn / elm-rbf"}
AFTER_LABELS = {"labels", "own", "own / handcrafted", "own / cnn", *MODELS}


@pytest.fixture
def project(here, monkeypatch):
    """With a copy of the source, for tests to edit."""
    shutil.copytree(ROOT / "src/netrep", "src", ignore=shutil.ignore_patterns("__pycache__"))
    monkeypatch.setattr(fingerprint, "PACKAGE", here / "src")
    Path("a.pcap").write_bytes(pcap([ethernet(udp(b"old"))]))
    Path("a.csv").write_text("0\n")
    yield
    forget_code()


def forget_code():
    fingerprint.code_of.cache_clear()
    fingerprint._parse.cache_clear()


def config(methods=None, **changes):
    dataset = {
        "format": "capture",
        "files": "a.pcap",
        "labels": {"from": "packets", "files": "a.csv"},
    }
    study = {"representations": ["handcrafted", "cnn"], "classifiers": ["knn", "elm-rbf"]}
    return one_study(dataset, **study | changes) | {"methods": methods}


def planned(**changes):
    forget_code()
    found = plan_of(config(**changes))[0].jobs.values()
    return {job.folder: job.title if job.about else job.folder.split("/")[1] for job in found}


def new_since(before, **changes):
    return {title for folder, title in planned(**changes).items() if folder not in before}


@pytest.mark.parametrize(
    ("changes", "expected"),
    [
        ({}, set()),
        ({"alarm_budget": 0.2, "select_by": "roc_auc"}, set()),
        ({"epochs": 5}, CNN),
        ({"classifiers": ["knn", "qda"]}, {"own / handcrafted / qda", "own / cnn / qda"}),
        (
            {"methods": {"knn": {"base": "knn", "params": {"n_neighbors": 3}}}},
            {"own / handcrafted / knn", "own / cnn / knn"},
        ),
        ({"task": "multiclass"}, AFTER_LABELS - {"labels"}),
    ],
)
def test_a_setting_reaches_only_the_jobs_that_use_it(project, changes, expected):
    assert new_since(planned(), **changes) == expected


@pytest.mark.parametrize(
    ("file", "old", "new", "expected"),
    [
        ("networks/cnn.py", "# Each pooling", "# Every pooling", set()),
        ("networks/cnn.py", "Table 1.", "Table one.", set()),
        ("networks/lstm.py", "UNITS = 128", "UNITS = 64", set()),
        ("evaluation/metrics.py", "1e-9", "1e-8", set()),
        ("catalog.py", '"One tree"', '"A tree"', set()),
        ("networks/layers.py", "[1, 2, 4, 7]", "[1, 2, 4]", CNN),
        (
            "classifiers/elm.py",
            "2048",
            "1024",
            {"own / handcrafted / elm-rbf", "own / cnn / elm-rbf"},
        ),
        ("capture/tracker.py", "HOLES = 8", "HOLES = 9", AFTER_LABELS | {"flows"}),
    ],
)
def test_an_edit_reaches_only_the_jobs_that_run_it(project, file, old, new, expected):
    before, path = planned(), Path("src", file)
    assert old in path.read_text()
    path.write_text(path.read_text().replace(old, new))
    assert new_since(before) == expected


def test_a_new_torch_reaches_only_the_networks(project, monkeypatch):
    before, version = planned(), fingerprint._version
    monkeypatch.setattr(fingerprint, "_version", lambda n: "99" if n == "torch" else version(n))
    assert new_since(before) == CNN


def test_new_labels_under_an_old_time_count_but_need_no_metering_and_touch_does_not(project):
    before, old = planned(), Path("a.csv").stat()
    Path("a.pcap").touch()
    assert new_since(before) == set()
    Path("a.csv").write_text("1\n")
    os.utime("a.csv", ns=(old.st_atime_ns, old.st_mtime_ns))
    assert new_since(before) == AFTER_LABELS


def test_a_job_refuses_a_file_that_changed_since_the_plan(project):
    forget_code()
    job = next(iter(plan_of(config())[0].jobs.values()))
    Path("a.pcap").write_bytes(pcap([ethernet(udp(b"new"))]))
    with pytest.raises(NetrepError, match="changed during the run"):
        jobs.run(job)
    assert not list(Path("results/flows").iterdir())


@pytest.mark.parametrize(
    ("code", "absent"),
    [
        (
            "from netrep.workflow import Workflow; Workflow({}, None).study('demo')",
            {"torch", "sklearn", "mlflow", "numpy", "polars"},
        ),
        (
            "import netrep.jobs, netrep.classifiers.job, netrep.classifiers.elm, sklearn.ensemble",
            {"torch"},
        ),
        ("import netrep.training.trainer, netrep.networks.conv_ae", {"polars", "sklearn", "numba"}),
    ],
)
def test_each_stage_imports_only_what_it_needs(here, code, absent):
    script = f"{code}; import sys; print(*sys.modules)"
    assert not absent & set(
        subprocess.check_output([sys.executable, "-c", script], text=True).split()
    )
