"""Finished flows as a flow table, with the features of Naseer et al. (2020), Table 6."""

from collections.abc import Callable
from ipaddress import ip_address, ip_network
from typing import Any

import numpy as np
import polars as pl
import pyarrow as pa

from netrep.capture import tracker
from netrep.capture.tracker import COUNT, HIGH, LOW, SQUARES, TOTAL

FLAGS = ("fin", "syn", "rst", "psh", "ack", "urg", "ece", "cwr")
LOCAL = [
    ip_network(network)
    for network in (
        "0.0.0.0/8 10.0.0.0/8 127.0.0.0/8 169.254.0.0/16 172.16.0.0/12 192.168.0.0/16 "
        "224.0.0.0/4 255.255.255.255/32 ::/127 fc00::/7 fe80::/10 ff00::/8"
    ).split()
]


def flow_table(finished: tracker.Finished) -> pl.DataFrame:
    flows = finished.flows
    rows = np.arange(len(flows))
    ends = {"src_": flows["source"].astype(int), "dst_": 1 - flows["source"].astype(int)}
    time = pl.Datetime("ns", "UTC")

    columns: dict[str, Any] = {}
    remote = []
    for prefix, side in ends.items():
        packed = np.column_stack([flows["version"], flows["ip"][rows, side].view(np.uint8)])
        addresses, which = _distinct(packed, _address)
        columns[prefix + "ip"] = pl.Series(list(map(str, addresses)), dtype=pl.String).gather(which)
        columns[prefix + "port"] = flows["port"][rows, side].astype(np.int32)
        columns[prefix + "mac"] = _text(flows["mac"][rows, side], lambda mac: mac.hex(":"))
        remote.append(np.array([not any(a in n for n in LOCAL) for a in addresses], int)[which])
    columns |= {
        "vlan": (flows["vlan"] & 0xFFF).astype(np.int32),
        "protocol": flows["protocol"].astype(np.int32),
        "start": pl.Series(flows["start"]).cast(time),
        "end": pl.Series(flows["end"]).cast(time),
        "application": _text(flows["application"], lambda name: name.rstrip(b"\0").decode()),
        "direction": pl.Series(["L2L", "L2R", "R2L", "R2R"]).gather(2 * remote[0] + remote[1]),
    }

    stats = np.ascontiguousarray(flows["stats"].transpose(1, 2, 0))
    duration = (flows["end"] - flows["start"]) / 1e9
    columns["duration"] = duration.astype(np.float32)
    for name, total in (("packets", COUNT), ("bytes", TOTAL)):
        columns[name] = stats[tracker.SIZE, total].astype(np.int64)
        columns[f"{name}_per_second"] = _ratio(stats[tracker.SIZE, total], duration)
    for name in ("size", "gap", "active", "idle"):
        columns |= _summary(name, stats[getattr(tracker, name.upper())])
    for prefix, side in ends.items():
        size, gap = (
            np.where(side, stats[row + 2], stats[row + 1]) for row in (tracker.SIZE, tracker.GAP)
        )
        flags = flows["flags"][rows, side]
        seen = np.packbits(flags > 0, axis=1, bitorder="little")
        columns |= {
            prefix + "packets": size[COUNT].astype(np.int64),
            prefix + "bytes": size[TOTAL].astype(np.int64),
            prefix + "payload_bytes": flows["payload_total"][rows, side],
            **_summary(prefix + "size", size),
            **_summary(prefix + "gap", gap),
            prefix + "flags": _text(seen, _flag_letters),
            **{prefix + flag: flags[:, bit] for bit, flag in enumerate(FLAGS)},
        }
    columns["packet_sizes"] = flows["sizes"] * (1 - 2 * flows["source"].astype(np.int32))[:, None]
    columns["packet_gaps"] = np.ascontiguousarray(flows["gaps"])
    offsets = np.r_[0, flows["payload_size"].cumsum()]
    buffers = [None, pa.py_buffer(offsets), pa.py_buffer(finished.payloads)]
    columns["payload"] = pa.Array.from_buffers(pa.large_binary(), len(flows), buffers)
    return pl.DataFrame(columns)


def columns() -> set[str]:
    """Return the names of the columns that `netrep flows` writes."""
    nothing = tracker.Finished(np.zeros(0, tracker.FLOW), np.zeros(0, np.uint8))
    return {"file", "flow", *flow_table(nothing).columns}


def _summary(name: str, stats: np.ndarray) -> dict[str, np.ndarray]:
    return {
        f"{name}_min": stats[LOW].astype(np.float32),
        f"{name}_max": stats[HIGH].astype(np.float32),
        f"{name}_mean": _ratio(stats[TOTAL], stats[COUNT]),
        f"{name}_std": np.sqrt(_ratio(stats[SQUARES], stats[COUNT] - 1)),
    }


def _ratio(above: np.ndarray, below: np.ndarray) -> np.ndarray:
    """Divide, and give zero where that is undefined, as for the rate of a single packet."""
    return np.divide(above, below, out=np.zeros(len(above)), where=below > 0).astype(np.float32)


def _distinct(rows: np.ndarray, convert: Callable[[bytes], Any]) -> tuple[list[Any], np.ndarray]:
    """Converts each distinct row of bytes once. Also returns each row's place among them."""
    buffers = [None, pa.py_buffer(np.ascontiguousarray(rows))]
    coded = pa.Array.from_buffers(pa.binary(rows.shape[1]), len(rows), buffers).dictionary_encode()
    values = [convert(row) for row in coded.dictionary.to_pylist()]
    return values, pl.Series(coded.indices).to_numpy()


def _text(rows: np.ndarray, convert: Callable[[bytes], str]) -> pl.Series:
    values, which = _distinct(rows, convert)
    return pl.Series(values, dtype=pl.String).gather(which)


def _address(packed: bytes) -> Any:
    return ip_address(packed[1:5] if packed[0] == 4 else packed[1:])


def _flag_letters(bits: bytes) -> str:
    return "".join(flag[0].upper() for bit, flag in enumerate(FLAGS) if bits[0] >> bit & 1)
