"""A job's messages: they go to the terminal, and with any traceback to the job's log."""

import logging
import re
import sys
import time
import traceback
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import count
from pathlib import Path
from threading import Thread

from netrep.errors import NetrepError
from netrep.progress import line_start, log
from netrep.running.garbage import reduce_gc
from netrep.store.layout import log_of

FAILED = "failed: "


@contextmanager
def reporting(title: str, log_file: Path, task: str) -> Iterator[None]:
    """Surround the whole work of a job's process. A failure becomes one line and exit status 1."""
    reduce_gc()
    to_terminal = logging.StreamHandler()
    start = {"job": line_start() + title}
    to_terminal.setFormatter(logging.Formatter("%(job)s: %(message)s", defaults=start))
    to_file = logging.FileHandler(log_file, "w", encoding="utf-8")
    log.handlers, log.propagate = [to_terminal, to_file], False
    log.setLevel(logging.INFO)
    logging.raiseExceptions = False  # on a full disk, the terminal still hears the cause
    logging.captureWarnings(True)
    logging.getLogger("py.warnings").addHandler(to_file)

    def note(text: str) -> None:
        to_file.emit(logging.makeLogRecord({"msg": text}))

    note(f"{time.strftime('%F %T')}: started {task}")
    Thread(target=_heartbeat, args=(log_file,), daemon=True).start()
    started = time.monotonic()
    try:
        yield
    except Exception as error:
        if not isinstance(error, NetrepError):
            note(traceback.format_exc())
        log.error(FAILED + " ".join(explain(error, log_file).split()))
        sys.exit(1)
    note(f"finished after {time.monotonic() - started:.1f} seconds")


def explain(error: Exception, log_file: Path) -> str:
    """Return the cause of a failure in one sentence."""
    if isinstance(error, NetrepError):
        return str(error)
    # A full disk is told by its words, since each library has a type of its own for it.
    story = "".join(traceback.format_exception(error))
    if re.search(r"No space left|quota exceeded|\d+ requested and \d+ written", story):
        return "The disk is full: make room, and run again."
    first_line = str(error).partition("\n")[0]
    return f"{type(error).__name__}: {first_line} (see {log_file})"


def failure(folder: str) -> str | None:
    """Return why the job last failed, if its log says."""
    path = log_of(folder)
    lines = path.read_text(encoding="utf-8").splitlines() if path.is_file() else []
    return lines[-1].removeprefix(FAILED) if lines and lines[-1].startswith(FAILED) else None


def _heartbeat(log_file: Path) -> None:
    """Show that a job is alive while it cannot tell its own progress, as in a scikit-learn fit."""
    for minutes in count(1):
        time.sleep(60)
        if time.time() - log_file.stat().st_mtime > max(30, 6 * minutes):  # ever more rarely
            log.info(f"still at work after {minutes} min")
