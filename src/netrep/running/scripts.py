"""What the scripts in workflow/scripts call. It imports little, since every job pays for that."""

import json
import os
import socket
import sys
from collections.abc import Sequence
from contextlib import suppress

ADDRESS = "NETREP_FORKS"  # the variable that names the socket of the run's `Forks`
DONE = b"1"


def run_job(job: str, log: str, threads: int) -> None:
    """Run a planned job, which is given as JSON."""
    _call_or_exit("netrep.running.runner:main", [job, log], json.loads(job)["modules"], threads)


def store_plan(study: str, output: str, log: str) -> None:
    """Store a study's plan, which is given as JSON."""
    _call_or_exit("netrep.running.outcome:store_plan", [study, output, log])


def evaluate(plan: str, log: str) -> None:
    """Write the metrics, the winners and the report of the study whose plan is in this file."""
    _call_or_exit("netrep.running.outcome:evaluate", [plan, log])


def call(
    address: str,
    function: str,
    arguments: Sequence[str],
    modules: Sequence[str] = (),
    threads: int = 1,
) -> bool:
    """Call "module:function" in a fork of a process that has imported `modules`.

    Return whether it finished. The fork runs in this process's Python, which may be conda's.
    """
    with socket.socket(socket.AF_UNIX) as server, suppress(ConnectionError):
        server.connect(address)
        server.sendall(json.dumps([sys.executable, threads]).encode() + b"\n")
        server.sendall(json.dumps([function, arguments, modules]).encode())
        server.shutdown(socket.SHUT_WR)
        return server.recv(1) == DONE
    return False


def _call_or_exit(
    function: str, arguments: Sequence[str], modules: Sequence[str] = (), threads: int = 1
) -> None:
    if not call(os.environ[ADDRESS], function, arguments, modules, threads):
        sys.exit(1)
