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
from netrep.errors import no_packets
from netrep.io.parquet import Writer
from netrep.io.threads import ahead
from netrep.progress import Progress, log
from netrep.store.facts import CaptureFacts, MeterFacts
from netrep.store.records import MeterRecord
from netrep.store.settings import MeterSettings

Summaries = dict[str, CaptureFacts]  # by capture: what became of every packet
BATCH = 1 << 14  # flows in a table, at least


def meter(
    captures: Sequence[str],
    summaries: Summaries,
    idle: float,
    active: float | None,
    payload_bytes: int,
    continuous: bool = False,
    on_frames: Callable[[pl.DataFrame], object] | None = None,
) -> Iterator[pl.DataFrame]:
    """Yields flows as they end. If `continuous`, they carry on from one file to the next.

    A flow is known by its first packet: the `file` that holds it, and its number there, `flow`.
    `on_frames` gets those two for every frame of each `capture`; `flow` is 0 for one in no flow.
    """
    if continuous:  # by time, because the names of a ring buffer's files come round again
        captures = sorted(captures, key=_first_time)
    tracker, files, progress = Tracker(idle, active, payload_bytes), pl.Series(captures), Progress()
    before = [0]  # frames ahead of each file

    def known_by(numbers: np.ndarray) -> pl.DataFrame:
        which = np.maximum(np.searchsorted(before, numbers) - 1, 0)
        return pl.DataFrame({"file": files.gather(which), "flow": numbers - np.take(before, which)})

    def ended() -> Iterator[Finished]:
        for done, file in enumerate(captures, 1):
            capture, reasons = Capture(Path(file)), np.zeros(len(links.REASONS), np.int64)
            for pcap, placed, packets, native in ahead(map(_decoded, capture)):
                first = before[-1] + int(reasons.sum()) + 1
                names, finished = tracker.add(pcap, packets, native, first)
                flows = np.zeros(len(placed), np.int64)
                flows[packets["frame"]] = names
                undecoded = (placed["reason"] == 0) & (flows == 0)
                reason = np.where(undecoded, links.MALFORMED, placed["reason"])
                reasons += np.bincount(reason, minlength=len(reasons))
                if on_frames:
                    on_frames(known_by(flows).with_columns(capture=pl.lit(file)))
                yield from finished
            summaries[file] = _summary(capture, reasons)
            before.append(before[-1] + int(reasons.sum()))
            if not continuous or done == len(captures):
                yield from tracker.close()
            if len(captures) > 1:
                progress(f"{done:,} of {len(captures):,} captures metered")

    for part in _gathered(ended()):
        yield known_by(part.flows["first_frame"]).hstack(flow_table(part))


def need_packets(summaries: Summaries) -> None:
    """An empty file among rotated ones is normal, but input with no packet at all is a mistake."""
    if not any(summary["packets"] for summary in summaries.values()):
        raise no_packets(summaries)


def write_flows(
    captures: Sequence[str], flows: Path, frames: Path | None = None, **settings: Any
) -> MeterFacts:
    """Meters the captures into one Parquet file. Returns the counts of rows and packets."""
    summaries: Summaries = {}
    with Writer(flows) as flow_writer, Writer(frames) as frame_writer:
        on_frames = frame_writer.add if frames else None
        for table in meter(captures, summaries, on_frames=on_frames, **settings):
            flow_writer.add(table)
    if not frames:  # a job has only some of its dataset's captures
        need_packets(summaries)
    skipped = {
        reason: count
        for reason in links.REASONS
        if (count := sum(summary["skipped"].get(reason, 0) for summary in summaries.values()))
    }
    packets = sum(summary["packets"] for summary in summaries.values())
    return MeterFacts(rows=flow_writer.rows, packets=packets, in_no_flow=skipped, files=summaries)


def job(out: Path, settings: MeterSettings) -> MeterRecord:
    facts = run(out, settings.captures, continuous=settings.continuous, **settings.flows)
    return MeterRecord(settings=settings, **facts)


def run(out: Path, captures: list[str], **settings: Any) -> MeterFacts:
    """Meter the captures.

    Each frame's flow is stored too, so that new per-packet labels need no new metering.
    """
    return write_flows(captures, out / "flows.parquet", out / "frames.parquet", **settings)


def _decoded(chunk: tuple[np.ndarray, np.ndarray]) -> tuple[np.ndarray, ...]:
    data, frames = chunk
    pcap, placed = links.to_ethernet(data, frames)
    return pcap, placed, *engine.decode(pcap, placed, np.ascontiguousarray(frames["time"]))


def _gathered(parts: Iterator[Finished]) -> Iterator[Finished]:
    """Join small parts, since making a table costs as much as a thousand flows do, and many
    captures have only a few.
    """
    waiting, count = [], 0
    for part in parts:
        waiting.append(part)
        if (count := count + len(part.flows)) >= BATCH:
            yield Finished.joined(waiting)
            waiting, count = [], 0
    if waiting:
        yield Finished.joined(waiting)


def _first_time(file: str) -> int:
    return next((int(frames["time"][0]) for _, frames in Capture(Path(file))), 0)


def _summary(capture: Capture, reasons: np.ndarray) -> CaptureFacts:
    total, path = int(reasons.sum()), capture.path
    if not total:
        log.warning(f"{path} holds no packets, and is left out.")
    elif capture.cut:
        log.warning(f"{path} ends inside a packet; its {total:,} whole ones were read.")
    if lost := reasons[links.UNSUPPORTED]:
        log.warning(f"{path}: {lost:,} packets have an unsupported link type and are in no flow.")
    skipped = {name: int(n) for name, n in zip(links.REASONS, reasons, strict=True) if name and n}
    summary = CaptureFacts(packets=total, skipped=skipped, cut=capture.cut)
    if repaired := capture.clock.repaired:
        log.warning(
            f"{path}: {repaired:,} packets had an impossible time, and got their neighbour's."
        )
        summary["impossible_times"] = repaired
    return summary
