"""What payloads may give away. Only shares and offsets leave here, never bytes."""

import numpy as np
import polars as pl

from netrep.store.facts import Clock, PayloadFacts

FIRST_BYTES = 256
FEWEST_FLOWS, MOST_FLOWS, BLOCKS = 200, 20_000, 100


def shortened(flows: pl.LazyFrame) -> pl.DataFrame:
    """Return the flows with only each payload's first bytes, and with its hash as `@payload`."""
    # The sum is a copy; a mere cut would hold on to the whole payload.
    start = pl.col("payload").bin.head(FIRST_BYTES) + b""
    return flows.with_columns(start, pl.col("payload").hash().alias("@payload")).collect(
        engine="streaming"
    )


def audit(flows: pl.DataFrame) -> PayloadFacts:
    """Describe the payloads of flows that `shortened` has given."""
    filled = flows.filter(pl.col("payload").bin.size() > 0)
    return {
        "empty": 1 - len(filled) / len(flows),
        "repeated": 1 - filled["@payload"].n_unique() / len(filled) if len(filled) else 0,
        "addressed": float(filled["addressed"].sum() / max(len(filled), 1)),
        "clocks": _clocks(filled.drop_nulls("time")),
    }


def _clocks(flows: pl.DataFrame) -> list[Clock]:
    """Find rising bytes within each class and service, whose differences are no clock."""
    found: dict[int | None, set[int]] = {}
    port = pl.col("dst_port") if "dst_port" in flows.columns else pl.lit(None)
    flows = flows.with_columns(port=port.cast(pl.Int64, strict=False))
    large = flows.filter(pl.len().over("port", "label") >= FEWEST_FLOWS).sort("time")
    for _, group in large.group_by("port", "label", maintain_order=True):
        starts = group["payload"].gather_every(len(group) // MOST_FLOWS + 1)
        values = np.array(starts.to_list(), f"S{FIRST_BYTES}").view(np.uint8)
        if offsets := _rising(values.reshape(len(starts), -1)):
            found.setdefault(group[0, "port"], set()).update(offsets)
    return [{"port": port, "offsets": sorted(offsets)} for port, offsets in found.items()]


def _rising(values: np.ndarray) -> list[int]:
    """Return the columns that are steady at any one time, and mostly rise from time to time."""
    blocks = np.array_split(values.astype(np.float32), min(BLOCKS, len(values) // 8))
    levels = np.stack([np.median(block, 0) for block in blocks])
    within = np.median([np.median(abs(b - m), 0) for b, m in zip(blocks, levels, strict=True)], 0)
    overall = np.median(abs(levels - np.median(levels, 0)), 0)
    up, down = (np.diff(levels, axis=0) > 0).sum(0), (np.diff(levels, axis=0) < 0).sum(0)
    return np.flatnonzero((4 * within < overall) & (up >= 8) & (up >= 3 * down)).tolist()
