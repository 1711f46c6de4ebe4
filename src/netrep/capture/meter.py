"""Captures to a flow table, streaming."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl
import pyarrow.parquet as pq

from netrep.capture import engine, links
from netrep.capture.containers import Capture
from netrep.capture.features import flow_table
from netrep.capture.tracker import Tracker
from netrep.errors import NetrepError, some
from netrep.progress import Progress, log

ROW_GROUP = 1 << 14


def meter(
    path: Path,
    summary: dict[str, Any],
    idle: float,
    active: float | None,
    payload_bytes: int,
    on_frames: Callable[[np.ndarray], object] | None = None,
) -> Iterator[pl.DataFrame]:
    """Yields flows as they end, and fills `summary` with what became of every packet.

    `on_frames` gets each frame's `flow`, or 0 for a frame that is in none.
    """
    capture, tracker = Capture(path), Tracker(idle, active, payload_bytes)
    reasons = np.zeros(len(links.REASONS), np.int64)
    for data, frames in capture:
        pcap, placed = links.to_ethernet(data, frames)
        packets, native = engine.decode(pcap, placed, np.ascontiguousarray(frames["time"]))
        names, finished = tracker.add(pcap, packets, native, int(reasons.sum()) + 1)
        flows = np.zeros(len(frames), np.int64)
        flows[packets["frame"]] = names
        undecoded = (placed["reason"] == 0) & (flows == 0)
        reason = np.where(undecoded, links.MALFORMED, placed["reason"])
        reasons += np.bincount(reason, minlength=len(reasons))
        if on_frames:
            on_frames(flows)
        yield from (flow_table(part, str(path)) for part in finished if len(part.flows))
    yield from (flow_table(part, str(path)) for part in tracker.close())

    skipped = {name: int(n) for name, n in zip(links.REASONS, reasons, strict=True) if name and n}
    summary |= {"packets": int(reasons.sum()), "skipped": skipped, "cut": capture.cut}
    if capture.cut:
        log.warning(f"{path} ends inside a packet; its {reasons.sum():,} whole ones were read.")
    if lost := reasons[links.UNSUPPORTED]:
        log.warning(f"{path}: {lost:,} packets have an unsupported link type and are in no flow.")


def write_flows(
    captures: Sequence[str], flows: Path, frames: Path | None = None, **settings: Any
) -> dict[str, dict[str, Any]]:
    """Meters each capture into one Parquet file, and returns each capture's summary."""
    summaries: dict[str, dict[str, Any]] = {}
    progress = Progress()
    with _Writer(flows) as flow_writer, _Writer(frames) as frame_writer:
        for done, capture in enumerate(captures):

            def keep(names: np.ndarray, file: str = capture) -> None:
                frame_writer.add(pl.DataFrame({"file": file, "flow": names}))

            progress(f"{done:,} of {len(captures):,} captures metered")
            summary = summaries[capture] = {"flows": 0}
            for table in meter(
                Path(capture), summary, on_frames=keep if frames else None, **settings
            ):
                flow_writer.add(table)
                summary["flows"] += len(table)
    if not any(summary["flows"] for summary in summaries.values()):
        reasons = {reason for summary in summaries.values() for reason in summary["skipped"]}
        raise NetrepError(
            f"{some(captures, 3)}: no packet is in a flow ({some(sorted(reasons))}); "
            "use a capture of IP traffic."
        )
    return summaries


def run(out: Path, captures: list[str], **settings: Any) -> dict[str, Any]:
    """Also keeps each frame's flow, so that new per-packet labels need no new metering."""
    summaries = write_flows(captures, out / "flows.parquet", out / "frames.parquet", **settings)
    return {"captures": summaries}


class _Writer(ExitStack):
    """Appends to a Parquet file, in row groups that are not too small."""

    def __init__(self, path: Path | None) -> None:
        super().__init__()
        self.path = path
        self.waiting: list[pl.DataFrame] = []
        self.writer: pq.ParquetWriter | None = None

    def add(self, table: pl.DataFrame) -> None:
        self.waiting.append(table)
        if sum(map(len, self.waiting)) >= ROW_GROUP:
            self._flush()

    def __exit__(self, *error: Any) -> None:
        if self.waiting and error[0] is None:
            self._flush()
        super().__exit__(*error)

    def _flush(self) -> None:
        table = pl.concat(self.waiting, rechunk=True).to_arrow()
        self.waiting.clear()
        if self.writer is None:
            # Dictionaries and statistics cost more time than they save here.
            options = {"use_dictionary": ["file"], "write_statistics": False}
            self.writer = pq.ParquetWriter(self.path, table.schema, compression="lz4", **options)
            self.callback(self.writer.close)
        self.writer.write_table(table)
