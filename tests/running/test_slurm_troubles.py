"""A real Slurm that stops, forgets its jobs, kills them at their time limit, or bars a user."""

import os
import shutil
import subprocess
import sys
import time
from pathlib import Path
from types import SimpleNamespace

import pytest
import yaml
from conftest import one_study, read_metrics, table, toy_table

from netrep.running import executor
from slurm import cluster

on_slurm = pytest.mark.skipif(
    not shutil.which("slurmctld") or os.geteuid() != 0, reason="it needs root, and Slurm"
)
SLOW = """
import os, pathlib, signal, time
from netrep.networks.dca import DCA

class Slow(DCA):
    def train(self, mode=True):
        "Holds the third epoch of the first job up, until Slurm ends that job."
        self.epochs = getattr(self, "epochs", 0) + mode
        if self.epochs == 3 and not pathlib.Path("held").exists():
            pathlib.Path("held").write_text(os.environ["SLURM_JOB_ID"])
            signal.signal(signal.SIGTERM, signal.SIG_DFL)  # Lightning would wait for the batch
            time.sleep(600)
        return super().train(mode)
"""


def wait_for(condition, run):
    while not condition():
        assert run.poll() is None, Path("output").read_text()
        time.sleep(0.2)


@on_slurm
def test_a_run_outlasts_a_stopped_controller_and_a_network_its_time_limit(here):
    toy_table("t.csv")
    Path("slow.py").write_text(SLOW)
    config = one_study(table("t.csv"), representations="slow", classifiers="qda", epochs=4)
    config["methods"] = {"slow": {"import": "slow.py:Slow"}}
    Path("netrep.yaml").write_text(yaml.safe_dump(config))
    command = [sys.executable, "-m", "netrep.cli", "run", "--profile=slurm", "--retries=0"]
    command += ["--slurm-init-seconds-before-status-checks=1", "--slurm-status-attempts=1"]
    command += ["--seconds-between-status-checks=1", "--latency-wait=5"]

    with (
        cluster(here / "slurm-state", False, min_job_age=5) as login,
        Path("output").open("w") as out,
    ):
        run = subprocess.Popen([*login, "env", "-C", here, *command], stdout=out, stderr=out)
        # The controller stops while the first job runs, and until the executor has missed it.
        wait_for(lambda: any(Path("results/logs/tables").glob("*")), run)
        Path("slurm-state/stopped").touch()
        subprocess.run([*login, "pkill", "slurmctld", "--exact"], check=True)
        wait_for(lambda: "Slurm does not answer" in Path("output").read_text(), run)
        Path("slurm-state/stopped").unlink()

        wait_for(lambda: Path("held").exists(), run)
        limit = ["scontrol", "update", f"JobId={Path('held').read_text()}", "EndTime=now+1"]
        subprocess.run([*login, *limit], check=True)
        assert run.wait(200) == 0, Path("output").read_text()

    assert "Time limit exhausted" in Path("slurm-state/slurmctld.log").read_text()
    (log,) = Path("results/logs/representations/own").glob("slow-*.log")
    assert "resuming after epoch 2" in log.read_text()
    assert len(read_metrics(here, "s")) == 1


@on_slurm
def test_a_partition_that_refuses_the_user_is_not_chosen(here):
    script = """
from netrep.config.schema import Cluster
from netrep.running.partitions import ClusterSettings, choose
found = choose(ClusterSettings(**Cluster().model_dump()))
print(found.usual.name, found.for_gpus.name)
"""
    with cluster(here / "slurm", gpus=True) as login:

        def chosen():
            return subprocess.check_output(
                [*login, sys.executable, "-c", script], text=True
            ).split()

        assert chosen() == ["cpu", "cpu"]
        subprocess.run(
            [*login, "scontrol", "update", "Partition=cpu", "AllocNodes=none"], check=True
        )
        assert chosen() == ["accelerated", "accelerated"]


def test_a_job_that_was_preempted_or_has_left_the_queue_gets_a_final_state(here):
    Path("made").mkdir()
    outputs = {"1": "lacking", "2": "lacking", "3": "made", "4": "lacking"}
    active = [
        SimpleNamespace(external_jobid=number, job=SimpleNamespace(output=[output]))
        for number, output in outputs.items()
    ]
    states = {"1": "RUNNING", "2": "PREEMPTED"}
    expected = {"1": "RUNNING", "2": "FAILED", "3": "COMPLETED", "4": "FAILED"}
    assert executor._settled(states, active, lists_every_live_job=True) == expected
    # Accounting lists a new job late, so there a missing one may yet be running.
    assert executor._settled(states, active, False) == {"1": "RUNNING", "2": "FAILED"}
