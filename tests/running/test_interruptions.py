"""kill -9 and a full disk, with the real Snakemake."""

import os
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest
import yaml
from conftest import netrep, one_study, plan_of, read_metrics, run_study, runs

from netrep.running import runner
from netrep.running.logs import explain
from netrep.store.files import remove
from netrep.store.records import is_finished

CONFIG = one_study(
    {"format": "demo", "size": 400},
    representations=["cnn"],
    classifiers=["extra-trees"],
    epochs=8,
    trials=1,
)
# What shows that each stage is under way.
STAGES = [
    "synthetic/.*.part",
    "flows/.*.part",
    "labels/.*.part",
    "splits/.*.part",
    "audits/.*.part",
    "work/search/*/*.checkpoint",
    "work/represent/*/*.checkpoint",
    "models/*/*/.*.part",
    "models/*/*/[!.]*",  # the job is done, and Snakemake has not heard of it
    "studies/s/.*.part",
]


def scores(rows):
    return [{k: v for k, v in row.items() if not k.endswith("_seconds")} for row in rows]


@pytest.fixture(scope="module")
def unbroken(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(tmp_path_factory.mktemp("unbroken"))
        return scores(run_study(CONFIG))


def start():
    Path("c.yaml").write_text(yaml.safe_dump(CONFIG))
    command = [sys.executable, "-m", "netrep.cli", "run", "-c1", "--configfile", "c.yaml"]
    with Path("output").open("a") as output:
        return subprocess.Popen(command, stderr=output, stdout=output, start_new_session=True)


def wait_for(pattern, process):
    while not any(Path("results").glob(pattern)):
        assert process.poll() is None, f"{pattern} never showed\n" + Path("output").read_text()
        time.sleep(0.001)


def assert_nothing_passes_for_whole():
    for job in plan_of(CONFIG)[0].jobs.values():
        assert is_finished(job.folder) == Path(job.folder).exists()


def test_after_a_kill_in_each_stage_the_same_command_finishes(here, unbroken):
    for pattern in STAGES:
        process = start()
        wait_for(pattern, process)
        os.killpg(process.pid, signal.SIGKILL)
        process.wait()
        assert_nothing_passes_for_whole()
    assert start().wait() == 0
    assert scores(read_metrics(here, "s")) == unbroken
    assert Path("output").read_text().count("resuming after epoch") == 2
    assert [len(runs(here, kind)) for kind in ("models", "networks", "searches")] == [1, 1, 3]
    assert not list(Path("results").rglob("*.part"))


def test_a_job_that_outlives_snakemake_is_not_done_twice_and_a_live_run_keeps_its_lock(
    here, unbroken
):
    first = start()
    wait_for("work/search/*/*.checkpoint", first)
    os.killpg(first.pid, signal.SIGSTOP)
    assert "cannot be locked" in netrep(here, "run", config=CONFIG).stderr
    first.kill()
    first.wait()
    second = start()
    while Path("output").read_text().count("Job stats") < 2:
        time.sleep(0.1)
    time.sleep(3)  # in which its copy of the search starts
    os.killpg(first.pid, signal.SIGCONT)
    assert second.wait() == 0
    assert Path("output").read_text().count("default complete") == 1
    assert scores(read_metrics(here, "s")) == unbroken


@pytest.fixture
def small_disk(tmp_path, monkeypatch):
    if subprocess.run(["mount", "-t", "tmpfs", "-o", "size=24m", "small", tmp_path]).returncode:
        pytest.skip("only root can mount a small disk")
    monkeypatch.chdir(tmp_path)
    yield tmp_path
    subprocess.run(["umount", "--lazy", tmp_path], check=True)


def fill(leave):
    remove(Path("ballast"))
    disk = os.statvfs(".")
    Path("ballast").write_bytes(bytes(disk.f_bavail * disk.f_bsize - leave))


def test_a_full_disk_in_each_stage_leaves_nothing_that_passes_for_whole(small_disk, unbroken):
    for job in plan_of(CONFIG)[0].jobs.values():
        fill(4096 * (job.stage in ("meter", "split", "search_round", "represent", "classify")))
        with pytest.raises(Exception) as caught:
            runner.run(job)
        assert explain(caught.value, Path("log")) == "The disk is full: make room, and run again."
        assert not Path(job.folder).exists()
        remove(Path("ballast"))
        if job.stage != "classify":
            runner.run(job)

    fill(150_000)  # enough for Snakemake's own files, but neither for a model nor for MLflow
    result = netrep(small_disk, "run", config=CONFIG)
    assert result.returncode == 1
    assert "own / cnn / extra-trees: The disk is full" in result.stderr
    assert "Traceback" not in result.stderr
    assert_nothing_passes_for_whole()
    remove(Path("ballast"))
    assert netrep(small_disk, "run", config=CONFIG).returncode == 0
    assert scores(read_metrics(small_disk, "s")) == unbroken
    assert len(runs(small_disk)) == 1
