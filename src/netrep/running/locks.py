"""Tells which runs and jobs are alive. The system drops these locks when their process ends."""

import fcntl
from pathlib import Path
from typing import IO

from netrep.planning.job import Job
from netrep.store.layout import WORK

RUN_LOCK = Path(".snakemake/netrep.lock")  # every run holds a share of it


def lock_of(job: Job) -> Path:
    return WORK / job.stage / f"{Path(job.folder).name}.lock"


def is_held(path: Path) -> bool:
    try:
        with path.open("rb") as file:
            fcntl.flock(file, fcntl.LOCK_SH | fcntl.LOCK_NB)
    except BlockingIOError:
        return True
    except FileNotFoundError:
        pass
    return False


def try_alone(file: IO[str]) -> bool:
    """Lock the file if no other process has a share of it, and tell whether that was so."""
    try:
        fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        return False
    return True
