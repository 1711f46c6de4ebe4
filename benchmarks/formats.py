"""Synthetic rows in the published datasets' formats. Beyond DISTINCT, they repeat."""

from base64 import b64encode
from pathlib import Path

import numpy as np
import polars as pl

from netrep.datasets import kdd, unsw_nb15

DISTINCT = 100_000


def write_kdd(path: Path, rows: int, seed: int = 0) -> None:
    table = _table(kdd.FEATURES, kdd.TEXT, rows, seed, attack=["normal", "smurf", "satan"])
    _repeat(path, "", table.write_csv(include_header=False), rows)


def write_unsw(path: Path, rows: int, seed: int = 0) -> None:
    names = [name for name in unsw_nb15.RAW[4:-2] if name not in ("start", "end")]
    table = _table(names, unsw_nb15.TEXT, rows, seed, attack_cat=["Normal", "DoS", "Generic"])
    table = table.with_columns(label=(pl.col("attack_cat") != "Normal").cast(int))
    _repeat(path, *table.write_csv().split("\n", 1), rows)


def write_2018(path: Path, rows: int, seed: int = 0) -> None:
    """80 columns and about 400 bytes a row, with NaN and Infinity, like the real files."""
    names = ["Dst Port", "Protocol", *(f"Stat {number}" for number in range(76))]
    table = _table(names, [], rows, seed, Label=["Benign", "Bot", "DoS attacks-Hulk"])
    number = pl.int_range(pl.len())
    gap = number.mod(997).replace_strict({0: np.nan, 1: np.inf}, default=pl.col("Stat 1"))
    time = pl.from_epoch(1_519_000_000 + 86_400 * seed + number).dt.to_string("%d/%m/%Y %I:%M:%S")
    table = table.with_columns(gap.alias("Stat 1"), Timestamp=time)
    _repeat(path, *table.write_csv().replace("inf", "Infinity").split("\n", 1), rows)


def write_iscx(path: Path, rows: int, seed: int = 0) -> None:
    random, flows = np.random.default_rng(seed), []
    for number in range(min(rows, DISTINCT)):
        time = np.datetime64("2010-06-13T00:00:00") + 86_400 * seed + 60 * number
        fields = {
            "appName": "HTTPWeb",
            "totalSourceBytes": random.integers(9999), "totalSourcePackets": random.integers(99),
            "totalDestinationBytes": random.integers(9999), "totalDestinationPackets": number % 9,
            "sourcePayloadAsBase64": b64encode(random.bytes(random.integers(400))).decode(),
            "direction": "L2R", "protocolName": "tcp_ip",
            "source": f"10.0.0.{number % 200}", "sourcePort": 1024 + number % 60_000,
            "destination": "192.0.2.1", "destinationPort": 80,
            "startDateTime": time, "stopDateTime": time + 2,
            "Tag": "Attack" if number // 10 % 3 == 0 else "Normal",
        }  # fmt: skip
        flows.append(f"<Flow>{''.join(f'<{k}>{v}</{k}>' for k, v in fields.items())}</Flow>\n")
    _repeat(path, "<dataroot>", "".join(flows), rows, "</dataroot>")


def _table(names: list[str], text: list[str], rows: int, seed: int, **classes: list[str]):
    random, rows, columns = np.random.default_rng(seed), min(rows, DISTINCT), {}
    for number, name in enumerate(names):
        values = random.lognormal(6, 3, rows) * (random.random(rows) < 0.55)
        columns[name] = values.round(5) if number % 3 == 0 else values.astype(int)
        if name in text:
            columns[name] = random.choice(["tcp", "udp", "icmp"], rows)
    return pl.DataFrame(columns | {k: random.choice(kinds, rows) for k, kinds in classes.items()})


def _repeat(path: Path, head: str, body: str, rows: int, tail: str = "") -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("w") as file:
        file.writelines([head and f"{head}\n", *[body] * max(1, rows // DISTINCT), tail])


WRITERS = {
    "nsl-kdd": write_kdd,
    "kdd99": write_kdd,
    "unsw-nb15": write_unsw,
    "cse-cic-ids2018": write_2018,
    "iscx2012": write_iscx,
}
