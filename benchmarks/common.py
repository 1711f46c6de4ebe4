"""What the benchmarks share."""

import re
import subprocess
import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import TypeVar

import psutil

Result = TypeVar("Result")


def timed(work: Callable[[], Result]) -> tuple[float, Result]:
    """CPU seconds, those of child processes included, and the result."""

    def used() -> float:
        children = psutil.Process().cpu_times()
        return time.process_time() + children.children_user + children.children_system

    start = used()
    result = work()
    return used() - start, result


def synthetic_capture(folder: Path, flows: int) -> Path:
    from netrep.datasets.demo.generate import run

    run(folder, flows, seed=1)
    return folder / "demo.pcap"


def measure(*arguments: object) -> tuple[float, float]:
    """Wall seconds and peak GB of a Python process."""
    start = time.perf_counter()
    process = psutil.Popen([sys.executable, *map(str, arguments)], stdout=subprocess.DEVNULL)
    peak = 0.0
    # The kernel's own high-water mark. `ru_maxrss` would start from this process's size.
    status = Path(f"/proc/{process.pid}/status")
    while process.poll() is None:
        found = re.search(r"VmHWM:\s*(\d+)", status.read_text())
        peak = int(found[1]) * 1024 / 1e9 if found else peak
        time.sleep(0.02)
    if process.returncode:
        raise RuntimeError(f"{arguments} failed")
    return time.perf_counter() - start, peak
