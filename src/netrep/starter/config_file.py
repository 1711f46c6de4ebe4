"""`netrep init`: a working config for a folder of captures, or for a table."""

import glob
import re
import textwrap
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path
from shlex import quote
from typing import Any, NamedTuple

import polars as pl
import polars.selectors as cs
import yaml

from netrep.capture.labels import read_packet_labels
from netrep.capture.magic import PCAP_HEADER
from netrep.datasets import classes, table
from netrep.datasets.classes import MOST_CLASSES
from netrep.errors import NetrepError, no_packets, some, suggest
from netrep.io.delimited import LINE, NoRowsError, blocks, find_layout, no_rows, parse_text
from netrep.io.names import plain
from netrep.io.sources import locate, natural
from netrep.starter import guessing
from netrep.starter.guessing import LABEL_LIKE, LABELS, LAST_LABEL_LIKE, NO_LABELS, YES_OR_NO
from netrep.starter.survey import Survey, survey
from netrep.store.files import atomic

FEW_VALUES = 100  # a column with more is not suspected of being a label for its values alone
HEAD = """\
# `netrep run` takes these settings; config/README.md in netrep's sources lists all that can be set.

"""
TAIL = """
# For `netrep run --profile slurm`. What is left out, netrep asks Slurm for.
# cluster: {account: my-account, partition: cpu, gpu_partition: gpu}
"""


class Labelling(NamedTuple):
    setting: dict[str, Any]  # the dataset's `labels`
    classes: list[str]


UNLABELLED = Labelling({"from": "none"}, [])


def write_config(
    source: Path,
    output: Path,
    label: str | None = None,
    normal: Sequence[str] = (),
    no_labels: bool = False,
) -> str:
    """Write the config, and return an account of all that was found."""
    if output.exists():
        raise NetrepError(f"{output} exists: remove it, or name another file with -o.")
    if not source.exists():
        raise NetrepError(f"There is no {source}: check the name.")
    if no_labels and (label or normal):
        raise NetrepError("--no-labels contradicts --label and --normal: leave one out.")
    found = survey(source)
    kind, files = ("capture", found.captures) if found.captures else ("table", found.tables)
    labelling = (_of_captures if found.captures else _of_tables)(found, label, no_labels)
    harmless = guessing.normal_classes(labelling.classes, normal)
    count = f"{len(files):,} {kind}s" if len(files) > 1 else f"1 {kind}"
    lines = [f"{count}, {_told(labelling, harmless)}.", *found.lines()]
    if len(harmless) == len(labelling.classes):
        labelling, harmless = UNLABELLED, []

    dataset = {"format": kind, "files": _patterns(source, files), "labels": labelling.setting}
    keys = classes.keys(labelling.classes)
    if set(classes.keys(harmless)) != set(classes.normal_keys(keys, None)) & set(keys):
        dataset["normal"] = harmless
    config = {"datasets": {"mine": dataset}, "studies": {"mine": _study(kind, labelling, harmless)}}
    text = yaml.safe_dump(config, sort_keys=False, default_flow_style=None, allow_unicode=True)
    account = "".join(c if c.isprintable() else " " for c in f"{source}: {' '.join(lines)}")
    comment = textwrap.fill(account, 100, initial_indent="# ", subsequent_indent="# ")
    with atomic(output) as draft:
        draft.write_text(f"{comment}\n{HEAD}{text}{TAIL}", "utf-8")
    return "\n".join(lines)


def _told(labelling: Labelling, normal: list[str]) -> str:
    harmless = set(normal)
    if not (attacks := [name for name in labelling.classes if name not in harmless]):
        return f"without {'attacks' if normal else 'labels'}, so all is taken as normal"
    if normal:
        harmless_names, attack_names = (some(map(repr, names), 5) for names in (normal, attacks))
        return f"with {harmless_names} as normal, and {attack_names} as attacks"
    return (
        f"with the classes {some(map(repr, attacks), 5)}. None is known as normal, so the model "
        "will name classes and raise no alarms; for alarms, start again with --normal CLASS"
    )


def _of_captures(found: Survey, label: str | None, no_labels: bool) -> Labelling:
    source, captures, tables = found.source, found.captures, found.tables
    if all(file.stat().st_size <= PCAP_HEADER for file in captures):
        raise no_packets(captures)
    problem = f"there are {len(tables):,} tables for {len(captures):,} captures"
    if len(tables) == len(captures) and not no_labels:
        try:
            return _by_packets(found, label)
        except NetrepError as error:
            problem = str(error).rstrip(".")
    if tables:
        found.left_out["tables that are not taken as the packets' labels"] += tables
    if no_labels:
        return UNLABELLED

    folders = [(source.absolute().name, *Path(found.name_of(f)).parts[:-1]) for f in captures]
    names = guessing.class_folders(folders, label) if source.is_dir() else None
    if names is None:
        if tables:
            raise NetrepError(
                f"{tables[0]} may hold labels, but {problem}. Give each capture one table with a "
                f"row for each packet; or {NO_LABELS}."
            )
        cure = "put each class's captures in a folder of their own"
        guessing.check_unlabelled(source, _telling_names(found, captures), cure)
        return UNLABELLED
    for file in captures:
        if file.parent == source:
            raise NetrepError(f"{file} lies beside the classes' folders: move it into one of them.")
    _check_no_folder_is_lost(found, names)
    if names == [path[-1] for path in folders]:
        return Labelling({"from": "folder"}, sorted(set(names)))
    return Labelling({"from": "folder", "classes": sorted(set(names))}, sorted(set(names)))


def _check_no_folder_is_lost(found: Survey, names: list[str]) -> None:
    """Refuse a folder that is named like a class, but has no capture."""
    used = {folder for file in found.captures for folder in file.parents}
    for reason, files in found.left_out.items():
        for file in files if reason not in ("hidden", "a packed copy") else []:
            folder = file if file.is_dir() else file.parent
            if (
                folder not in used
                and folder.name not in names
                and guessing.names_a_class(folder.name)
            ):
                raise NetrepError(f"{folder} has no capture: add its class's, or move it away.")


def _telling_names(found: Survey, files: list[Path]) -> list[str]:
    """Return the files' names, and those of the folders that hold nothing that is used."""
    lost = (paths for reason, paths in found.left_out.items() if reason != "hidden")
    folders = {path if path.is_dir() else path.parent for paths in lost for path in paths}
    folders -= {folder for file in files for folder in file.parents}
    start = found.source.absolute().name + "/" if found.source.is_dir() else ""
    names = [start + found.name_of(file) for file in files]
    return names + [name for name in map(found.name_of, folders) if guessing.names_a_class(name)]


def _by_packets(found: Survey, label: str | None) -> Labelling:
    def in_order(files: list[Path]) -> list[Path]:
        return sorted(files, key=lambda file: natural(str(file)))

    # Several patterns pair up in the order of the list, so then the captures must be listed alike.
    found.captures[:], tables = in_order(found.captures), in_order(found.tables)
    patterns = _patterns(found.source, tables)
    if len(patterns) > 1:
        order = [Path(f) for p in _patterns(found.source, found.captures) for f in locate(p, "")]
        pairs = dict(zip(found.captures, tables, strict=True))
        patterns = [glob.escape(str(pairs[capture])) for capture in order]
    names: set[str] = set()
    for capture, file in zip(found.captures, tables, strict=True):
        if capture.stat().st_size > PCAP_HEADER:
            names.update(read_packet_labels(file, label).unique().cast(pl.String).drop_nulls())
    setting = {"from": "packets", "files": patterns} | ({"name": label} if label else {})
    return Labelling(setting, _one_spelling_each(names))


def _of_tables(found: Survey, label: str | None, no_labels: bool) -> Labelling:
    values: dict[str, set[str]] = defaultdict(set)  # of the columns that could be labels
    name = plain(label) if label else None
    is_open, rows = True, 0  # until the first header has been seen
    for file in found.tables:
        for cells in _cells(file, name, found):
            rows += len(cells)
            if is_open and not name and not no_labels:
                name = next((name for name in LABELS if name in cells.columns), None)
            is_open = False
            if name and name not in cells.columns:
                raise NetrepError(
                    f"{file} has no column '{label or name}': {suggest(name, cells.columns)}"
                )
            if no_labels:
                break
            for column in cells.select(name or cs.exclude(LINE, cs.binary())):
                if name or (
                    len(values[column.name]) <= FEW_VALUES and not column.dtype.is_nested()
                ):
                    distinct = column.drop_nulls().unique().cast(pl.String)
                    values[column.name].update(distinct if name else distinct.head(FEW_VALUES + 1))
    if not rows:
        raise no_rows(found.tables[0])
    if name:
        return Labelling({"from": "column", "name": name}, _one_spelling_each(values[name]))
    if not no_labels:
        _check_no_column_is_a_label(found, values)
        cure = "give its tables a column `label`"
        guessing.check_unlabelled(found.source, _telling_names(found, found.tables), cure)
    return UNLABELLED


def _cells(file: Path, label: str | None, found: Survey) -> Iterator[pl.DataFrame]:
    """Yield a table's rows in blocks. Text stays text, so that no setting is needed to read it."""
    if table.is_parquet(file):
        yield from table.read_parquet(file)
        return
    try:
        layout = find_layout(file, [label] if label else LABELS)
        if not layout.has_header:
            layout = table.layout_of(file, None)
    except NoRowsError:
        found.left_out["empty for now"].append(file)
        return
    for block in blocks(file, layout):
        yield parse_text(file, block, layout, Counter())


def _check_no_column_is_a_label(found: Survey, values: dict[str, set[str]]) -> None:
    last = next(reversed(values), None)

    def is_suspect(name: str, texts: set[str]) -> bool:
        if not 1 <= len(texts) <= FEW_VALUES:
            return name.endswith("label")
        if len(texts) == 1:
            return guessing.has_word(guessing.ATTACK, *texts)
        if name == last and (
            re.fullmatch(LAST_LABEL_LIKE, name) or set(classes.keys(texts)) in YES_OR_NO
        ):
            return True
        return bool(re.fullmatch(LABEL_LIKE, name)) or any(map(guessing.names_a_class, texts))

    # The column with the fewest classes first, since it is the likeliest.
    suspects = sorted((n for n in values if is_suspect(n, values[n])), key=lambda n: len(values[n]))
    if suspects:
        raise NetrepError(
            f"In {found.source}, {' or '.join(map(repr, suspects[:3]))} looks like a column of "
            f"labels: add --label {quote(suspects[0])}; or {NO_LABELS}."
        )


def _one_spelling_each(names: set[str]) -> list[str]:
    spellings = sorted(names)
    by_key = dict(zip(classes.keys(spellings), spellings, strict=True))
    return sorted(name for key, name in by_key.items() if key)


def _study(kind: str, labelling: Labelling, normal: list[str]) -> dict[str, Any]:
    study: dict[str, Any] = {"datasets": ["mine"], "representations": ["log-scaled"]}
    if not labelling.classes:
        # With nothing to rank them by, the first is linked as best.
        study["classifiers"] = ["novelty-knn", "isolation-forest"]
        if kind == "capture":
            study["classifiers"].append("new-conversation")
            study["alarms_a_day"] = 10
        return study
    if kind == "capture":
        study["representations"].append("byte-ngrams+log-scaled")
    if normal:
        return study | {"classifiers": ["lightgbm", "extra-trees", "hybrid"]}
    if not 2 <= len(labelling.classes) <= MOST_CLASSES:
        raise NetrepError(
            f"The labels have {len(labelling.classes):,} classes and none is known as normal, but "
            f"netrep tells 2 to {MOST_CLASSES:,} classes apart: add --normal, --label or "
            "--no-labels."
        )
    return study | {"classifiers": ["lightgbm", "extra-trees"], "task": "multiclass"}


def _patterns(source: Path, files: list[Path]) -> list[str]:
    """Return few patterns, so that later files count too; but only ones that match nothing else."""
    if source.is_dir():
        shapes = {"*/" * (len(f.relative_to(source).parts) - 1) + "*" + f.suffix for f in files}
        patterns = [f"{glob.escape(str(source))}/{shape}" for shape in sorted(shapes)]
        if {Path(match) for pattern in patterns for match in locate(pattern, "")} == set(files):
            return patterns
    return [glob.escape(str(file)) for file in files]
