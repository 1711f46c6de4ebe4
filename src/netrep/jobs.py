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

from netrep.errors import NetrepError
from netrep.files import atomic, remove, remove_drafts, write_json
from netrep.fingerprint import code_now, code_of
from netrep.layout import CHECKSUMS, log_of
from netrep.progress import log
from netrep.records import FORMAT, RECORD, is_finished, read_record
from netrep.sources import Checksums
from netrep.startup import hurry

FAILED = "failed: "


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
        if is_finished(folder):
            return
        remove_drafts(folder.parent, folder.name)
        remove_drafts(work)
        if job.stage == "search":  # for MLflow, which shows the trials as they come
            about = {"format": FORMAT, "about": job.about, "settings": job.settings}
            write_json(work / "search.json", about)
        _make(job)
        if job.stage != "search":
            remove(work)


def _make(job: Job) -> None:
    start = time.time()
    with atomic(Path(job.folder)) as draft:
        draft.mkdir()
        _check_unchanged(job)
        call = resolve_name(job.call)
        work = {"work": Path(job.work)} if "work" in inspect.signature(call).parameters else {}
        facts = call(draft, **job.settings, **work)
        if (scores := draft / "validation.npy").is_file():  # the same again is no new fit
            with scores.open("rb") as file:
                facts["fit"] = hashlib.file_digest(file, "sha256").hexdigest()[:16]
        inputs = dict(job.inputs)
        for parent in job.parents:
            inputs |= read_record(parent)["inputs"]
        record = {
            "format": FORMAT,
            "about": job.about,
            "settings": job.settings,
            **facts,
            "started": start,
            "finished": time.time(),
            "peak_megabytes": resource.getrusage(resource.RUSAGE_SELF).ru_maxrss // 1000,
            "python": platform.python_version(),
            **job.code,
            "inputs": inputs,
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
