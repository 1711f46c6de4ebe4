"""What the benchmarks share."""

import json
import os
import re
import sys
import tempfile
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

ROOT = Path(__file__).absolute().parents[1]
NETREP = "-m", "netrep.cli"
REPRESENTATIONS = "handcrafted cnn lstm conv-ae denoise-ae".split()
TWELVE = """decision-tree random-forest qda mlp knn svm extra-trees adaboost gradient-boost
    elm-mlp elm-rbf elm-grbf""".split()
# Each runs netrep.yaml's studies.
INTERFACES = {
    "`snakemake`": [
        "-m",
        "snakemake",
        "-s",
        ROOT / "Snakefile",
        "-call",
        "--configfile=netrep.yaml",
    ],
    "`netrep run`": [*NETREP, "run"],
    "`netrep.run()`": ["-c", "import netrep; netrep.run()"],
}


class Bench(NamedTuple):
    folder: Path
    data: Path
    scale: float

    def size(self, count: int) -> int:
        return max(1, round(count * self.scale))

    def real(self, pattern: str) -> list[Path]:
        if not (files := sorted(self.data.glob(pattern))):
            print(f"Left out, since there is no {self.data / pattern}", file=sys.stderr)
        return files


class Cost(NamedTuple):
    seconds: float
    cpu: float  # seconds of the process, and of those that it waited for
    gb: float  # the most that it and all below it held at a time; shared pages count in each


def measure(*arguments: object, cwd: Path | None = None) -> Cost:
    """Of a Python process."""
    import psutil

    command, peak = [sys.executable, *map(str, arguments)], 0
    paths = [ROOT / "src", ROOT / "benchmarks"]
    environment = os.environ | {"PYTHONPATH": ":".join(map(str, paths))}
    with tempfile.TemporaryFile("w+") as said:
        before, start = os.times(), time.perf_counter()
        process = psutil.Popen(command, stdout=said, stderr=said, cwd=cwd, env=environment)
        while process.poll() is None:
            # The kernel's own high-water mark. `ru_maxrss` would start from this process's size.
            with suppress(psutil.Error, OSError, TypeError):
                own = re.search(r"VmHWM:\s*(\d+)", Path(f"/proc/{process.pid}/status").read_text())
                family = [process, *process.children(recursive=True)]
                peak = max(peak, 1024 * int(own[1]), sum(p.memory_info().rss for p in family))
            time.sleep(min(0.25, 0.005 + (time.perf_counter() - start) / 100))
        seconds, after = time.perf_counter() - start, os.times()
        if process.returncode:
            said.seek(0)
            raise RuntimeError(f"{command} failed:\n{said.read()[-3000:]}")
    return Cost(seconds, sum(after[2:4]) - sum(before[2:4]), peak / 1e9)


def timed(work: Callable[..., Any], *arguments: Any) -> tuple[float, Any]:
    """CPU seconds in this process, and the result."""
    start = time.process_time()
    result = work(*arguments)
    return time.process_time() - start, result


def run_config(folder: Path, config: dict[str, Any], via: str = "`snakemake`") -> Cost:
    folder.mkdir(exist_ok=True)
    (folder / "netrep.yaml").write_text(json.dumps(config, default=str))
    return measure(*INTERFACES[via], cwd=folder)


def labelled(captures: list[Path], labels: list[Path]) -> dict[str, Any]:
    return {"format": "capture", "files": captures, "labels": {"from": "packets", "files": labels}}


def header(*names: str) -> None:
    print(f"\n| {' | '.join(names)} |\n|---|{'--:|' * (len(names) - 1)}")


def row(*cells: Any) -> None:
    def text(cell: Any) -> str:
        if isinstance(cell, float):
            return f"{cell:,.{2 if cell < 10 else 1 if cell < 100 else 0}f}"
        return f"{cell:,}" if isinstance(cell, int) else cell

    print(f"| {' | '.join(map(text, cells))} |", flush=True)
