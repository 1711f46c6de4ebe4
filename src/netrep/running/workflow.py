"""What the Snakefile asks of the package, and what happens around a run."""

import fcntl
import logging
import os
import re
import subprocess
import sys
from collections import Counter
from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from functools import cache, partial
from pathlib import Path
from typing import Any
from uuid import uuid4

from snakemake.io import ancient

from netrep.errors import NetrepError, one_line
from netrep.methods.syntax import digest
from netrep.planning import fingerprint
from netrep.planning.job import FITS, Job
from netrep.progress import log
from netrep.running import gpus, locks, scripts
from netrep.running.cluster import Cluster
from netrep.running.display import Display
from netrep.running.forks import Forks
from netrep.running.outcome import tell_outcome, warnings_of
from netrep.running.partitions import ClusterSettings, Partitions
from netrep.running.runner import is_current
from netrep.store.files import read_json, remove, write_json
from netrep.store.layout import OF_STUDY, RUNS, STUDIES, WILDCARDS, WORK
from netrep.store.plans import StudyPlan
from netrep.store.settings import Params, Stored

FROZEN = "NETREP_PLAN"  # names the file from which a cluster's nodes take their jobs
# What a job asks for where there is no cluster.
ELSEWHERE: dict[str, int | None] = {"mem_mb": 0, "runtime": 0, "gpu": 0}
ELSEWHERE |= dict.fromkeys(["slurm_partition", "slurm_account", "qos"])
# The audit comes first, so that it speaks before any training.
PRIORITIES = {"audit": 50, "search": 40, "search_round": 20, "represent": 20}
Wildcards = Any  # Snakemake's


class Frozen(Stored):
    """The jobs as they were planned, so that the user may edit the config during a run."""

    jobs: list[Job]
    cluster: ClusterSettings
    partitions: Partitions


class Workflow:
    """Most of its methods take a rule's wildcards, or return a function that does."""

    def __init__(self, user_config: Params, snakemake: Any) -> None:
        log.handlers, log.propagate = [logging.StreamHandler()], False
        log.setLevel(logging.INFO)
        self.snakemake, root = snakemake, Path(snakemake.basedir)
        self.asked: dict[str, StudyPlan] = {}
        self.studies: list[str] = []
        self._by_wildcards: dict[frozenset[tuple[str, str]], Job] = {}
        self._is_current, self._count_by_stage = cache(is_current), cache(self._stages)
        self.forks = Forks()
        os.environ[scripts.ADDRESS] = self.forks.address
        uses_conda = "conda" in map(str, snakemake.deployment_settings.deployment_method)
        if uses_conda:
            _show_package_to_scripts()
        if snakemake.remote_exec:
            frozen = Frozen.model_validate(read_json(Path(os.environ[FROZEN])))
            self.jobs = {job.folder: job for job in frozen.jobs}
            self.cluster = Cluster(frozen.cluster, self.jobs)
            self.cluster.partitions = frozen.partitions
            return

        from netrep.config.schema import load_config
        from netrep.planning.plan import Plan

        if uses_conda:
            environment = (root / "envs" / "netrep.yaml").read_text()
            fingerprint.PINNED |= re.findall(r"([\w-]+)==(\S+)", environment)
        with one_line():
            self.config = load_config(user_config, root)
        self.plan, self.studies = Plan(self.config), list(self.config.studies)
        self.jobs = self.plan.jobs
        self.cluster = Cluster(ClusterSettings(**self.config.cluster.model_dump()), self.jobs)
        self.display = Display(snakemake, self._known_job, self._forecast)
        self.display.attach()
        with suppress(OSError):
            self._clear_stale_locks()

    # The rules of a study.

    def study(self, name: str) -> StudyPlan:
        with one_line():
            return self.asked.setdefault(name, self.plan.study(name))

    def study_as_json(self, wildcards: Wildcards) -> str:
        return self.study(wildcards.study).model_dump_json()

    def plan_file(self, name: str) -> str:
        """The name changes with the plan, so metrics.csv follows even without .snakemake/."""
        return f"{STUDIES}/{name}/plan-{digest(self.study(name).model_dump())}.json"

    def cells(self, name: str) -> dict[str, list[str]]:
        """Return each wildcard of the rule `classify`, with its value for each model of a study."""
        models = [
            self.jobs[model].wildcards for model in self.remade_if_spoilt(self.study(name).models)
        ]
        return {key: [model[key] for model in models] for key in (*WILDCARDS["classify"], "hash")}

    def remade_if_spoilt(self, folders: list[str]) -> list[str]:
        """Return the folders, and have Snakemake make again those that lack a file or are stale."""
        if not self.snakemake.remote_exec:
            spoilt = (f for f in folders if not self._is_current(f) and Path(f).exists())
            self.snakemake.dag.forcefiles.update(spoilt)
        return folders

    def targets(self, names: list[str], named: Iterable[str] = ()) -> list[str]:
        """Return these studies' results. Require the models too, so that a partial metrics.csv is
        not taken as complete.

        `named` is all that the command line asks for, so that one message names all missing files.
        """
        with one_line():
            self.plan.check_files([*names, *sorted(set(named) & set(self.studies))])
        targets = []
        for name in names:
            study = self.study(name)
            targets += [f"{STUDIES}/{name}/{file}" for file in OF_STUDY]
            targets += [self.plan_file(name), *study.audits, *study.models, *study.needed]
        return targets

    # The rules of the jobs.

    def job(self, wildcards: Wildcards) -> str:
        """Return the job as JSON, for its script."""
        return self._job(wildcards).model_dump_json()

    def parents(self, name: str) -> Callable[[Wildcards], list[str]]:
        """Give a rule's input of this name. Source files are no inputs: their checksums are in
        the job's hash, and `touch` must not count.
        """
        return lambda wildcards: self._inputs(self._job(wildcards), name)

    def threads(self, wildcards: Wildcards) -> int:
        job = self._job(wildcards)
        if self._is_on_cluster():
            with one_line():
                return self.cluster.threads(job)
        # Several jobs at once beat one on many threads.
        sharers = 4 if job.needs.gpu else 1
        if job.stage in ("meter", "read"):
            sharers = self._count_by_stage(len(self.jobs))[job.stage]
        return min(max(self.snakemake.cores // sharers, 1), 8) if job.needs.cores else 1

    def priority(self, wildcards: Wildcards) -> int:
        """Costly jobs start first, so that no core idles at the end."""
        job = self._job(wildcards)
        return PRIORITIES.get(job.stage, 0) + job.needs.cost.bit_length()

    def group(self, wildcards: Wildcards) -> str | None:
        """Return the name of the bundle in which a cheap job goes to the cluster."""
        job = self._job(wildcards)
        bundle = self.cluster.bundle(job) if self._is_on_cluster() else None
        if bundle and job.stage == "classify":  # they do not depend on each other
            self.snakemake.group_settings.group_components.setdefault(bundle, 12)
        return bundle

    @property
    def resources(self) -> dict[str, Callable[..., object]]:
        def value(key: str, wildcards: Wildcards, attempt: int) -> object:
            if not self._is_on_cluster():
                return ELSEWHERE[key]
            with one_line():
                return self.cluster.resources(self._job(wildcards), attempt)[key]

        return {key: partial(value, key) for key in ELSEWHERE}

    # Around a run.

    def start(self) -> None:
        with one_line():
            if self._is_on_cluster():
                from netrep.running import executor  # slow to load

                executor.mend(self._known_job)
                frozen = Frozen(
                    jobs=list(self.jobs.values()),
                    cluster=self.cluster.settings,
                    partitions=self.cluster.partitions,
                )
                fields = frozen.model_dump()
                os.environ[FROZEN] = str(WORK / "plans" / f"{digest(fields)}.json")
                write_json(Path(os.environ[FROZEN]), fields)
            elif any(job.needs.gpu for job in self._jobs_to_run()):
                gpus.prepare(self.config.cluster.gpus, self.forks.folder.name)
            self._announce()
        # It publishes until its input closes, so it ends with this process, however that ends.
        command = [sys.executable, "-m", "netrep.cli", "publish", "--follow"]
        self.publisher = subprocess.Popen(command, stdin=subprocess.PIPE)

    def finish(self) -> None:
        """After any run, print the rankings, the warnings, and what did not finish."""
        self.display.stop()
        assert self.publisher.stdin
        self.publisher.stdin.close()
        studies = list(self.asked.values())
        with one_line():
            try:
                problems = [line for study in studies for line in tell_outcome(study, self.jobs)]
            finally:
                self.publisher.wait()
            remove(Path(self.notice.name))
        for line in [*warnings_of(studies, self.jobs), *(f"netrep: {p}" for p in problems)]:
            print(line, file=sys.stderr)

    def _forecast(self, jobs: list[Job]) -> str:
        with one_line():
            if self._is_on_cluster():
                return self.cluster.forecast(jobs, bool(self.cluster.partitions.for_gpus))
            return self.cluster.forecast(jobs, self.config.cluster.gpus and gpus.has_driver())

    def _jobs_to_run(self) -> list[Job]:
        found = (self._known_job(job.wildcards_dict) for job in self.snakemake.dag.needrun_jobs())
        return list(filter(None, found))

    def _announce(self) -> None:
        """List this run's folders in a locked file, so that `netrep clean` leaves them alone."""
        RUNS.mkdir(parents=True, exist_ok=True)
        self.notice = (RUNS / f"{uuid4().hex}.txt").open("w", encoding="utf-8")
        self.notice.writelines(f"{job.folder}\n{job.work}\n" for job in self.jobs.values())
        self.notice.flush()
        fcntl.flock(self.notice, fcntl.LOCK_EX)

    def _inputs(self, job: Job, name: str) -> list[str]:
        """Data that is made again comes out the same, so it does not repeat a finished job."""
        settings = self.snakemake.dag_settings
        is_forced = settings.forceall or settings.forcerun or settings.forcetargets
        may_run = self.snakemake.remote_exec or is_forced or not self._is_current(job.folder)
        return [
            parent if self.jobs[parent].stage in FITS else ancient(parent)
            for parent in self.remade_if_spoilt(job.named_parents.get(name, []))
            if may_run or self.jobs[parent].stage in FITS or self._is_current(parent)
        ]

    def _job(self, wildcards: Wildcards) -> Job:
        with one_line():
            # A target that is a job's folder comes without its study.
            if not self._known_job(wildcards) and not self.snakemake.remote_exec:
                self.plan.plan_all()
            if job := self._known_job(wildcards):
                return job
            name = "/".join(value for _, value in wildcards.items())
            raise NetrepError(f"No study leads to {name} any more: run a study by its name.")

    def _known_job(self, wildcards: Mapping[str, str]) -> Job | None:
        if len(self._by_wildcards) < len(self.jobs):
            self._by_wildcards = {frozenset(j.wildcards.items()): j for j in self.jobs.values()}
        return self._by_wildcards.get(frozenset(wildcards.items()))

    def _stages(self, _planned: int) -> Counter[str]:
        """Count the jobs by stage. The argument makes a cache count again when more are planned."""
        return Counter(job.stage for job in self.jobs.values())

    def _is_on_cluster(self) -> bool:
        return self.snakemake.remote_exec or self.snakemake.non_local_exec

    def _clear_stale_locks(self) -> None:
        """Remove Snakemake's locks if no run is alive.

        They outlive a kill, but our own lock does not, so it tells.
        """
        self.running = locks.RUN_LOCK.open("a")
        if locks.try_alone(self.running):
            for lock in Path(".snakemake/locks").glob("*"):
                remove(lock)
        fcntl.flock(self.running, fcntl.LOCK_SH)


def _show_package_to_scripts() -> None:
    """Let a conda environment's Python find netrep where it is installed as editable.

    Snakemake adds only site-packages to a script's path.
    """
    if (parent := fingerprint.PACKAGE.parent).name != "site-packages":
        paths = filter(None, [os.environ.get("PYTHONPATH"), str(parent)])
        os.environ["PYTHONPATH"] = os.pathsep.join(paths)
