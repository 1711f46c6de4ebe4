"""Progress as plain lines, which read well in a log and beside other jobs' lines."""

import logging
import time

log = logging.getLogger("netrep")


class Progress:
    """Passes on one message every few seconds, so that short work stays silent."""

    def __init__(self, seconds: float = 10) -> None:
        self.seconds = seconds
        self.last = time.monotonic()

    def __call__(self, message: str) -> None:
        if time.monotonic() - self.last >= self.seconds:
            self.last = time.monotonic()
            log.info(message)
