"""Runs one planned job: its folder appears whole, with its record, or not at all."""

import hashlib
import inspect
import logging
import platform
import re
import resource
import sys
import time
import traceback
from dataclasses import dataclass
from itertools import count
from pathlib import Path
from pkgutil import resolve_name
from threading import Thread
from typing import Any

from filelock import FileLock

from netrep import own_code
from netrep.entries import is_file
from netrep.errors import NetrepError
from netrep.files import atomic, read_json, remove, remove_drafts, write_json
from netrep.fingerprint import code_now, code_of, may_be_own
from netrep.layout import CHECKSUMS, log_of
from netrep.progress import log
from netrep.records import FORMAT, RECORD, is_finished, read_record
from netrep.sources import Checksums
from netrep.startup import hurry
from netrep.syntax import parse
from netrep.version import __version__

FAILED = "failed: "
ALSO_IMPORTED = "also-imported.json"


@dataclass(frozen=True)
class Job:
    stage: str
    folder: str
    work: str  # a folder that outlives a stopped run; `call` gets it if it asks for `work`
    call: str  # "module:function", called with the folder to fill and `settings`
    settings: dict[str, Any]
    parents: list[str]
    inputs: dict[str, str]  # source files, with their checksums
    modules: list[str]
    code: dict[str, Any]
    about: dict[str, Any]  # the dataset, task, protocol, methods and seed, as far as they apply

    @property
    def title(self) -> str:
        names = [self.about.get(key) for key in ("dataset", "representation", "classifier")]
        return " / ".join(filter(None, names)) or Path(self.folder).name.rpartition("-")[0]


def run(job: Job) -> None:
    folder, work = Path(job.folder), Path(job.work)
    work.parent.mkdir(parents=True, exist_ok=True)
    # A killed Snakemake leaves its jobs running. The next one's copy waits, and takes the result.
    with FileLock(f"{work}.lock", poll_interval=0.5):
        if is_current(job.folder):
            return
        remove_drafts(folder.parent, folder.name)
        remove_drafts(work)
        if _has_stale_work(work):
            remove(work)
        if job.stage == "search":  # for MLflow, which shows the trials as they come
            about = {"format": FORMAT, "about": job.about, "settings": job.settings}
            write_json(work / "search.json", about)
        _make(job)
        if job.stage != "search":
            remove(work)


def is_current(folder: str) -> bool:
    """Tell whether a job's folder still has all its files, and nothing behind it has changed.

    Its name covers all that can be known beforehand. Only the job's run shows which modules a
    user's code finds by its own means, such as a change to `sys.path`.
    """
    if not is_finished(folder):
        return False
    record = read_record(folder)
    is_whole = all(Path(folder, name).exists() for name in record["outputs"])
    return is_whole and not own_code.changed_files(record.get("also_imported", {}))


def _has_stale_work(work: Path) -> bool:
    """Tell whether a search's stored trials were made with modules that have changed since."""
    path = work / ALSO_IMPORTED
    return path.is_file() and bool(own_code.changed_files(read_json(path)))


def _own_code(job: Job, imported_before: set[str]) -> dict[str, Any]:
    """Return what a record says of the user's code: the hashes by which scoring knows each file,
    and the hashes of the modules that the job's name does not cover.
    """
    reached = {module: own_code.reach(module) for module in filter(may_be_own, job.modules)}
    if not reached:
        return {}
    covered = {path.resolve() for found in reached.values() for path in found.files.values()}
    here = Path.cwd()
    others = {
        str(path.relative_to(here) if path.is_relative_to(here) else path): parse(path).digest
        for path in map(Path.resolve, own_code.imported_since(imported_before))
        if path not in covered
    }
    if job.stage == "search":
        write_json(Path(job.work, ALSO_IMPORTED), others)
    files = {module: found.digests() for module, found in reached.items() if is_file(module)}
    return {"own_code": files, "also_imported": others}


def _make(job: Job) -> None:
    start, imported_before = time.time(), set(sys.modules)
    with atomic(Path(job.folder)) as draft:
        draft.mkdir()
        _check_unchanged(job)
        call = resolve_name(job.call)
        work = {"work": Path(job.work)} if "work" in inspect.signature(call).parameters else {}
        facts = call(draft, **job.settings, **work)
        if (scores := draft / "validation.npy").is_file():  # equal scores reuse the MLflow run
            with scores.open("rb") as file:
                facts["fit"] = hashlib.file_digest(file, "sha256").hexdigest()[:16]
        inputs, parents = dict(job.inputs), {parent: read_record(parent) for parent in job.parents}
        for parent in parents.values():
            inputs |= parent["inputs"]
        record = {
            "format": FORMAT,
            "netrep": __version__,
            "about": job.about,
            "settings": job.settings,
            **facts,
            "started": start,
            "finished": time.time(),
            "peak_megabytes": resource.getrusage(resource.RUSAGE_SELF).ru_maxrss // 1000,
            "python": platform.python_version(),
            **job.code,
            **_own_code(job, imported_before),
            "inputs": inputs,
            "outputs": sorted(path.name for path in draft.iterdir()),
            # A parent that is fitted again may come out differently, as on a GPU.
            "parents_fits": {folder: r["fit"] for folder, r in parents.items() if "fit" in r},
        }
        write_json(draft / RECORD, record)


def main(fields: dict[str, Any]) -> None:
    """As a process of its own: messages go to the terminal, and with any traceback to the log."""
    hurry()
    job = Job(**fields)
    to_terminal = logging.StreamHandler()
    to_terminal.setFormatter(logging.Formatter("%(job)s: %(message)s", defaults={"job": job.title}))
    to_file = logging.FileHandler(log_of(job.folder), "w", encoding="utf-8")
    log.handlers, log.propagate = [to_terminal, to_file], False
    log.setLevel(logging.INFO)
    logging.raiseExceptions = False  # on a full disk, the terminal still hears the cause
    logging.captureWarnings(True)
    logging.getLogger("py.warnings").addHandler(to_file)
    Thread(target=_heartbeat, args=(log_of(job.folder),), daemon=True).start()
    try:
        run(job)
    except Exception as error:
        if not isinstance(error, NetrepError):
            to_file.emit(logging.makeLogRecord({"msg": traceback.format_exc()}))
        log.error(FAILED + " ".join(explain(error, job).split()))
        sys.exit(1)


def explain(error: Exception, job: Job) -> str:
    if isinstance(error, NetrepError):
        return str(error)
    # By its words, since each library has a type of its own for it. NumPy tells of a short write.
    story = "".join(traceback.format_exception(error))
    if re.search(r"No space left|quota exceeded|\d+ requested and \d+ written", story):
        return "The disk is full: make room, and run again."
    first_line = str(error).partition("\n")[0]
    return f"{type(error).__name__}: {first_line} (see {log_of(job.folder)})"


def _heartbeat(log_file: Path) -> None:
    """For work that cannot tell its own progress, such as a scikit-learn fit."""
    for minutes in count(1):
        time.sleep(60)
        if time.time() - log_file.stat().st_mtime > max(30, 6 * minutes):  # ever more rarely
            log.info(f"still at work after {minutes} min")


def failure(folder: str) -> str | None:
    """Why the job last failed, if its log says."""
    path = log_of(folder)
    lines = path.read_text(encoding="utf-8").splitlines() if path.is_file() else []
    return lines[-1].removeprefix(FAILED) if lines and lines[-1].startswith(FAILED) else None


def _check_unchanged(job: Job) -> None:
    """Days may pass between the plan and the job, and the folder's name must stay true."""
    if not code_of(*job.modules) == code_now(*job.modules) == job.code:
        raise NetrepError("Its code or a library changed during the run: start the run again.")
    for file, checksum in Checksums(CHECKSUMS).of(list(job.inputs)).items():
        if checksum != job.inputs[file]:
            raise NetrepError(f"{file} changed during the run: start the run again.")
