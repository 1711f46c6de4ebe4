"""Through `--profile slurm`, on a real Slurm."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
import yaml
from conftest import ROOT, netrep, one_study, read_metrics, runs, table, toy_table

from netrep.store.records import read_record
from slurm import cluster, submitted

pytestmark = pytest.mark.skipif(
    not shutil.which("slurmctld") or os.geteuid() != 0,
    reason="it needs root, and Debian's slurmctld, slurmd, slurm-client and iproute2",
)
BIN = Path(sys.executable).parent
QUICK = ["--slurm-init-seconds-before-status-checks", "1", "--seconds-between-status-checks", "1"]
GREEDY = """
import time
import numpy as np
from sklearn.naive_bayes import GaussianNB

class Greedy(GaussianNB):
    def fit(self, X, y):
        ballast = np.ones(3_200_000_000, np.uint8)  # more than a bundle of three gets at first
        time.sleep(4)  # Slurm looks once a second
        return super().fit(X, y * ballast[0])
"""


def on(login, folder, *command):
    # The login node has no network but loopback, and neither have the jobs.
    arguments = [*login, "env", "-C", folder, *command]
    return subprocess.run(arguments, capture_output=True, text=True, timeout=900)


def outcome(folder):
    times = ("fit_seconds", "predict_seconds", "represent_seconds")
    return [row | dict.fromkeys(times) for row in read_metrics(folder, "s")]


def test_a_study_with_a_search_gives_a_local_runs_metrics(tmp_path):
    project, local = tmp_path / "project", tmp_path / "local"
    for name in "workflow", "profiles", "config", "envs":
        shutil.copytree(ROOT / name, project / name)
    for name in "Snakefile", "slurm":
        shutil.copy(ROOT / name, project, follow_symlinks=False)
    config = one_study(
        table("t.csv"), representations=["cnn"], classifiers=["qda", "greedy"], trials=8, epochs=3
    )
    config["methods"] = {"greedy": {"import": "greedy.py:Greedy"}}
    config["cluster"] = {"partition": ["secret", "cpu"], "max_hours": 2, "max_gigabytes": 9}
    config["cluster"]["gpu_partition"] = "accelerated"
    local.mkdir()
    for folder in project, local:
        toy_table(folder / "t.csv")
        (folder / "greedy.py").write_text(GREEDY)
        (folder / "c.yaml").write_text(yaml.safe_dump(config))
    threads = ["--set-threads", "represent=2"]
    # This stand-in notes each call from within a job.
    (tmp_path / "sinfo").write_text(
        f'#!/bin/sh\necho "$SLURM_JOB_ID" >> {tmp_path}/asked\nexec {shutil.which("sinfo")} "$@"\n'
    )
    (tmp_path / "sinfo").chmod(0o755)
    path = f"{tmp_path}:{os.environ['PATH']}"

    with cluster(tmp_path / "slurm", gpus=True) as login:
        command = [BIN / "snakemake", "--profile", "slurm", *QUICK, *threads]
        result = on(login, project, f"PATH={path}", *command, "--configfile", "c.yaml")
        assert result.returncode == 0, result.stderr
        data, *trials, network, starved, fed = every = submitted(login)

    assert data["Comment"].startswith("rule_data")  # reading, splitting and auditing, in one job
    assert (tmp_path / "asked").read_text().isspace()
    assert re.search(r"Expect roughly [\d.]+ CPU hours, [\d.]+ GPU hours", result.stderr)
    assert len(trials) == 2 + 3
    assert trials[1]["StartTime"] < trials[0]["EndTime"]
    for job in every:
        assert job["TimeLimit"] <= "02:00:00"
        assert int(job["MinMemoryNode"].replace("G", "000").removesuffix("M")) <= 9000
    for job in *trials, network:
        assert job["Partition"] == "accelerated"
        assert job["NumCPUs"] == ("2" if job is network else "1")
        assert job["TresPerJob"] == "gres:gpu:1"
        assert job["TimeLimit"] <= "01:00:00"
    for job in data, starved, fed:
        assert job["Partition"] in ("secret", "cpu")
        assert "gpu" not in job.get("TresPerJob", "") + job["TRES"]
    assert starved["JobState"] != fed["JobState"] == "COMPLETED"
    assert "exceeded memory limit" in (tmp_path / "slurm/slurmd.log").read_text() + "".join(
        path.read_text() for path in project.glob(".snakemake/slurm_logs/**/*.log")
    )
    assert starved["TimeLimit"] < fed["TimeLimit"]
    assert read_record(next(project.glob("results/representations/own/cnn-*"))).threads == 2
    assert (len(runs(project)), len(runs(project, "searches"))) == (2, 1 + 1 + 8)

    assert netrep(local, "run", "--cores", 2, *threads, "--configfile", "c.yaml").returncode == 0
    assert outcome(project) == outcome(local)


def test_the_command_finds_the_profile_and_a_cluster_without_gpus_keeps_what_finished(tmp_path):
    toy_table(tmp_path / "t.csv")
    config = one_study(
        table("t.csv"), representations=["cnn-1d"], classifiers=["broken", "qda"], epochs=2
    )
    config["methods"] = {"broken": {"base": "knn", "params": {"n_neighbors": 5000}}}
    command = [BIN / "netrep", "run", "--profile=slurm", "--retries=0", *QUICK, "--configfile", "c"]

    with cluster(tmp_path / "cluster", gpus=False) as login:
        (tmp_path / "c").write_text(yaml.safe_dump(config | {"cluster": {"partition": "cpus"}}))
        assert "Slurm has no 'cpus'; did you mean 'cpu'?" in on(login, tmp_path, *command).stderr
        (tmp_path / "c").write_text(yaml.safe_dump(config))
        result = on(login, tmp_path, *command)
        jobs = submitted(login)

    assert [job["JobState"] for job in jobs] == ["COMPLETED", "COMPLETED", "FAILED"], result.stderr
    assert not any("TresPerJob" in job for job in jobs)
    assert [row["classifier"] for row in read_metrics(tmp_path, "s")] == ["qda"]
    assert "own / cnn-1d / broken: ValueError: Expected n_neighbors" in result.stderr
