"""Gives each metered flow its class, from its file's folder or from a label for each packet."""

import re
from pathlib import Path

import polars as pl

from netrep.datasets import classes
from netrep.errors import NetrepError, some
from netrep.io.batches import batches
from netrep.io.delimited import find_layout, read_cells
from netrep.io.names import plain
from netrep.progress import log
from netrep.store.facts import LabelFacts
from netrep.store.records import LabelRecord, MeterRecord
from netrep.store.settings import LabelSettings

USUAL_NAMES = ["label", "class"]
FRAME_NAMES = r"(frame|packet|pkt)(_?(number|num|no|nr|id|index))?|no|nr|num|number"
MOST_CANDIDATES = 4  # columns that are tried as frame numbers, where none is named so
BATCH = 1 << 20  # packets


def folder_job(out: Path, settings: LabelSettings) -> LabelRecord:
    """Give each flow its capture's class."""
    folders = _by_capture(settings.flows, settings.classes)
    table = pl.read_parquet(Path(settings.flows, "flows.parquet"), columns=["file"], glob=False)
    labels = table.select(label=pl.col("file").replace_strict(folders, return_dtype=pl.String))
    labels.write_parquet(out / "labels.parquet")
    return LabelRecord(settings=settings, classes=sorted(set(settings.classes)))


def normal_job(out: Path, settings: LabelSettings) -> LabelRecord:
    """Call every flow normal."""
    labels = pl.repeat("normal", MeterRecord.read(settings.flows).rows).alias("label")
    pl.select(labels).write_parquet(out / "labels.parquet")
    return LabelRecord(settings=settings)


def packets_job(out: Path, settings: LabelSettings) -> LabelRecord:
    if not MeterRecord.read(settings.flows).packets:
        return normal_job(out, settings)
    files = _by_capture(settings.flows, settings.files)
    facts = by_packet(out, settings.flows, files, settings.column, settings.normal)
    return LabelRecord(settings=settings, **facts)


def _by_capture(flows: str, values: list[str]) -> dict[str, str]:
    """Key the values by the captures' paths in the flow table. The files may have moved since."""
    return dict(zip(MeterRecord.read(flows).settings.captures, values, strict=True))


def by_packet(
    out: Path, flows: str, files: dict[str, str], column: str | None, normal: list[str] | None
) -> LabelFacts:
    """Label flows by their packets.

    One attack packet marks its flow; among several attacks, the most frequent one does.
    """
    frames, labels = pl.scan_parquet(Path(flows, "frames.parquet"), glob=False), []
    sizes = frames.group_by("capture", maintain_order=True).len().collect(engine="streaming")
    for capture, packets in sizes.iter_rows():
        labels.append(read_packet_labels(Path(files[capture]), column))
        if len(labels[-1]) != packets:
            raise NetrepError(
                f"{files[capture]} has {len(labels[-1]):,} labels but {capture} has "
                f"{packets:,} packets: list labels.files in the order of the captures, "
                "with one row a packet."
            )
    every = pl.concat(labels)
    counted = (
        pl.concat(
            batch.collect().with_columns(label=every.slice(first, BATCH)).group_by(pl.all()).len()
            for first, batch in batches(frames, BATCH)
        )
        .cast({"label": pl.String})
        .with_columns(key=classes.key(pl.col("label")))
    )
    is_normal = pl.col("key").is_in(classes.normal_keys(counted["key"].unique(), normal))
    if len(unlabelled := counted.filter(pl.col("key") == "", ~is_normal)):
        capture = unlabelled["capture"].sort()[0]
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
    if unexamined := counted.filter(~is_normal, flow=0)["len"].sum():
        log.warning(f"{unexamined:,} packets of attacks are in no flow, so no model sees them.")
    return {"classes": counted["label"].drop_nulls().unique().sort().to_list()}


def read_packet_labels(path: Path, column: str | None) -> pl.Series:
    """Return the labels in the order of the frames.

    In a file without a header, a row is a label, or a frame's number and a label.
    """
    known = [plain(column)] if column else USUAL_NAMES
    layout = find_layout(path, known)
    wanted = next((name for name in known if name in layout.names), layout.names[-1])
    width, starts_with_number = len(layout.names), layout.first[0].strip().isdigit()
    if not layout.has_header and (column or width > 2 or (width == 2 and not starts_with_number)):
        raise NetrepError(
            f"{path} has no column '{column or 'label'}': set labels.name to one of "
            f"{some(layout.first)}."
        )
    others = [name for name in layout.names if name != wanted]
    named = [name for name in others if re.fullmatch(FRAME_NAMES, name)][:1]
    # Categories and numbers, since as text a packet would take several times the room.
    labels, *numbers = read_cells(
        path,
        layout,
        pl.col(wanted).cast(pl.Categorical),
        *(_whole_numbers(pl.col(name)) for name in named or others[:MOST_CANDIDATES]),
    )
    # A spreadsheet may have sorted the rows by something else.
    for frames in numbers:
        if not frames.has_nulls() and not frames.is_sorted():
            steps = frames.sort().diff().drop_nulls()
            if (steps > 0 if named else steps == 1).all():
                return labels[frames.arg_sort()].alias("label")
        if named and (frames.has_nulls() or frames.n_unique() < len(frames)):
            raise NetrepError(
                f"{path} does not give each packet a number of its own under '{frames.name}': "
                "correct that column, or remove it."
            )
    return labels.alias("label")


def _whole_numbers(text: pl.Expr) -> pl.Expr:
    """Also those that a spreadsheet has written as 12.0 or as 1,200."""
    digits = text.str.replace(r"[.,]0{1,2}$", "").str.replace_all(r"[.,' ](\d{3})", "${1}")
    return digits.cast(pl.Int64, strict=False)
