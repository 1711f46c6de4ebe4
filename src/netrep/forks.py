"""Starts processes as forks of one that has made their imports, which outlast most jobs' work.

Each job still has a process of its own, so its memory, its crash and its settings are its alone.
"""

import atexit
import gc
import json
import os
import signal
import socket
import subprocess
import sys
from collections.abc import Sequence
from contextlib import suppress
from functools import cache
from importlib import import_module
from pathlib import Path
from pkgutil import resolve_name
from threading import Lock
from typing import Any

from netrep.fingerprint import code_of

# Libraries read these when they load, so each number of threads has a parent of its own.
THREADS = """OMP_NUM_THREADS OPENBLAS_NUM_THREADS MKL_NUM_THREADS POLARS_MAX_THREADS
    NUMBA_NUM_THREADS LOKY_MAX_CPU_COUNT""".split()
# A user's modules may do anything on import, such as start threads, which a fork would lack.
SHARED = ("netrep.", "sklearn.")
# glibc would hand each batch's memory back to the system, and then fault it in again.
ALLOCATOR = {"MALLOC_MMAP_THRESHOLD_": str(32 << 20), "MALLOC_TRIM_THRESHOLD_": str(256 << 20)}
DONE = b"1"


class Forks:
    """The parents start when first needed, and end with this process, however that ends."""

    def __init__(self) -> None:
        self.parents: dict[tuple[str, int], tuple[subprocess.Popen[bytes], socket.socket]] = {}
        self.lock = Lock()

    def call(
        self,
        function: str,
        argument: Any,
        modules: Sequence[str],
        threads: int = 1,
        python: str = sys.executable,
    ) -> bool:
        """Whether "module:function" returned. `modules` are those that it will import."""
        ours, theirs = socket.socketpair()
        with ours, suppress(ConnectionError):
            with theirs, self.lock:
                socket.send_fds(self._parent(python, threads), [b"."], [theirs.fileno()])
            ours.sendall(json.dumps([function, argument, modules]).encode())
            ours.shutdown(socket.SHUT_WR)
            return ours.recv(1) == DONE
        return False

    def _parent(self, python: str, threads: int) -> socket.socket:
        key = python, threads
        if key not in self.parents or self.parents[key][0].poll() is not None:
            ours, theirs = socket.socketpair()
            # A conda environment has the libraries alone.
            start = "import sys; sys.path.append(sys.argv[1]); import netrep.forks as f; f.serve()"
            command = [python, "-P", "-c", start, str(Path(__file__).parents[1])]
            environment = ALLOCATOR | os.environ | dict.fromkeys(THREADS, str(threads))
            with theirs:
                process = subprocess.Popen(command, stdin=theirs.fileno(), env=environment)
            self.parents[key] = process, ours
        return self.parents[key][1]


def serve() -> None:
    """Standard input brings a connection for each call."""
    requests = socket.socket(fileno=os.dup(0))
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    signal.signal(signal.SIGINT, signal.SIG_DFL)  # without a traceback
    atexit.register(_leave)  # first, so that it runs last
    gc.disable()  # it would visit the libraries' objects many times, and copy them in each fork
    while received := socket.recv_fds(requests, 1, 1)[1]:
        with socket.socket(fileno=received[0]) as caller:
            caller.set_inheritable(False)
            with caller.makefile("rb") as request:
                function, argument, modules = json.load(request)
            with suppress(Exception):  # the fork meets it again, and reports it
                _prepare(function.partition(":")[0], *modules)
            gc.freeze()
            with suppress(ChildProcessError):
                while os.waitpid(-1, os.WNOHANG)[0]:
                    pass
            if not os.fork():
                requests.close()
                return _work(caller, function, argument)


@cache
def _prepare(*modules: str) -> None:
    """What every fork would do again."""
    for module in modules:
        if module.startswith(SHARED):
            import_module(module)
    code_of(*modules[1:])  # so that a job can tell if what was imported is what was planned
    if numba := sys.modules.get("numba"):
        numba.njit(lambda: 0)()  # the first call loads most of it


def _leave() -> None:
    """Without unloading the libraries, which can take a second."""
    for stream in sys.stdout, sys.stderr:
        with suppress(OSError):
            stream.flush()
    os._exit(0)


def _work(caller: socket.socket, function: str, argument: Any) -> None:
    signal.signal(signal.SIGINT, signal.default_int_handler)
    gc.enable()
    if random := sys.modules.get("numpy.random"):  # or every fork would draw the same numbers
        random.seed()
    resolve_name(function)(argument)
    with suppress(ConnectionError):  # the caller was killed
        caller.sendall(DONE)
