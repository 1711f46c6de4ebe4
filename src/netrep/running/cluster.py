"""What each job asks of Slurm, and which jobs are too cheap to queue alone."""

from collections import Counter
from functools import cache, cached_property
from pathlib import Path

from netrep.planning.job import Job
from netrep.running.estimates import Estimates
from netrep.running.partitions import ClusterSettings, Partition, Partitions, choose
from netrep.store.settings import CommitteeSettings, ModelSettings

LEAST_MEGABYTES, LEAST_MINUTES = 1000, 10  # every job gets these beyond its estimate
CUDA_MEGABYTES = 3000  # a guess at what CUDA's libraries take of the node's own memory
SMALL = 300  # megabytes of source files, up to which jobs are bundled
THREADS = 4
OF_DATA = "meter", "read", "split"  # the stages of a dataset that take several cores


class Cluster:
    def __init__(self, settings: ClusterSettings, jobs: dict[str, Job]) -> None:
        self.settings, self.jobs, self.estimates = settings, jobs, Estimates(jobs)
        # Counted again when more jobs have been planned.
        self._bundled = cache(lambda _planned: Counter(map(self.bundle, jobs.values())))

    @cached_property
    def partitions(self) -> Partitions:
        """A compute node never asks Slurm for these: it is given the login node's answer."""
        return choose(self.settings)

    def resources(self, job: Job, attempt: int) -> dict[str, object]:
        """Return what a job asks of Slurm.

        Memory and time double with each attempt, up to the user's caps and the partition's.
        """
        (partition, has_gpu), bundle = self._partition(job), self.bundle(job)
        megabytes, minutes = self.first_request(job)
        megabytes += CUDA_MEGABYTES if has_gpu else 0
        growth = 2 ** (attempt - 1)
        most_megabytes = min(partition.megabytes, 1000 * (self.settings.max_gigabytes or 1e9))
        most_minutes = min(partition.minutes, 60 * self.settings.max_hours)
        # A bundle asks for the memory of the jobs side by side, and the time of those in a row.
        rounds = self._bundled(len(self.jobs))[bundle] if bundle else 1
        return {
            "mem_mb": int(min(growth * megabytes, most_megabytes / min(rounds, THREADS))),
            "runtime": max(1, int(min(growth * minutes, most_minutes / rounds))),
            "gpu": int(has_gpu),
            "slurm_partition": partition.name,
            "slurm_account": self.settings.account,
            "qos": self.settings.qos,
        }

    def first_request(self, job: Job) -> tuple[float, float]:
        """Return the megabytes and minutes of a job's first attempt, before any cap."""
        estimate = self.estimates.of(job)
        minutes = estimate.seconds / 60 + (LEAST_MINUTES / 3 if self.bundle(job) else LEAST_MINUTES)
        if job.stage == "classify" and job.needs.cores and not job.needs.gpu:
            minutes += 120  # a feature selection's many fits, whatever the size of the data
        return LEAST_MEGABYTES + estimate.megabytes, minutes

    def forecast(self, jobs: list[Job], has_gpus: bool) -> str:
        """Say what these jobs will take in all."""
        estimates = [(self.estimates.of(job), has_gpus and job.needs.gpu) for job in jobs]
        cpu = sum(estimate.seconds for estimate, on_gpu in estimates if not on_gpu) / 3600
        gpu = sum(estimate.seconds for estimate, on_gpu in estimates if on_gpu) / 3600
        disk = sum(estimate.disk for estimate, _ in estimates) / 1000
        return (
            f"Expect roughly {cpu:,.1f} CPU hours, {gpu:,.1f} GPU hours and {disk:,.1f} GB of disk"
            + (", if a GPU is no faster than a core." if gpu else ".")
        )

    def threads(self, job: Job) -> int:
        return min(THREADS, self._partition(job)[0].cores) if job.needs.cores else 1

    def bundle(self, job: Job) -> str | None:
        """Return its bundle's name. A bundle waits for all its inputs, so each is narrow."""
        is_heavy = job.needs.gpu or (job.needs.cores and job.stage not in OF_DATA)
        if is_heavy or job.stage in ("download", "search", "represent"):
            return None
        # Under tight caps, a bundle's jobs could not each have the least that a job needs.
        is_capped = self.settings.max_hours < 1 or (self.settings.max_gigabytes or 1e9) < 8
        if is_capped or self.estimates.source_megabytes(job) > SMALL:
            return None
        if isinstance(job.settings, ModelSettings):
            kind = "committees" if isinstance(job.settings, CommitteeSettings) else "models"
            return f"{kind}-{Path(job.settings.representation).name}"
        return "data"

    def _partition(self, job: Job) -> tuple[Partition, bool]:
        """Return the job's partition, and whether it gets a GPU there."""
        if job.needs.gpu and self.partitions.for_gpus:
            return self.partitions.for_gpus, True
        return self.partitions.usual, False
