"""What each job asks of Slurm, and which jobs are too cheap to queue alone."""

import re
import subprocess
from collections import Counter
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from netrep.errors import NetrepError, suggest
from netrep.io.archives import SUFFIXES, on_disk
from netrep.planning.job import Job
from netrep.store.records import SplitRecord, is_finished, read_record
from netrep.store.settings import (
    CommitteeSettings,
    GenerateSettings,
    ModelSettings,
    SearchSettings,
    Stored,
)

# By stage: megabytes and minutes, each as a base and an amount for every megabyte of input.
NEEDS: dict[str, tuple[float, float, float, float]] = {
    "generate": (1500, 0, 30, 0),
    "meter": (2000, 0.02, 10, 0.002),
    "label": (1000, 3, 10, 0.002),
    "read": (2000, 0, 10, 0.005),
    "split": (1000, 12, 10, 0.01),
    "audit": (1000, 6, 10, 0.01),
    "represent": (1000, 8, 10, 0.02),
    "classify": (1000, 6, 15, 0.5),
    "network": (4000, 6, 30, 1),
}
SMALL = 300  # megabytes of source files, up to which jobs are bundled
THREADS = 4
OF_DATA = "meter", "read", "split"  # the stages of a dataset that take several cores


@dataclass(frozen=True)
class Partition:
    name: str
    is_default: bool
    has_gpus: bool
    megabytes: int
    minutes: float
    cores: int


class ClusterSettings(Stored):
    account: str | None
    partition: str | None
    gpu_partition: str | None
    gpus: bool


class Cluster:
    def __init__(self, settings: ClusterSettings, jobs: dict[str, Job]) -> None:
        self.settings, self.jobs = settings, jobs
        self.source_megabytes = cache(self._source_megabytes)
        # Counted again when more jobs have been planned.
        self._bundled = cache(lambda _planned: Counter(map(self.bundle, jobs.values())))

    def resources(self, job: Job, attempt: int) -> dict[str, object]:
        """Return what a job asks of Slurm.

        Memory and time double with each attempt, up to what the partition has.
        """
        partition, has_gpu = self._partition(job)
        memory, memory_each, minutes, minutes_each = NEEDS[
            "network" if job.needs.gpu else job.stage
        ]
        size, bundle = self._input_megabytes(job), self.bundle(job)
        minutes = minutes_each * size + (minutes / 3 if bundle else minutes)
        if job.needs.gpu and not has_gpu:
            minutes *= 4
        if isinstance(
            job.settings, SearchSettings
        ):  # pruned trials cost about a fifth of whole ones
            minutes *= 1 + job.settings.trials / 5
        elif job.stage == "classify" and job.needs.cores and not job.needs.gpu:
            minutes += 120
        growth = 2 ** (attempt - 1)
        # A bundle asks for the memory of the jobs side by side, and the time of those in a row.
        rounds = self._bundled(len(self.jobs))[bundle] if bundle else 1
        side_by_side = min(rounds, THREADS)
        return {
            "mem_mb": int(
                min(growth * (memory + memory_each * size), partition.megabytes / side_by_side)
            ),
            "runtime": max(1, int(min(growth * minutes, partition.minutes / rounds))),
            "gpu": int(has_gpu),
            "slurm_partition": partition.name,
            "slurm_account": self.settings.account,
        }

    def threads(self, job: Job) -> int:
        return min(THREADS, self._partition(job)[0].cores) if job.needs.cores else 1

    def bundle(self, job: Job) -> str | None:
        """Return its bundle's name. A bundle waits for all its inputs, so each is narrow."""
        is_heavy = job.needs.cores and job.stage not in OF_DATA
        if is_heavy or job.stage == "download" or self.source_megabytes(job.folder) > SMALL:
            return None
        if isinstance(job.settings, ModelSettings):
            kind = "committees" if isinstance(job.settings, CommitteeSettings) else "models"
            return f"{kind}-{Path(job.settings.representation).name}"
        return None if job.stage == "represent" else "data"

    def _partition(self, job: Job) -> tuple[Partition, bool]:
        """Return the job's partition, and whether it gets a GPU there."""
        known = partitions()
        usual = next((p for p in known.values() if p.is_default), next(iter(known.values())))
        for key in ("partition", "gpu_partition"):
            if (name := getattr(self.settings, key)) and name not in known:
                raise NetrepError(f"cluster.{key}: Slurm has no '{name}'; {suggest(name, known)}")
        usual = known.get(self.settings.partition or "", usual)
        if job.needs.gpu and self.settings.gpus:
            if self.settings.gpu_partition:
                return known[self.settings.gpu_partition], True
            for partition in usual, *known.values():
                if partition.has_gpus:
                    return partition, True
        return usual, False

    def _input_megabytes(self, job: Job) -> float:
        parents = [folder for folder in job.parents if self.jobs[folder].stage != "download"]
        if isinstance(job.settings, ModelSettings):
            parents = [job.settings.representation]
        if parents and all(map(is_finished, parents)):
            return sum(map(_megabytes, parents))
        # Its inputs are yet to be made, in the same bundle. Flow tables are smaller than sources.
        return self.source_megabytes(job.folder) / (3 if parents else 1)

    def _source_megabytes(self, folder: str) -> float:
        job = self.jobs[folder]
        paths = [on_disk(Path(file)) for file in job.inputs]
        packed = (*SUFFIXES, ".zip", ".parquet")
        own = sum(
            path.stat().st_size * (10 if path.suffix in packed else 1) if path.exists() else 4e8
            for path in paths
        )
        own += 1e4 * job.settings.size if isinstance(job.settings, GenerateSettings) else 0
        # A split's parents are many sources. Other jobs' parents all go back to the same ones.
        above = [self.source_megabytes(parent) for parent in job.parents]
        return own / 1e6 + (sum(above) if job.stage == "split" else max(above, default=0))


@cache
def partitions() -> dict[str, Partition]:
    """Return the partitions that are up, each with the most that any of its nodes has."""
    command = ["sinfo", "--noheader", "--exact", "--format=%P|%a|%G|%m|%l|%c"]
    try:
        listing = subprocess.run(command, capture_output=True, text=True, check=True).stdout
    except (OSError, subprocess.CalledProcessError):
        raise NetrepError("`sinfo` does not answer: run this on a Slurm login node.") from None
    found: dict[str, Partition] = {}
    for line in listing.splitlines():
        marked, state, gres, megabytes, limit, cores = line.split("|")
        if state != "up":
            continue
        name = marked.removesuffix("*")
        old = found.get(name, Partition(name, False, False, 0, 0, 0))
        found[name] = Partition(
            name,
            marked != name,
            old.has_gpus or "gpu" in gres,
            max(old.megabytes, int(megabytes.rstrip("+"))),
            _minutes(limit),
            max(old.cores, int(cores.rstrip("+"))),
        )
    if not found:
        raise NetrepError("Slurm has no partition that is up: try again later.")
    return found


def _minutes(limit: str) -> float:
    """Return the minutes of a limit that is written [[days-]hours:]minutes:seconds."""
    numbers = [int(number) for number in re.findall(r"\d+", limit)]
    units = [0, 1, 60, 1440]
    return sum(n * unit for n, unit in zip(numbers[::-1], units, strict=False)) or float("inf")


def _megabytes(folder: str) -> float:
    """Return a split's size in memory, or any other folder's on disk."""
    if isinstance(record := read_record(folder), SplitRecord):
        return record.megabytes
    return sum(path.stat().st_size for path in Path(folder).iterdir()) / 1e6
