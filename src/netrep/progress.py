"""Progress as plain lines, which read well in a log and beside other jobs' lines."""

import logging
import sys
import time

log = logging.getLogger("netrep")


def line_start() -> str:
    """Return what clears the progress bar from a terminal's line, before other text goes there."""
    return "\r\x1b[K" if sys.stderr.isatty() else ""


class Progress:
    """Passes on one message every few seconds, so that short work stays silent."""

    def __init__(self, seconds: float = 10) -> None:
        self.seconds = seconds
        self.last = time.monotonic()

    def __call__(self, message: str) -> None:
        if time.monotonic() - self.last >= self.seconds:
            self.last = time.monotonic()
            log.info(message)
