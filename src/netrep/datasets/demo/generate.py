"""Writes the synthetic `demo` capture and its per-packet labels."""

import heapq
import struct
from collections.abc import Iterator
from itertools import count, cycle
from pathlib import Path
from random import Random

from netrep.datasets.demo.scenarios import ATTACKS, NORMAL, Scenario
from netrep.progress import Progress
from netrep.store.records import GenerateRecord
from netrep.store.settings import GenerateSettings

HOSTS = [f"10.20.1.{n}" for n in range(10, 50)]
ATTACKERS = HOSTS[:6]  # they also do everything that the other hosts do
START = 1_700_000_000
MEAN_GAP = 5.0  # seconds between normal flows
ATTACK_SHARE = 0.2  # as in the sample of Naseer et al. (2020)


def job(out: Path, settings: GenerateSettings) -> GenerateRecord:
    return GenerateRecord(settings=settings, packets=run(out, settings.size, settings.seed))


def run(out: Path, size: int, seed: int) -> int:
    """Write demo.pcap and labels.csv, with about `size` flows. Return the number of packets."""
    """About `size` flows, as demo.pcap and labels.csv."""
    packets = 0
    with (out / "demo.pcap").open("wb") as capture, (out / "labels.csv").open("w") as labels:
        capture.write(struct.pack("<IHHiIII", 0xA1B2C3D4, 2, 4, 0, 0, 65535, 1))
        labels.write("frame,label\n")
        for packets, (time, _, frame, label) in enumerate(_frames(size, Random(seed)), 1):
            seconds, microseconds = divmod(int(time * 1e6), 10**6)
            header = struct.pack("<4I", START + seconds, microseconds, len(frame), len(frame))
            capture.write(header + frame)
            labels.write(f"{packets},{label}\n")
    return packets


def _frames(size: int, random: Random) -> Iterator[tuple[float, int, bytes, str]]:
    """Yield the frames in order of time, while holding only the conversations that are
    under way.
    """
    waiting: list[tuple[float, int, bytes, str]] = []
    order, progress = count(), Progress()
    for done, (start, scenario, client, label) in enumerate(_schedule(size, random)):
        while waiting and waiting[0][0] <= start:
            yield heapq.heappop(waiting)
        for time, frame in scenario(random, start, client):
            heapq.heappush(waiting, (time, next(order), frame, label))
        progress(f"{done:,} of {size:,} synthetic flows written")
    yield from sorted(waiting)


def _schedule(size: int, random: Random) -> Iterator[tuple[float, Scenario, str, str]]:
    """Schedule normal flows throughout, and the attacks in turn, each as an episode by one
    attacker.
    """
    episode = min(max(size // 150, 3), 200)
    attacks = cycle(ATTACKS)
    time, left, label, attacker = 0.0, 0, "", ""
    for done in range(size):
        if done % round(episode / ATTACK_SHARE) == 0:
            left, label, attacker = episode, next(attacks), random.choice(ATTACKERS)
        time += random.expovariate(1 / MEAN_GAP)
        if left and random.random() < 0.6:
            left -= 1
            yield time, random.choice(ATTACKS[label]), attacker, label
        else:
            (scenario,) = random.choices(list(NORMAL), list(NORMAL.values()))
            yield time, scenario, random.choice(HOSTS), "normal"
