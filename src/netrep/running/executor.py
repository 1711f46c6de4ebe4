"""Mends the ways in which Snakemake's Slurm executor would wait for ever, or give up too soon.

It replaces methods that are no documented interface, so the tests try each on a real Slurm.
"""

import subprocess
import time
from collections.abc import AsyncIterator, Callable
from pathlib import Path
from typing import Any

import snakemake_executor_plugin_slurm as plugin

from netrep.planning.job import Job
from netrep.progress import line_start, log

PAUSE = 5  # seconds between two attempts to reach Slurm
States = dict[str, str]  # by Slurm's ids of the jobs


def mend(job_of: Callable[[dict[str, str]], Job | None]) -> None:
    """Change the executor for this process. `job_of` gives the planned job of some wildcards."""
    executor, query, outage = plugin.Executor, plugin.query_job_status, _Outage()
    check, submit, give_up = executor.check_active_jobs, executor.run_job, executor.handle_job_error
    saved_before: dict[Any, float] = {}

    def last_saved(theirs: Any) -> float:
        """Return when a network's job last stored an epoch, or else 0."""
        job = None if theirs.is_group() else job_of(theirs.wildcards_dict)
        return _last_checkpoint(Path(job.work)) if job else 0

    async def check_active_jobs(self: Any, active: list[Any]) -> AsyncIterator[Any]:
        async def query_job_status(command: str, logger: Any) -> tuple[States, float]:
            states, seconds = await query(command, logger)
            if states is None:  # the executor would forget its jobs; without a state, they go on
                return {}, 0.0
            return _settled(states, active, command.startswith("squeue")), seconds

        if not outage.answers():  # the executor would turn to sacct, which may hang
            for job in active:
                yield job
            return
        plugin.query_job_status = query_job_status
        async for job in check(self, active):
            yield job

    def run_job(self: Any, job: Any) -> None:
        # A job that cannot be submitted would use up its retries within seconds.
        while self.wait and not outage.answers():
            time.sleep(PAUSE)
        saved_before[job] = last_saved(job)
        submit(self, job)

    def handle_job_error(self: Any, job: Any) -> None:
        give_up(self, job)
        has_advanced = job in saved_before and last_saved(job) > saved_before.pop(job)
        if has_advanced and job.attempt > job.restart_times:
            job.attempt -= 1  # so this attempt does not count, and the network goes on

    executor.check_active_jobs, executor.run_job = check_active_jobs, run_job
    executor.handle_job_error = handle_job_error


def _settled(states: States, active: list[Any], lists_every_live_job: bool) -> States:
    """Give a final state to the jobs that have ended, but that the executor takes for running."""
    settled = dict(states)
    for one in active:
        state = states.get(one.external_jobid)
        if state == "PREEMPTED":  # one that Slurm requeues is pending instead
            settled[one.external_jobid] = "FAILED"
        elif state is None and lists_every_live_job and "_" not in one.external_jobid:
            # It has aged out of squeue. Its folder appears whole or not at all, and so tells.
            is_done = all(Path(output).exists() for output in one.job.output)
            settled[one.external_jobid] = "COMPLETED" if is_done else "FAILED"
    return settled


def _last_checkpoint(work: Path) -> float:
    try:
        return max((path.stat().st_mtime for path in work.glob("*.checkpoint")), default=0)
    except FileNotFoundError:  # a search has just ended
        return 0


class _Outage:
    """Tells the user once each time that Slurm stops answering."""

    is_down = False

    def answers(self) -> bool:
        pinged = subprocess.run(["scontrol", "ping"], capture_output=True, text=True)
        is_down = "is UP" not in pinged.stdout  # a backup controller will do
        if is_down and not self.is_down:
            log.warning(f"{line_start()}netrep: Slurm does not answer, so the run waits for it.")
        self.is_down = is_down
        return not is_down
