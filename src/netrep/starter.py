"""`netrep init`: a working config for a folder of captures, or for a table."""

import glob
import tempfile
from pathlib import Path
from typing import Any

import polars as pl
import yaml

from netrep import classes
from netrep.archives import unpacked_name
from netrep.capture.magic import is_capture
from netrep.datasets import table
from netrep.delimited import find_layout, plain_names
from netrep.errors import NetrepError, some, suggest
from netrep.files import atomic

LABELS = ["label", "class", "attack", "attack_cat", "attack_type", "category", "target", "tag"]
HEAD = """\
# netrep's settings for {source}: {found}.
# `netrep run` takes them; config/README.md in netrep's sources lists all that can be set.

"""
TAIL = """
# For `netrep run --profile slurm`. What is left out, netrep asks Slurm for.
# cluster: {account: my-account, partition: cpu, gpu_partition: gpu}
"""


def write_config(source: Path, output: Path, label: str | None = None) -> str:
    """Returns what it found."""
    if output.exists():
        raise NetrepError(f"{output} exists: remove it, or name another file with -o.")
    if not source.exists():
        raise NetrepError(f"There is no {source}: check the name.")
    files = [source] if source.is_file() else sorted(source.rglob("[!.]*"))
    files = [file for file in files if file.is_file() and file.stat().st_size]
    tables = [f for f in files if unpacked_name(f).lower().endswith((".csv", ".tsv", ".parquet"))]
    if captures := [f for f in files if f not in tables and f.suffix != ".zip" and is_capture(f)]:
        dataset, names = _of_captures(source, captures, tables)
    elif tables := tables or [source] * source.is_file():
        dataset, names = _of_tables(source, tables, label)
    else:
        raise NetrepError(f"{source} holds no captures and no tables: name another folder.")

    found = f"{len(captures or tables):,} {'captures' if captures else 'tables'}, "
    found += {
        "none": "without labels, so all is taken as normal",
        "packets": "with a label for each packet",
    }.get(dataset["labels"]["from"], f"with the classes {some(map(repr, names), 5)}")
    config = {"datasets": {"mine": dataset}, "studies": {"mine": _study(dataset, names)}}
    text = yaml.safe_dump(config, sort_keys=False, default_flow_style=None, allow_unicode=True)
    with atomic(output) as draft:
        draft.write_text(HEAD.format(source=repr(str(source)), found=found) + text + TAIL, "utf-8")
    return found


def _of_captures(
    source: Path, captures: list[Path], tables: list[Path]
) -> tuple[dict[str, Any], list[str]]:
    dataset: dict[str, Any] = {"format": "capture", "files": _patterns(source, captures)}
    folders = sorted({file.parent.name for file in captures})
    if len(tables) == len(captures) and len(files := _patterns(source, tables)) == 1:
        return dataset | {"labels": {"from": "packets", "files": files}}, ["normal"]
    if len(folders) > 1:
        return dataset | {"labels": {"from": "folder"}}, folders
    return dataset | {"labels": {"from": "none"}}, ["normal"]


def _of_tables(
    source: Path, tables: list[Path], label: str | None
) -> tuple[dict[str, Any], list[str]]:
    dataset: dict[str, Any] = {"format": "table", "files": _patterns(source, tables)}
    wanted = plain_names([label]) if label else LABELS
    if tables[0].suffix.lower() == ".parquet":
        columns = plain_names(list(pl.scan_parquet(tables[0], glob=False).collect_schema()))
    else:
        columns = find_layout(tables[0], wanted).names
    if not (name := next((name for name in wanted if name in columns), None)):
        if label:
            raise NetrepError(f"{tables[0]} has no column '{label}': {suggest(label, columns)}")
        return dataset | {"labels": {"from": "none"}}, ["normal"]
    names: set[str] = set()
    for file in tables:
        with tempfile.TemporaryDirectory() as scratch:
            table.run(Path(scratch), str(file), name, [], None)
            labels = pl.read_parquet(Path(scratch, "flows.parquet"), columns=["label"], glob=False)
        names.update(classes.keys(labels["label"].unique()))
    return dataset | {"labels": {"from": "column", "name": name}}, sorted(names)


def _study(dataset: dict[str, Any], names: list[str]) -> dict[str, Any]:
    is_capture = dataset["format"] == "capture"
    study: dict[str, Any] = {"datasets": ["mine"], "representations": ["log-scaled"]}
    if dataset["labels"]["from"] == "none":
        # With nothing to rank them by, the first is linked as best.
        study["classifiers"] = [
            "novelty-knn",
            "isolation-forest",
            *["new-conversation"] * is_capture,
        ]
        return study | ({"alarms_a_day": 10} if is_capture else {})
    study["representations"] += ["byte-ngrams+log-scaled"] * is_capture
    keys = classes.keys(names)
    if set(classes.normal_keys(keys, None)) & set(keys):
        return study | {"classifiers": ["lightgbm", "extra-trees", "hybrid"]}
    return study | {"classifiers": ["lightgbm", "extra-trees"], "task": "multiclass"}


def _patterns(source: Path, files: list[Path]) -> list[str]:
    """Few patterns, so that later files count too; but only ones that match nothing else."""
    if source.is_file():
        return [glob.escape(str(source))]
    shapes = {
        "*/" * (len(file.relative_to(source).parts) - 1) + "*" + file.suffix for file in files
    }
    if {match for shape in shapes for match in source.glob(shape) if match.name[0] != "."} != set(
        files
    ):
        return [glob.escape(str(file)) for file in files]
    return [f"{glob.escape(str(source))}/{shape}" for shape in sorted(shapes)]
