"""A job's folder is named by what determines it, so the names say what would run again."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from conftest import ROOT, one_study, plan_of
from packets import ethernet, pcap, udp

from netrep.errors import NetrepError
from netrep.planning import fingerprint
from netrep.running import runner

MODELS = {f"own / {r} / {c}" for r in ("handcrafted", "cnn") for c in ("knn", "elm-rbf")}
CNN = {"own / cnn search", "own / cnn", "own / cnn / knn", "own / cnn / elm-rbf"}
PAIR = {"base": "vote-mean", "params": {"ranks": [1, 2]}}
VOTES = {"own / handcrafted / vote", "own / cnn / vote"}
AFTER_LABELS = {"labels", "own", "own audit", "own / handcrafted", *CNN, *MODELS}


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
    fingerprint._first_seen.cache_clear()


def config(methods=None, **changes):
    dataset = {
        "format": "capture",
        "files": "a.pcap",
        "labels": {"from": "packets", "files": "a.csv"},
    }
    study = {"representations": ["handcrafted", "cnn"], "classifiers": ["knn", "elm-rbf"]}
    return one_study(dataset, **study | {"trials": 32} | changes) | {"methods": methods}


def planned(**changes):
    forget_code()
    found = plan_of(config(**changes))[0].jobs.values()
    return {job.folder: title(job) for job in found}


def title(job):
    if job.stage in ("search", "audit"):
        return f"{job.title} {job.stage}"
    return job.title if job.about.dataset else job.folder.split("/")[1]


def new_since(before, **changes):
    return {title for folder, title in planned(**changes).items() if folder not in before}


@pytest.mark.parametrize(
    ("changes", "expected"),
    [
        ({}, set()),
        ({"alarm_budget": 0.2, "select_by": "roc_auc"}, set()),
        ({"epochs": 5}, CNN),
        ({"trials": 40}, CNN),
        ({"methods": {"cnn": {"base": "cnn", "params": {"patience": 3}}}}, CNN),
        ({"seeds": [0, 1]}, {"own / handcrafted", "own / cnn", *MODELS}),
        ({"classifiers": ["knn", "elm-rbf", "vote"], "methods": {"vote": PAIR}}, VOTES),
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
        ("networks/cnn.py", "A small picture", "A little picture", set()),
        ("networks/cnn.py", "Table 1.", "Table one.", set()),
        ("networks/lstm.py", "units: int = 128", "units: int = 64", set()),
        ("evaluation/quality.py", "1e-9", "1e-8", set()),
        ("report/style.py", "WIDTH = 10", "WIDTH = 11", set()),
        ("audit/findings.py", "0.97", "0.98", {"own audit"}),
        ("methods/catalog.py", '"One tree"', '"A tree"', set()),
        ("io/delimited.py", "save it as UTF-8 CSV", "save it again", set()),
        ("representations/encoders.py", "20_000", "30_000", set()),
        ("networks/cnn.py", "dropout / 2", "dropout / 3", CNN),
        ("training/draws.py", "REDRAWS = 1000", "REDRAWS = 999", CNN),
        ("compiled/lanes.py", "STRETCH = 32", "STRETCH = 16", CNN),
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


@pytest.mark.parametrize(
    ("library", "expected"),
    [
        ("torch", CNN),
        ("optuna", CNN),
        ("scikit-learn", AFTER_LABELS - {"labels", "own", "own audit"}),
        ("nfstream", AFTER_LABELS | {"flows"}),
        ("mlflow", set()),
        ("category-encoders", set()),
    ],
)
def test_a_new_version_reaches_only_the_jobs_that_use_it(project, monkeypatch, library, expected):
    before, version = planned(), fingerprint._version
    monkeypatch.setattr(fingerprint, "_version", lambda n: "99" if n == library else version(n))
    assert new_since(before) == expected


def test_another_study_adds_only_its_new_cells(project):
    before, both = planned(), config()
    both["studies"]["t"] = both["studies"]["s"] | {
        "representations": "cnn",
        "classifiers": ["knn", "svm"],
    }
    found = plan_of(both, "t")[0].jobs
    assert [title(found[folder]) for folder in found if folder not in before] == ["own / cnn / svm"]


@pytest.mark.parametrize(
    ("file", "added", "expected"),
    [
        ("mine.py", "# a remark", set()),
        ("mine.py", "x = 1", {"own / handcrafted / mine", "own / cnn / mine"}),
        ("helpers/shapes.py", "x = 1", {"own / handcrafted / mine", "own / cnn / mine"}),
        ("unused.py", "x = 1", set()),
    ],
)
def test_a_users_file_and_what_it_imports_reach_only_its_jobs(project, file, added, expected):
    Path("helpers").mkdir()
    Path("helpers/shapes.py").write_text("import yaml\n")
    Path("mine.py").write_text("from helpers import shapes\nclass Mine: ...\n")
    own = {"methods": {"mine": {"import": "mine.py:Mine"}}, "classifiers": ["knn", "mine"]}
    before = planned(**own)
    with Path(file).open("a") as opened:
        print(added, file=opened)
    assert new_since(before, **own) == expected


def test_the_conda_environment_pins_every_library_of_every_job_as_the_constraints_do():
    pins = dict(re.findall(r"([\w-]+)==(\S+)", (ROOT / "envs/netrep.yaml").read_text()))
    constraints = (ROOT / "envs/constraints.txt").read_text().lower().replace("_", "-").split()
    assert {f"{name}=={pin}".replace("_", "-") for name, pin in pins.items()} <= set(constraints)
    forget_code()
    package = ROOT / "src/netrep"
    stages = "audit capture compiled datasets networks training representations classifiers".split()
    stages += ["splitting", "evaluation", "report"]
    files = [path for stage in stages for path in (package / stage).rglob("*.py")]
    modules = [".".join(path.relative_to(package.parent).with_suffix("").parts) for path in files]
    used = fingerprint.code_of(*modules, "netrep.running.runner", "netrep.running.outcome")
    assert set(used.versions) <= set(pins)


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
        runner.run(job)
    assert not list(Path("results/flows").iterdir())


@pytest.mark.parametrize("is_undone", [False, True])
def test_a_job_refuses_code_that_changed_even_if_only_while_it_was_imported(project, is_undone):
    forget_code()
    job = next(iter(plan_of(config())[0].jobs.values()))
    source = Path("src/capture/tracker.py")
    source.write_text((planned_text := source.read_text()) + "x = 1\n")
    if is_undone:
        forget_code()
        fingerprint.code_of(*job.modules)  # as the process does that the job is a fork of
        source.write_text(planned_text)
    with pytest.raises(NetrepError, match="Its code or a library changed"):
        runner.run(job)


@pytest.mark.parametrize(
    ("code", "absent"),
    [
        (
            "import netrep.running.workflow; from netrep.config import schema; "
            "from netrep.planning import plan; plan.Plan(schema.load_config({})).study('demo')",
            {"torch", "sklearn", "mlflow", "numpy", "polars"},
        ),
        (
            "import netrep.running.runner, netrep.scoring.model, netrep.classifiers.job, "
            "netrep.classifiers.elm, sklearn.ensemble",
            {"torch"},
        ),
        ("import netrep.training.trainer, netrep.networks.conv_ae", {"polars", "sklearn"}),
    ],
)
def test_each_stage_imports_only_what_it_needs(here, code, absent):
    script = f"{code}; import sys; print(*sys.modules)"
    assert not absent & set(
        subprocess.check_output([sys.executable, "-c", script], text=True).split()
    )
