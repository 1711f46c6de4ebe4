"""Jobs as forks of a process that has made their imports."""

import os
import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from netrep.running import scripts
from netrep.running.forks import Forks

CALLS = """
import os, pathlib, sys
def note(name):
    shared = "sklearn.tree" in sys.modules
    facts = os.getppid(), os.getpid(), shared, os.environ["OMP_NUM_THREADS"]
    if shared:
        facts += (sys.modules["numpy"].random.random(),)
    pathlib.Path(name).write_text(" ".join(map(str, facts)))
def end(how):
    os.kill(os.getpid(), 9) if how == "killed" else sys.exit(1)
"""


@pytest.fixture
def call(here, monkeypatch):
    Path("calls.py").write_text(CALLS)
    monkeypatch.setenv("PYTHONPATH", str(here))
    forks = Forks()
    return lambda function, text, *more: scripts.call(forks.address, function, [text], *more)


def noted(name):
    return Path(name).read_text().split()


def test_calls_share_imports_but_neither_a_process_nor_random_numbers(call):
    with ThreadPoolExecutor(4) as pool:
        assert all(pool.map(lambda name: call("calls:note", name, ["sklearn.tree"]), "abcd"))
    parents, own, shared, threads, draws = map(set, zip(*map(noted, "abcd"), strict=True))
    assert (len(parents), len(own), shared, threads, len(draws)) == (1, 4, {"True"}, {"1"}, 4)
    assert call("calls:note", "e", ["netrep.missing"], 3)
    assert noted("e")[2:] == ["False", "3"]


def test_a_call_that_fails_or_is_killed_costs_no_other_and_nor_does_a_killed_parent(call):
    assert not call("calls:end", "failed", [])
    assert not call("calls:end", "killed", [])
    assert call("calls:note", "a", [])
    os.kill(parent := int(noted("a")[0]), signal.SIGKILL)
    os.waitid(os.P_PID, parent, os.WEXITED | os.WNOWAIT)
    assert call("calls:note", "b", [])


def test_no_import_starts_what_a_fork_would_lack():
    """A fork has none of its parent's threads, and cannot use a GPU that its parent has opened."""
    script = """
import importlib, pathlib, pkgutil, threading, torch, netrep
asked = []
torch.cuda.is_available = torch.cuda._lazy_init = lambda: asked.append(1)
for module in pkgutil.walk_packages(netrep.__path__, "netrep."):
    if not module.name.startswith(("netrep.tracking", "netrep.running.workflow")):
        importlib.import_module(module.name)
names = [path.read_text() for path in pathlib.Path("/proc/self/task").glob("*/comm")]
# No work waits for the threads that tidy up.
print(len(asked), sum(not name.startswith(("jemalloc", "polars-ooc-clea")) for name in names))
"""
    one = dict.fromkeys(["OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS"], "1")
    said = subprocess.check_output([sys.executable, "-c", script], env=os.environ | one, text=True)
    assert said.split() == ["0", "1"]
