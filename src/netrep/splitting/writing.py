"""Writes a split's parts."""

from pathlib import Path

import numpy as np
import polars as pl

from netrep.io.parquet import Writer
from netrep.splitting.assign import codes, identity, twins
from netrep.splitting.dividing import EPISODE_GAP
from netrep.splitting.pool import with_payloads
from netrep.store.settings import Source


def write_flows(path: Path, part: pl.DataFrame, sources: list[Source], protocol: str) -> float:
    """Write one part's flows, and return their megabytes in memory."""
    megabytes = 0.0
    with Writer(path) as writer:
        for flows in with_payloads(part, sources, protocol):
            writer.add(flows)
            megabytes += flows.estimated_size("mb")
    return megabytes


def write_answers(
    out: Path,
    parts: dict[str, pl.DataFrame],
    labels: dict[str, pl.DataFrame],
    trained: list[str],
    by: str,
) -> dict[str, int]:
    """Write each part's classes and labels.

    Return how many rows of each held-out part repeat a training row.
    """
    repeats = {}
    known = identity(parts["train"]).implode()
    for name, part in parts.items():
        seen = identity(part).is_in(known)
        repeats[name] = int(seen.sum())
        y = pl.col("target").replace_strict(trained, range(len(trained)), default=-1)
        table = labels[name].with_columns(y=y.cast(pl.Int32), seen=seen, twin=twins(part))
        table.write_parquet(out / f"{name}.labels.parquet")
        np.save(out / f"{name}.y.npy", table["y"].to_numpy())
        addresses = part.select(client="@client", server="@server", service="@service")
        addresses.write_parquet(out / f"{name}.addresses.parquet")
        if name == "train":
            np.save(out / "train.groups.npy", _groups(table, by))
    del repeats["train"]
    return repeats


def _groups(labels: pl.DataFrame, by: str) -> np.ndarray:
    """Return each row's group as the split saw it, so that a cross-fit meets rows as new as the
    validation rows are.
    """
    files = labels.group_by("target").agg(pl.col("file").n_unique())["file"].to_numpy()
    if by == "files" and files.min() > 1:
        return codes(labels["file"])
    if by in ("files", "time") and not labels["time"].has_nulls():
        blocks = labels["time"] // EPISODE_GAP
        if (
            labels.select("target", blocks).group_by("target").n_unique()["time"].to_numpy().min()
            > 4
        ):
            return blocks.to_numpy()
    return labels["twin"].to_numpy()
