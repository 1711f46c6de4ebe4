"""Runs one planned job: its folder appears whole, with its record, or not at all."""

import hashlib
import inspect
import logging
import platform
import resource
import sys
import time
from pathlib import Path
from pkgutil import resolve_name

from filelock import FileLock

from netrep.errors import NetrepError
from netrep.methods import own_code
from netrep.methods.entries import is_file
from netrep.methods.syntax import parse
from netrep.planning.fingerprint import code_now, code_of, may_be_own
from netrep.planning.job import Job
from netrep.progress import log
from netrep.running.locks import lock_of
from netrep.running.logs import reporting
from netrep.store.checksums import Checksums
from netrep.store.files import atomic, read_json, remove, remove_drafts, write_json
from netrep.store.layout import CHECKSUMS
from netrep.store.records import RECORD, SEARCH, Record, StartedSearch, is_finished, read_record
from netrep.store.settings import About, SearchedSettings
from netrep.version import __version__

ALSO_IMPORTED = "also-imported.json"


def main(job_as_json: str, log_file: str) -> None:
    """Run a job as a process of its own."""
    job = Job.model_validate_json(job_as_json)
    with reporting(job.title, Path(log_file), f"{job.call} for {job.folder}"):
        run(job)


def run(job: Job) -> None:
    folder, work = Path(job.folder), Path(job.work)
    lock_of(job).parent.mkdir(parents=True, exist_ok=True)
    # A killed Snakemake leaves its jobs running. The next one's copy waits, and takes the result.
    with FileLock(lock_of(job), poll_interval=0.5):
        if is_current(job.folder):
            return
        # While the lock is held, this tells `netrep clean` what the job is using.
        (notice := lock_of(job).with_suffix(".job")).write_text(job.model_dump_json(), "utf-8")
        remove_drafts(folder.parent, folder.name)
        if isinstance(job.settings, SearchedSettings):
            _join_search(job.settings, job.about, work)
        else:
            remove_drafts(work)
        _make(job)
        remove(notice)
        if not job.shares_work:
            remove(work)


def is_current(folder: str) -> bool:
    """Tell whether a job's folder still has all its files, and nothing behind it has changed.

    Its name covers all that can be known beforehand. Only the job's run shows which modules a
    user's code finds by its own means, such as a change to `sys.path`.
    """
    if not is_finished(folder):
        return False
    record = read_record(folder)
    is_whole = all(Path(folder, name).exists() for name in record.outputs)
    return is_whole and not own_code.changed_files(record.also_imported)


def _make(job: Job) -> None:
    started, imported_before, warnings = time.time(), set(sys.modules), _Warnings()
    with atomic(Path(job.folder)) as draft:
        draft.mkdir()
        _check_unchanged(job)
        call = resolve_name(job.call)
        work = {"work": Path(job.work)} if "work" in inspect.signature(call).parameters else {}
        log.addHandler(warnings)
        try:
            record: Record = call(draft, job.settings, **work)
        finally:
            log.removeHandler(warnings)
        record.started, record.finished, record.warnings = started, time.time(), warnings.lines
        _note_origin(record, job, draft)
        _note_own_code(record, job, imported_before)
        write_json(draft / RECORD, record.model_dump())


def _note_origin(record: Record, job: Job, folder: Path) -> None:
    """Fill in what every record says of its job, its parents and its files."""
    record.netrep, record.python = __version__, platform.python_version()
    record.about, record.lineage = job.about, job.lineage
    record.code, record.versions = job.code
    used = resource.getrusage(resource.RUSAGE_SELF)
    record.cpu_seconds = round(used.ru_utime + used.ru_stime, 2)
    record.peak_megabytes = used.ru_maxrss // 1000
    record.outputs = sorted(path.name for path in folder.iterdir())
    record.inputs = dict(job.inputs)
    for name in job.parents:
        parent = read_record(name)
        record.inputs |= parent.inputs
        if parent.fit:  # a parent that is fitted again may come out differently, as on a GPU
            record.parents_fits[name] = parent.fit
    if (scores := folder / "validation.npy").is_file():  # equal scores reuse the MLflow run
        with scores.open("rb") as file:
            record.fit = hashlib.file_digest(file, "sha256").hexdigest()[:16]


def _note_own_code(record: Record, job: Job, imported_before: set[str]) -> None:
    """Fill in the hashes by which scoring knows the user's files, and those of the user's modules
    that the job's name does not cover.
    """
    reached = {module: own_code.reach(module) for module in filter(may_be_own, job.modules)}
    if not reached:
        return
    covered = {path.resolve() for found in reached.values() for path in found.files.values()}
    here = Path.cwd()
    record.own_code = {name: found.digests() for name, found in reached.items() if is_file(name)}
    record.also_imported = {
        str(path.relative_to(here) if path.is_relative_to(here) else path): parse(path).digest
        for path in map(Path.resolve, own_code.imported_since(imported_before))
        if path not in covered
    }
    if job.shares_work:  # what it took from there was made with the modules of the other jobs
        with _lock_of_shared(Path(job.work)):
            path = Path(job.work, ALSO_IMPORTED)
            record.also_imported |= read_json(path) if path.is_file() else {}
            write_json(path, record.also_imported)


def _join_search(settings: SearchedSettings, about: About, work: Path) -> None:
    """Prepare the folder that a search's jobs share. Its trials go if their code has changed."""
    with _lock_of_shared(work):
        path = work / ALSO_IMPORTED
        if path.is_file() and own_code.changed_files(read_json(path)):
            remove(work)
        remove_drafts(work, SEARCH)
        if not (work / SEARCH).is_file():
            write_json(work / SEARCH, StartedSearch(about=about, settings=settings).model_dump())


def _lock_of_shared(work: Path) -> FileLock:
    return FileLock(f"{work}.shared.lock")


def _check_unchanged(job: Job) -> None:
    """Refuse code or data that has changed since the plan, which may be days old.

    The folder's name would be wrong for it.
    """
    if not code_of(*job.modules) == code_now(*job.modules) == job.code:
        raise NetrepError("Its code or a library changed during the run: start the run again.")
    for file, checksum in Checksums(CHECKSUMS).of(list(job.inputs)).items():
        if checksum != job.inputs[file]:
            raise NetrepError(f"{file} changed during the run: start the run again.")


class _Warnings(logging.Handler):
    """Keeps a job's warnings for its record, so that the end of a run can repeat them."""

    def __init__(self) -> None:
        super().__init__(logging.WARNING)
        self.lines: list[str] = []

    def emit(self, record: logging.LogRecord) -> None:
        self.lines.append(record.getMessage())
