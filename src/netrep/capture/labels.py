"""Gives each metered flow its class, from its file's folder or from a label for each packet."""

from pathlib import Path
from typing import Any

import polars as pl

from netrep import classes
from netrep.delimited import LINE, find_layout, first_row, plain, read_cells
from netrep.errors import NetrepError, some


def by_folder(out: Path, flows: str, folders: dict[str, str]) -> dict[str, Any]:
    table = pl.read_parquet(Path(flows, "flows.parquet"), columns=["file"], glob=False)
    table.select(
        label=pl.col("file").replace_strict(folders, return_dtype=pl.String)
    ).write_parquet(out / "labels.parquet")
    return {}


def by_packet(
    out: Path, flows: str, files: dict[str, str], column: str | None, normal: list[str] | None
) -> dict[str, Any]:
    """One attack packet marks its flow; among several attacks, the most frequent does."""
    frames = pl.read_parquet(Path(flows, "frames.parquet"), glob=False)
    counts = []
    for (capture,), packets in frames.partition_by("file", as_dict=True).items():
        labels = read_packet_labels(Path(files[capture]), column)
        if len(labels) != len(packets):
            raise NetrepError(
                f"{files[capture]} has {len(labels):,} labels but {capture} has "
                f"{len(packets):,} packets: list labels.files in the order of the captures, "
                "with one row a packet."
            )
        counts.append(packets.with_columns(label=labels).group_by(pl.all()).len())
    counted = pl.concat(counts).with_columns(key=classes.key(pl.col("label")))
    is_normal = pl.col("key").is_in(classes.normal_keys(counted["key"].unique(), normal))
    for capture in counted.filter(pl.col("key") == "", ~is_normal)["file"].sort().head(1):
        raise NetrepError(
            f"{files[capture]} has packets without a label: fill them in, or add '' to `normal`."
        )
    votes = pl.col("len").sum().over("file", "flow", "key")
    winners = counted.sort(is_normal, -votes.cast(pl.Int64), "key", "label").unique(
        ["file", "flow"], keep="first"
    )
    table = pl.read_parquet(Path(flows, "flows.parquet"), columns=["file", "flow"], glob=False)
    table = table.join(winners, on=["file", "flow"], how="left", maintain_order="left")
    table.select("label").write_parquet(out / "labels.parquet")
    return {}


def read_packet_labels(path: Path, column: str | None) -> pl.Series:
    """In the order of the frames. Without a header, a row is a label, or a frame and a label."""
    wanted = plain(column or "label")
    layout = find_layout(path, [wanted])
    cells = read_cells(path, layout).drop(LINE)
    if not layout.names:
        if column or layout.width > 2:
            raise NetrepError(
                f"{path} has no column '{column or 'label'}': set labels.name to one of "
                f"{some(first_row(path, layout))}."
            )
        wanted = cells.columns[-1]
        if layout.width == 2 and not (cells[0, 0] or "").isdigit():  # a header of other names
            cells = cells[1:]
    if cells.columns[0] != wanted:  # a spreadsheet may have sorted the rows by something else
        numbers = cells.to_series().cast(pl.Int64, strict=False)
        if not numbers.has_nulls() and (numbers.sort().diff().drop_nulls() == 1).all():
            cells = cells[numbers.arg_sort()]
    return cells[wanted]
