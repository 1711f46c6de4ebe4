"""Synthetic captures of any size and shape."""

from pathlib import Path

import numpy as np
import polars as pl

from netrep.capture.containers import Capture
from netrep.datasets.demo import generate

STRETCH = 10_000  # flows that the demo's generator makes; it is too slow for millions
SEGMENT = np.dtype(
    [
        ("time", "<u4", 2), ("sizes", "<u4", 2), ("macs", "u1", 12), ("type", ">u2"),
        ("version", ">u2"), ("length", ">u2"), ("id", ">u4"), ("protocol", ">u2"), ("sum", ">u2"),
        ("ips", ">u4", 2), ("ports", ">u2", 2), ("sequence", ">u4", 2), ("flags", ">u2"),
        ("window", ">u2", 3),
    ]
)  # fmt: skip


def mixed(folder: Path, flows: int, seed: int = 1) -> Path:
    """The demo's traffic, with labels.csv beside it. A long capture repeats one stretch, each time
    at another pace and with other bytes at the end of each packet, so that its flows still differ.
    """
    folder.mkdir(parents=True)
    generate.run(folder, min(flows, STRETCH), seed)
    path, random, rounds = folder / "demo.pcap", np.random.default_rng(seed), flows // STRETCH
    if rounds < 2:
        return path
    data = np.fromfile(path, np.uint8)
    frames = np.concatenate([frames for _, frames in Capture(path)])
    ends = 24 + np.cumsum(frames["size"] + 16)
    clocks, tails = (ends - frames["size"] - 16)[:, None] + np.arange(8), ends[frames["size"] > 80]
    since, now = (frames["time"] - frames["time"][0]) // 1000, frames["time"][0] // 1000
    with path.open("wb") as file:
        file.write(data[:24])
        for _ in range(rounds):
            times = now + (since * random.uniform(0.9, 1)).astype(np.int64)
            data[clocks] = np.column_stack(np.divmod(times, 10**6)).astype("<u4").view(np.uint8)
            data[tails[:, None] - [3, 4, 5]] = random.integers(97, 123, (len(tails), 3))
            file.write(data[24:])
            now = times[-1] + 200 * 10**6
    labels = pl.read_csv(folder / "labels.csv", columns=["label"]).lazy()
    pl.concat([labels] * rounds).with_row_index("frame", 1).sink_csv(folder / "labels.csv")
    return path


def uniform(path: Path, flows: int, packets: int, payload: int) -> Path:
    """TCP flows that take turns, each with so many packets of so many random bytes."""
    random, kind = np.random.default_rng(0), [("head", SEGMENT), ("payload", "u1", payload)]
    with path.open("wb") as file:
        file.write(np.array([0xA1B2C3D4, 0x40002, 0, 0, 65535, 1], "<u4"))
        for start in range(0, flows * packets, 50_000):
            numbers = np.arange(start, min(start + 50_000, flows * packets))
            frames, (turn, flow) = np.zeros(len(numbers), kind), np.divmod(numbers, flows)
            head = frames["head"]
            head["time"] = np.column_stack(np.divmod(1_700_000_000 * 10**6 + numbers * 50, 10**6))
            head["sizes"], head["type"], head["version"] = 54 + payload, 0x800, 0x4500
            head["length"], head["protocol"], head["flags"] = 40 + payload, 0x4006, 0x5018
            head["ips"][:, 0], head["ips"][:, 1] = 0x0A000000 + flow // 1000, 0x0AFF0001
            head["ports"][:, 0], head["ports"][:, 1] = 40_000 + flow % 1000, 443
            head["sequence"][:, 0] = turn * payload % 2**32
            frames["payload"] = random.integers(256, size=(len(numbers), payload), dtype=np.uint8)
            file.write(frames)
    return path
