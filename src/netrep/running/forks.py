"""Starts each job as a fork of a process that has made its imports, to save their time.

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
import tempfile
from contextlib import suppress
from functools import cache
from importlib import import_module
from pathlib import Path
from pkgutil import resolve_name
from threading import Thread

from netrep.planning.fingerprint import code_of
from netrep.running.scripts import DONE

# Libraries read these when they load, so each number of threads has a parent of its own.
THREADS = """OMP_NUM_THREADS OPENBLAS_NUM_THREADS MKL_NUM_THREADS POLARS_MAX_THREADS
    NUMBA_NUM_THREADS LOKY_MAX_CPU_COUNT""".split()
# A user's modules may do anything on import, such as start threads, which a fork would lack.
SHARED = ("netrep.", "sklearn.")
# glibc would hand each batch's memory back to the system, and then fault it in again.
ALLOCATOR = {"MALLOC_MMAP_THRESHOLD_": str(32 << 20), "MALLOC_TRIM_THRESHOLD_": str(256 << 20)}


class Forks:
    """Listens at `address` for the calls of `scripts.call`, and hands each to a parent process.

    The parents start when first needed, and end with this process, however that ends.
    """

    def __init__(self) -> None:
        self.parents: dict[tuple[str, int], tuple[subprocess.Popen[bytes], socket.socket]] = {}
        # Only this user may enter the folder, since whoever can call may run any code.
        self.folder = tempfile.TemporaryDirectory(prefix="netrep-", dir=_short_temporary_folder())
        self.address = str(Path(self.folder.name, "forks"))
        self.server = socket.create_server(self.address, family=socket.AF_UNIX, backlog=1024)
        Thread(target=self._hand_over_calls, daemon=True).start()

    def _hand_over_calls(self) -> None:
        while True:
            with self.server.accept()[0] as caller, suppress(OSError, ValueError):
                with caller.makefile("rb", buffering=0) as request:  # so the rest stays unread
                    python, threads = json.loads(request.readline())
                socket.send_fds(self._parent(python, threads), [b"."], [caller.fileno()])

    def _parent(self, python: str, threads: int) -> socket.socket:
        key = python, threads
        if key not in self.parents or self.parents[key][0].poll() is not None:
            ours, theirs = socket.socketpair()
            # A conda environment has the libraries alone.
            start = f"import sys; sys.path.append(sys.argv[1]); import {__name__} as f; f.serve()"
            command = [python, "-P", "-c", start, str(Path(__file__).parents[2])]
            environment = ALLOCATOR | os.environ | dict.fromkeys(THREADS, str(threads))
            with theirs:
                process = subprocess.Popen(command, stdin=theirs.fileno(), env=environment)
            self.parents[key] = process, ours
        return self.parents[key][1]


def _short_temporary_folder() -> str:
    """A socket's path may have only about a hundred characters."""
    return tempfile.gettempdir() if len(tempfile.gettempdir()) < 70 else "/tmp"


def serve() -> None:
    """Be a parent: fork once for each caller's connection that arrives on standard input."""
    requests = socket.socket(fileno=os.dup(0))
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    signal.signal(signal.SIGINT, signal.SIG_DFL)  # without a traceback
    atexit.register(_leave)  # first, so that it runs last
    gc.disable()  # it would visit the libraries' objects many times, and copy them in each fork
    while received := socket.recv_fds(requests, 1, 1)[1]:
        with socket.socket(fileno=received[0]) as caller:
            caller.set_inheritable(False)
            try:
                with caller.makefile("rb") as request:
                    function, arguments, modules = json.load(request)
            except (OSError, ValueError):  # the caller was killed
                continue
            with suppress(Exception):  # the fork meets it again, and reports it
                _prepare(function.partition(":")[0], *modules)
            gc.freeze()
            with suppress(ChildProcessError):
                while os.waitpid(-1, os.WNOHANG)[0]:
                    pass
            if not os.fork():
                requests.close()
                return _work(caller, function, arguments)


@cache
def _prepare(*modules: str) -> None:
    """Do once what every fork would otherwise do again."""
    for module in modules:
        if module.startswith(SHARED):
            import_module(module)
    code_of(*modules[1:])  # so that a job can tell if what was imported is what was planned
    if numba := sys.modules.get("numba"):
        numba.njit(lambda: 0)()  # the first call loads most of it


def _leave() -> None:
    """End the process without unloading the libraries, which can take a second."""
    for stream in sys.stdout, sys.stderr:
        with suppress(OSError):
            stream.flush()
    os._exit(0)


def _work(caller: socket.socket, function: str, arguments: list[str]) -> None:
    signal.signal(signal.SIGINT, signal.default_int_handler)
    gc.enable()
    if random := sys.modules.get("numpy.random"):  # or every fork would draw the same numbers
        random.seed()
    resolve_name(function)(*arguments)
    with suppress(ConnectionError):  # the caller was killed
        caller.sendall(DONE)
