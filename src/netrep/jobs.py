"""Runs one planned job: its folder appears whole, with its record, or not at all."""

import logging
import os
import platform
import sys
import time
import traceback
from dataclasses import dataclass
from itertools import count
from pathlib import Path
from pkgutil import resolve_name
from threading import Thread
from typing import Any

from netrep.errors import NetrepError
from netrep.files import atomic, write_json
from netrep.fingerprint import code_of
from netrep.layout import CHECKSUMS, log_of
from netrep.progress import log
from netrep.records import FORMAT, RECORD, read_record
from netrep.sources import Checksums

FAILED = "failed: "


@dataclass(frozen=True)
class Job:
    folder: str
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
    start = time.time()
    with atomic(Path(job.folder)) as draft:
        draft.mkdir()
        _check_unchanged(job)
        facts = resolve_name(job.call)(draft, **job.settings)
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
            "python": platform.python_version(),
            **job.code,
            "inputs": inputs,
        }
        write_json(draft / RECORD, record)


def main(fields: dict[str, Any], threads: int) -> None:
    """As a process of its own: messages go to the terminal, and with any traceback to the log."""
    job = Job(**fields)
    os.environ["POLARS_MAX_THREADS"] = str(threads)
    to_terminal = logging.StreamHandler()
    to_terminal.setFormatter(logging.Formatter("%(job)s: %(message)s", defaults={"job": job.title}))
    to_file = logging.FileHandler(log_of(job.folder), "w", encoding="utf-8")
    log.handlers, log.propagate = [to_terminal, to_file], False
    log.setLevel(logging.INFO)
    logging.captureWarnings(True)
    logging.getLogger("py.warnings").addHandler(to_file)
    Thread(target=_heartbeat, args=(log_of(job.folder),), daemon=True).start()
    try:
        run(job)
    except Exception as error:
        message = str(error)
        if not isinstance(error, NetrepError):
            to_file.emit(logging.makeLogRecord({"msg": traceback.format_exc()}))
            first_line = message.partition("\n")[0]
            message = f"{type(error).__name__}: {first_line} (see {log_of(job.folder)})"
        log.error(FAILED + " ".join(message.split()))
        sys.exit(1)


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
    if code_of(*job.modules) != job.code:
        raise NetrepError("Its code or a library changed during the run: start the run again.")
    for file, checksum in Checksums(CHECKSUMS).of(list(job.inputs)).items():
        if checksum != job.inputs[file]:
            raise NetrepError(f"{file} changed during the run: start the run again.")
