"""Wall time and peak memory of `netrep flows` as a capture grows.

Usage: python benchmarks/large_capture.py [GB...]    (default: 1 and 10)

The capture is synthetic: one stretch of traffic, repeated with later and later times.
"""

import sys
import tempfile
from pathlib import Path

import numpy as np
from common import measure, synthetic_capture

from netrep.capture.containers import Capture


def write_capture(seed: Path, path: Path, size: float) -> None:
    data = np.fromfile(seed, np.uint8)
    sizes = np.concatenate([frames["size"] for _, frames in Capture(seed)]) + 16
    seconds_at = (24 + np.cumsum(sizes) - sizes)[:, None] + np.arange(4)
    seconds = data[seconds_at].view("<u4")
    span = seconds.max() - seconds.min() + 1
    with path.open("wb") as file:
        file.write(data[:24])
        while file.tell() < size:
            file.write(data[24:])
            seconds += span
            data[seconds_at] = seconds.view(np.uint8)


def main(sizes: list[float], folder: Path) -> None:
    seed, path = synthetic_capture(folder, 17_000), folder / "large.pcap"
    print(f"{'GB':>6}{'seconds':>9}{'peak GB':>9}")
    for size in sizes:
        write_capture(seed, path, size * 1e9)
        seconds, memory = measure("-m", "netrep.cli", "flows", path, "-o", folder / "flows.parquet")
        print(f"{path.stat().st_size / 1e9:6.1f}{seconds:9.1f}{memory:9.2f}", flush=True)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(list(map(float, sys.argv[1:])) or [1, 10], Path(scratch))
