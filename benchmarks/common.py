"""What the benchmarks share."""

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
