"""Captures to a flow table, streaming."""

from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from netrep.capture import engine, links
from netrep.capture.containers import Capture
from netrep.capture.features import flow_table
from netrep.capture.tracker import Finished, Tracker
from netrep.parquet import Writer
from netrep.progress import Progress, log

Summaries = dict[str, dict[str, Any]]  # by capture: what became of every packet


def meter(
    recording: Sequence[str],
    summaries: Summaries,
    idle: float,
    active: float | None,
    payload_bytes: int,
    on_frames: Callable[[pl.DataFrame], object] | None = None,
) -> Iterator[pl.DataFrame]:
    """Yields flows as they end; they carry on from one file of the recording to the next.

    A flow is known by its first packet: the `file` that holds it, and its number there, `flow`.
    `on_frames` gets those two for every frame of each `capture`; `flow` is 0 for one in no flow.
    """
    tracker, files = Tracker(idle, active, payload_bytes), pl.Series(recording)
    before = [0]  # frames in the recording, ahead of each file

    def known_by(numbers: np.ndarray) -> pl.DataFrame:
        which = np.maximum(np.searchsorted(before, numbers) - 1, 0)
        return pl.DataFrame({"file": files.gather(which), "flow": numbers - np.take(before, which)})

    def table(part: Finished) -> pl.DataFrame:
        return known_by(part.flows["first_frame"]).hstack(flow_table(part))

    for file in recording:
        capture, reasons = Capture(Path(file)), np.zeros(len(links.REASONS), np.int64)
        for data, frames in capture:
            pcap, placed = links.to_ethernet(data, frames)
            packets, native = engine.decode(pcap, placed, np.ascontiguousarray(frames["time"]))
            names, finished = tracker.add(
                pcap, packets, native, before[-1] + int(reasons.sum()) + 1
            )
            flows = np.zeros(len(frames), np.int64)
            flows[packets["frame"]] = names
            undecoded = (placed["reason"] == 0) & (flows == 0)
            reason = np.where(undecoded, links.MALFORMED, placed["reason"])
            reasons += np.bincount(reason, minlength=len(reasons))
            if on_frames:
                on_frames(known_by(flows).with_columns(capture=pl.lit(file)))
            yield from (table(part) for part in finished if len(part.flows))
        summaries[file] = _summary(capture, reasons)
        before.append(before[-1] + int(reasons.sum()))
    yield from map(table, tracker.close())


def recordings(captures: Sequence[str], continuous: bool) -> list[list[str]]:
    # By time, because the names of a ring buffer's files come round again.
    return [sorted(captures, key=_first_time)] if continuous else [[c] for c in captures]


def write_flows(
    captures: Sequence[str],
    flows: Path,
    frames: Path | None = None,
    continuous: bool = False,
    **settings: Any,
) -> dict[str, Any]:
    """Meters the captures into one Parquet file. Returns the counts of rows and packets."""
    summaries: Summaries = {}
    progress = Progress()
    with Writer(flows) as flow_writer, Writer(frames) as frame_writer:
        on_frames = frame_writer.add if frames else None
        for recording in recordings(captures, continuous):
            for table in meter(recording, summaries, on_frames=on_frames, **settings):
                flow_writer.add(table)
                if len(captures) > 1:
                    progress(f"{len(summaries):,} of {len(captures):,} captures metered")
    skipped = {
        reason: count
        for reason in links.REASONS
        if (count := sum(summary["skipped"].get(reason, 0) for summary in summaries.values()))
    }
    packets = sum(summary["packets"] for summary in summaries.values())
    return {"rows": flow_writer.rows, "packets": packets, "in_no_flow": skipped, "files": summaries}


def run(out: Path, captures: list[str], **settings: Any) -> dict[str, Any]:
    """Also keeps each frame's flow, so that new per-packet labels need no new metering."""
    return write_flows(captures, out / "flows.parquet", out / "frames.parquet", **settings)


def _first_time(file: str) -> int:
    _, frames = next(iter(Capture(Path(file))))
    return int(frames["time"][0])


def _summary(capture: Capture, reasons: np.ndarray) -> dict[str, Any]:
    total, path = int(reasons.sum()), capture.path
    if capture.cut:
        log.warning(f"{path} ends inside a packet; its {total:,} whole ones were read.")
    if lost := reasons[links.UNSUPPORTED]:
        log.warning(f"{path}: {lost:,} packets have an unsupported link type and are in no flow.")
    skipped = {name: int(n) for name, n in zip(links.REASONS, reasons, strict=True) if name and n}
    return {"packets": total, "skipped": skipped, "cut": capture.cut}
