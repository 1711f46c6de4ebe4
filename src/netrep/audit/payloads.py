"""What payloads may give away. Only shares and offsets leave here, never bytes."""

from typing import Any

import numpy as np
import polars as pl

FIRST_BYTES = 256
FEWEST_FLOWS, MOST_FLOWS, BLOCKS = 200, 20_000, 100


def shortened(flows: pl.LazyFrame) -> pl.DataFrame:
    """Of a payload, only its first bytes, and as `@payload` its hash."""
    # The sum is a copy; a mere cut would hold on to the whole payload.
    start = pl.col("payload").bin.head(FIRST_BYTES) + b""
    return flows.with_columns(start, pl.col("payload").hash().alias("@payload")).collect(
        engine="streaming"
    )


def audit(flows: pl.DataFrame) -> dict[str, Any]:
    """Of `shortened` flows."""
    filled = flows.filter(pl.col("payload").bin.size() > 0)
    return {
        "empty": 1 - len(filled) / len(flows),
        "repeated": 1 - filled["@payload"].n_unique() / len(filled) if len(filled) else 0,
        "addressed": filled["addressed"].mean() or 0,
        "clocks": _clocks(filled.drop_nulls("time")),
    }


def _clocks(flows: pl.DataFrame) -> list[dict[str, Any]]:
    """Within one class and service, so that what differs between those does not count."""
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
    """The columns that are steady at any one time, and mostly go up from one time to the next."""
    blocks = np.array_split(values.astype(np.float32), min(BLOCKS, len(values) // 8))
    levels = np.stack([np.median(block, 0) for block in blocks])
    within = np.median([np.median(abs(b - m), 0) for b, m in zip(blocks, levels, strict=True)], 0)
    overall = np.median(abs(levels - np.median(levels, 0)), 0)
    up, down = (np.diff(levels, axis=0) > 0).sum(0), (np.diff(levels, axis=0) < 0).sum(0)
    return np.flatnonzero((4 * within < overall) & (up >= 8) & (up >= 3 * down)).tolist()
