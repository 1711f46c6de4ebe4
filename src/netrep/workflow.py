"""What the Snakefile asks of the package, and what happens around a run."""

import fcntl
import logging
import os
import re
import subprocess
import sys
from collections.abc import Callable, Iterable
from contextlib import suppress
from dataclasses import asdict
from functools import cache, partial
from pathlib import Path
from typing import Any

from snakemake.exceptions import WorkflowError
from snakemake.io import ancient

from netrep import cluster, fingerprint
from netrep.errors import one_line
from netrep.files import read_json, remove, write_json
from netrep.forks import Forks
from netrep.jobs import Job, is_current
from netrep.layout import FOLDERS, OF_STUDY, STUDIES, WORK
from netrep.outcome import tell_outcome
from netrep.progress import log
from netrep.syntax import digest

FROZEN = "NETREP_PLAN"  # names the file from which a cluster's nodes take their jobs
# What a job asks for where there is no cluster.
ELSEWHERE = {"mem_mb": 0, "runtime": 0, "gpu": 0, "slurm_partition": None, "slurm_account": None}
FITS = "search", "represent", "classify"  # the stages whose results may differ from run to run
SLOWER = "cnn conv_ae denoise_ae lstm attention_encoder unet".split()  # each than the one before


class Workflow:
    def __init__(self, user_config: dict[str, Any], snakemake: Any) -> None:
        log.handlers, log.propagate = [logging.StreamHandler()], False
        log.setLevel(logging.INFO)
        self.snakemake, root = snakemake, Path(snakemake.basedir)
        self.environment = str(root / "envs" / "netrep.yaml")
        self.asked: dict[str, dict[str, Any]] = {}
        self.studies: list[str] = []
        self.forks, self._is_current = Forks(), cache(is_current)
        if snakemake.remote_exec:
            # As they were planned, so that the user may edit the config during the run.
            frozen = read_json(Path(os.environ[FROZEN]))
            self.jobs = {folder: Job(**fields) for folder, fields in frozen["jobs"].items()}
            self.cluster = cluster.Cluster(frozen["cluster"], self.jobs)
            return

        from netrep.config import load_config
        from netrep.plan import Plan

        if "conda" in map(str, snakemake.deployment_settings.deployment_method):
            fingerprint.PINNED |= re.findall(r"([\w-]+)==(\S+)", Path(self.environment).read_text())
        with one_line():
            self.config = load_config(user_config, root)
        self.plan, self.studies = Plan(self.config), list(self.config.studies)
        self.jobs = self.plan.jobs
        self.cluster = cluster.Cluster(self.config.cluster.model_dump(), self.jobs)
        with suppress(OSError):
            self._clear_stale_locks()

    def study(self, name: str) -> dict[str, Any]:
        with one_line():
            return self.asked.setdefault(name, self.plan.study(name))

    def study_inputs(self, name: str) -> list[str]:
        """The plan's name changes with it, so metrics.csv follows even without .snakemake/."""
        study = self.study(name)
        plan = f"{STUDIES}/{name}/plan-{digest(study)}.json"
        return [plan, *self._checked([*study["audits"], *study["models"], *study["needed"]])]

    def targets(self, names: list[str], named: Iterable[str]) -> list[str]:
        """With the models, or a table of those that once finished would pass for whole.

        `named` is all that the command line asks for, so that one message covers it.
        """
        with one_line():
            self.plan.check_files([*names, *sorted(set(named) & set(self.studies))])
        tables = [f"{STUDIES}/{name}/{file}" for name in names for file in OF_STUDY]
        return tables + [path for name in names for path in self.study_inputs(name)]

    def parents(self, stage: str) -> Any:
        """Not source files: their checksums are in the name, and `touch` must not count."""

        def inputs(job: Job) -> list[str]:
            settings = self.snakemake.dag_settings
            may_run = self.snakemake.remote_exec or settings.forceall or settings.forcerun
            may_run = may_run or settings.forcetargets or not self._is_current(job.folder)
            # Data that is made again comes out the same, so it is no reason to repeat a job.
            return [
                parent if self.jobs[parent].stage in FITS else ancient(parent)
                for parent in self._checked(job.parents)
                if may_run or self.jobs[parent].stage in FITS or self._is_current(parent)
            ]

        return self._of(stage, inputs)

    def run(self, folder: str, threads: int, conda: str | None) -> None:
        job = self.jobs[folder]
        python = str(Path(conda, "bin", "python").absolute()) if conda else sys.executable
        if not self.forks.call("netrep.jobs:main", asdict(job), job.modules, threads, python):
            raise WorkflowError(f"{job.title} did not finish.")

    def evaluate(self, name: str) -> None:
        if not self.forks.call("netrep.outcome:evaluate", self.study(name), []):
            raise WorkflowError(f"The report of '{name}' did not finish.")

    def threads(self, stage: str) -> Any:
        # Counted again when more jobs have been planned.
        alike = cache(lambda _planned: sum(job.stage == stage for job in self.jobs.values()))

        def count(job: Job) -> int:
            if self._is_on_cluster():
                return self.cluster.threads(job)
            # Several jobs at once beat one on many threads.
            sharers = 4 if cluster.is_network(job) else 1
            if stage in ("meter", "read"):
                sharers = alike(len(self.jobs))
            return (
                min(max(self.snakemake.cores // sharers, 1), 8) if cluster.is_parallel(job) else 1
            )

        return self._of(stage, count)

    def priority(self, stage: str) -> Any:
        """The audit speaks before any training. Then the longest jobs, so that no core idles."""

        def rank(job: Job) -> int:
            module = job.settings.get("method", {}).get("network", "").partition(":")[0]
            slowness = SLOWER.index(name) + 1 if (name := module.split(".")[-1]) in SLOWER else 0
            return {"audit": 50, "search": 20, "represent": 20}.get(stage, 0) + slowness

        return self._of(stage, rank)

    def group(self, stage: str) -> Any:
        def name(job: Job) -> str | None:
            bundle = self.cluster.bundle(job) if self._is_on_cluster() else None
            if bundle and stage == "classify":  # they do not depend on each other
                self.snakemake.group_settings.group_components.setdefault(bundle, 12)
            return bundle

        return self._of(stage, name)

    def resources(self, stage: str) -> dict[str, Any]:
        def value(key: str, wildcards: Any, attempt: int) -> Any:
            if not self._is_on_cluster():
                return ELSEWHERE[key]
            return self._of(stage, lambda job: self.cluster.resources(job, attempt)[key])(wildcards)

        return {key: partial(value, key) for key in ELSEWHERE}

    def start(self) -> None:
        if self._is_on_cluster():
            jobs = {folder: asdict(job) for folder, job in self.jobs.items()}
            frozen = {"jobs": jobs, "cluster": self.cluster.settings}
            os.environ[FROZEN] = str(WORK / "plans" / f"{digest(frozen)}.json")
            with one_line():
                write_json(Path(os.environ[FROZEN]), frozen)
        # It publishes until its input closes, so it ends with this process, however that ends.
        command = [sys.executable, "-m", "netrep.cli", "publish", "--follow"]
        self.publisher = subprocess.Popen(command, stdin=subprocess.PIPE)

    def finish(self) -> None:
        """After a good run or a bad one: the rankings, then what did not finish and why."""
        assert self.publisher.stdin
        self.publisher.stdin.close()
        with one_line():
            try:
                problems = [
                    p for study in self.asked.values() for p in tell_outcome(study, self.jobs)
                ]
            finally:
                self.publisher.wait()
        for problem in problems:
            print(f"netrep: {problem}", file=sys.stderr)

    def _checked(self, folders: list[str]) -> list[str]:
        """Have Snakemake make those again that are there, but have lost a file or are stale."""
        if not self.snakemake.remote_exec:
            spoilt = (f for f in folders if not self._is_current(f) and Path(f).exists())
            self.snakemake.dag.forcefiles.update(spoilt)
        return folders

    def _of(self, stage: str, answer: Callable[[Job], Any]) -> Callable[[Any], Any]:
        def from_wildcards(wildcards: Any) -> Any:
            folder = f"{FOLDERS[stage]}/{wildcards.id}"
            with one_line():
                return answer(self.jobs.get(folder) or self.plan.job(folder))

        return from_wildcards

    def _is_on_cluster(self) -> bool:
        return self.snakemake.remote_exec or self.snakemake.non_local_exec

    def _clear_stale_locks(self) -> None:
        """Snakemake's locks outlive a kill. This one does not, so it tells if they are stale."""
        self.running = Path(".snakemake/netrep.lock").open("a")  # noqa: SIM115
        with suppress(BlockingIOError):
            fcntl.flock(self.running, fcntl.LOCK_EX | fcntl.LOCK_NB)
            for lock in Path(".snakemake/locks").glob("*"):
                remove(lock)
        fcntl.flock(self.running, fcntl.LOCK_SH)
