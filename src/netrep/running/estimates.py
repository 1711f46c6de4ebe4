"""Estimates each job's memory, time and disk, from its method and the size of its data.

The figures are rounded up from the measurements in docs/speed.md, whose cores are slow ones.
"""

from pathlib import Path
from typing import NamedTuple

from netrep.io.archives import SUFFIXES, on_disk
from netrep.planning.job import Job
from netrep.store import settings as of_job
from netrep.store.records import FlowsRecord, MatrixRecord, SplitRecord, is_finished

# Until a source has been read, its flows are guessed from its size.
SOURCE_BYTES_A_FLOW = {"read": 400, "meter": 5000, "generate": 5000}
USUAL_WIDTH = 80  # columns, of the matrices that the classifiers' costs were measured on


class Size(NamedTuple):
    flows: float  # millions
    megabytes: float  # of a source on disk; of flows, a split or a matrix in memory


class Estimate(NamedTuple):
    megabytes: float  # of memory, beyond what any job needs
    seconds: float  # on one core
    disk: float  # megabytes


class Estimates:
    def __init__(self, jobs: dict[str, Job]) -> None:
        self.jobs = jobs
        self._measured: dict[str, Size] = {}  # of finished jobs, which no longer change
        self._sources: dict[str, float] = {}

    def of(self, job: Job) -> Estimate:
        settings = job.settings
        if job.stage in ("download", "search"):
            return Estimate(0, 0, 0)
        flows, megabytes = self._input(job)
        if job.stage in SOURCE_BYTES_A_FLOW:
            return Estimate(500 if job.stage == "meter" else 0, 0.04 * megabytes, 0.6 * megabytes)
        if job.stage == "label":
            return Estimate(600 * flows, 12 * flows, flows)
        if job.stage == "split":
            return Estimate(max(1200 * flows, 2 * megabytes), 25 * flows, 0.7 * megabytes)
        if job.stage == "audit":
            return Estimate(max(900 * flows, megabytes), 8 * flows, 0)
        if isinstance(settings, of_job.JoinSettings | of_job.CommitteeSettings):
            return Estimate(2 * megabytes, 5 * flows, 0)

        assert isinstance(
            settings, of_job.RoundSettings | of_job.RepresentSettings | of_job.ModelSettings
        )
        seconds = job.needs.cost * flows
        epochs = settings.method["params"].get("epochs", 1) if job.needs.gpu else 1
        if isinstance(settings, of_job.RoundSettings):
            share = min(1, 1.25 * (settings.sample or float("inf")) / max(1e6 * flows, 1))
            seconds *= share * len(settings.places) * (settings.until or epochs)
            return Estimate(500 + 2.5 * share * megabytes + 60 * flows, seconds + 5 * flows, 0)
        libraries = 500 if job.needs.gpu else 0  # torch and Lightning
        if isinstance(settings, of_job.RepresentSettings):
            return Estimate(libraries + 2.5 * megabytes, seconds * epochs, 4 * USUAL_WIDTH * flows)
        wider = max(1, megabytes / max(4 * USUAL_WIDTH * flows, 1e-9))
        memory = libraries + 2 * megabytes + 100 * flows
        return Estimate(memory, seconds * epochs * wider, 8 * flows)

    def source_megabytes(self, job: Job) -> float:
        """Return the unpacked size of the source files behind a job."""
        if job.folder not in self._sources:
            packed = (*SUFFIXES, ".zip", ".parquet")
            own = sum(
                path.stat().st_size * (10 if path.suffix in packed else 1) if path.exists() else 4e8
                for path in (on_disk(Path(file)) for file in job.inputs)
            )
            if isinstance(job.settings, of_job.GenerateSettings):
                own = SOURCE_BYTES_A_FLOW["generate"] * job.settings.size
            # A split's parents are many sources. Other jobs' parents all go back to the same ones.
            parents = job.named_parents["flows"] if job.stage == "split" else job.parents
            above = [self.source_megabytes(self.jobs[parent]) for parent in parents]
            below = sum(above) if job.stage == "split" else max(above, default=0)
            self._sources[job.folder] = own / 1e6 + below
        return self._sources[job.folder]

    def _input(self, job: Job) -> Size:
        if job.stage in SOURCE_BYTES_A_FLOW:
            megabytes = self.source_megabytes(job)
            return Size(megabytes / SOURCE_BYTES_A_FLOW[job.stage], megabytes)
        names = next(n for n in ("representation", "split", "flows") if job.named_parents.get(n))
        sizes = [self._output(self.jobs[folder]) for folder in job.named_parents[names]]
        return Size(sum(size.flows for size in sizes), sum(size.megabytes for size in sizes))

    def _output(self, job: Job) -> Size:
        """Return the size of what a job has made, or else a guess from what it reads."""
        if job.folder in self._measured:
            return self._measured[job.folder]
        if not is_finished(job.folder):
            flows, megabytes = self._input(job)
            if isinstance(job.settings, of_job.SplitSettings) and job.settings.dataset.sample:
                sample = job.settings.dataset.sample
                drawn = sum(sample.values()) if isinstance(sample, dict) else sample
                share = min(1, drawn / max(1e6 * flows, 1))
                return Size(share * flows, share * megabytes)
            return Size(flows, 4 * USUAL_WIDTH * flows if job.stage == "represent" else megabytes)
        if job.stage == "split":
            split = SplitRecord.read(job.folder)
            rows = sum(count for part in split.counts.values() for count in part.values())
            size = Size(rows / 1e6, split.megabytes)
        elif job.stage == "represent":
            flows = self._input(job).flows
            size = Size(flows, 4 * MatrixRecord.read(job.folder).width * flows)
        else:
            on_disk_bytes = Path(job.folder, "flows.parquet").stat().st_size
            size = Size(FlowsRecord.read(job.folder).rows / 1e6, 2 * on_disk_bytes / 1e6)
        return self._measured.setdefault(job.folder, size)
