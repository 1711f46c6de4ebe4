"""Shows a run by its models' names: as a bar on a terminal, and as plain lines in a log."""

import logging
import shutil
import sys
import time
from collections import Counter
from collections.abc import Callable
from datetime import timedelta
from threading import Event, Thread
from typing import Any

from snakemake_interface_logger_plugins.common import LogEvent

from netrep.errors import some
from netrep.planning.job import Job
from netrep.planning.lineage import why
from netrep.progress import line_start

BAR = 20  # characters
# Snakemake still writes these to its own log file, and with --verbose to the terminal.
CHATTER = LogEvent.JOB_STARTED, LogEvent.JOB_FINISHED, LogEvent.PROGRESS
ROUTINE = "Select jobs", "Activating conda environment"


class Display(logging.Handler):
    """Listens to Snakemake's logger. `job_of` gives the planned job of a rule's wildcards."""

    def __init__(
        self,
        snakemake: Any,
        job_of: Callable[[dict[str, str]], Job | None],
        forecast: Callable[[list[Job]], str],
    ) -> None:
        super().__init__()
        self.snakemake, self.job_of, self.forecast = snakemake, job_of, forecast
        self.labels: dict[int, str] = {}  # of the jobs that will run, by Snakemake's numbers
        self.running: dict[int, str] = {}
        self.done, self.failed = set[int](), set[int]()
        self.started, self.stopped = time.monotonic(), Event()
        self.has_bar, self.is_silent = sys.stderr.isatty(), False

    def attach(self) -> None:
        logger, output = logging.getLogger("snakemake.logging"), self.snakemake.output_settings
        self.is_silent = bool({"all", "progress"} & set(map(str, output.quiet or [])))
        for handler in logger.handlers:
            is_terminal = getattr(handler, "stream", None) in (sys.stderr, sys.stdout)
            if is_terminal and not output.verbose:
                handler.addFilter(self._is_shown)
        logger.addHandler(self)

    def stop(self) -> None:
        self.stopped.set()
        self._write("")

    def emit(self, record: logging.LogRecord) -> None:
        fields = vars(record)
        event = fields.get("event")
        if event == LogEvent.RUN_INFO and not self.labels:
            self._begin()
        elif event == LogEvent.JOB_INFO and not self.snakemake.dryrun:
            self._start(fields["jobid"])
        elif event == LogEvent.JOB_FINISHED:
            self._end(fields["job_id"], self.done)
        elif event in (LogEvent.JOB_ERROR, LogEvent.GROUP_ERROR):
            for error in fields.get("job_error_info", [fields]):
                self._end(error["jobid"], self.failed)

    def _begin(self) -> None:
        dag, jobs = self.snakemake.dag, []
        for theirs in dag.needrun_jobs():
            wildcards = theirs.wildcards_dict
            if job := self.job_of(wildcards):
                jobs.append(job)
                self.labels[dag.jobid(theirs)] = job.label
            elif theirs.rule.name == "evaluate":
                self.labels[dag.jobid(theirs)] = f"{wildcards['study']} (evaluate)"
        if jobs and not self.is_silent:
            print(self.forecast(jobs), file=sys.stderr, flush=True)
        if self.snakemake.dryrun:
            _print_dry_run(jobs)
        elif self.has_bar and not self.is_silent:
            Thread(target=self._keep_drawing, daemon=True).start()

    def _start(self, number: int) -> None:
        if number in self.labels:
            self.failed.discard(number)  # it gets another attempt
            self.running[number] = self.labels[number]
            if not self.has_bar and not self.is_silent:
                print(self._state(newest_first=True), file=sys.stderr, flush=True)

    def _end(self, number: int, outcomes: set[int]) -> None:
        if self.running.pop(number, None):
            outcomes.add(number)

    def _state(self, newest_first: bool = False) -> str:
        names = list(self.running.values())
        failed = f", {len(self.failed)} failed" if self.failed else ""
        elapsed = timedelta(seconds=round(time.monotonic() - self.started))
        doing = "queued or running" if self.snakemake.non_local_exec else "running"
        shown = f"; {doing}: {some(names[::-1] if newest_first else names, 4)}" if names else ""
        return f"{len(self.done)} of {len(self.labels)} done{failed} after {elapsed}{shown}"

    def _keep_drawing(self) -> None:
        while not self.stopped.wait(0.3):
            filled = BAR * len(self.done) // max(1, len(self.labels))
            line = f"[{'#' * filled:.<{BAR}}] {self._state()}"
            self._write(line[: shutil.get_terminal_size().columns - 1])

    def _write(self, bar: str) -> None:
        if self.has_bar:
            print(
                line_start() + ("" if self.stopped.is_set() else bar),
                end="",
                file=sys.stderr,
                flush=True,
            )

    def _is_shown(self, record: logging.LogRecord) -> bool:
        """Filter Snakemake's own lines, and make room for those that pass."""
        text = str(record.msg)
        # A job that fails has told its cause. Snakemake would add only the script's exit status.
        is_echo = text.startswith("RuleException") and "returned non-zero exit status 1" in text
        if vars(record).get("event") in CHATTER or text.startswith(ROUTINE) or is_echo:
            return False
        if vars(record).get("event") != LogEvent.JOB_INFO:
            self._write("")
        return True


def _print_dry_run(jobs: list[Job]) -> None:
    """Name each model that would be fitted, and the other jobs by stage, with the reasons."""
    jobs = sorted(jobs, key=lambda job: (job.stage == "classify", job.label))
    models = [job for job in jobs if job.stage == "classify"]
    width = max((len(job.label) for job in jobs), default=0)
    for title, listed in (
        ("Would first run", jobs[: len(jobs) - len(models)]),
        ("Would fit", models),
    ):
        if listed:
            print(f"{title}:")
            for line, count in Counter(
                f"{job.label:<{width}}  {why(job)}" for job in listed
            ).items():
                print(f"  {line} ({count} jobs)" if count > 1 else f"  {line}")
    print(
        f"{len(models):,} {'model' if len(models) == 1 else 'models'} would be fitted.", flush=True
    )
