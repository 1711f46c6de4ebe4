"""The split job: flow tables in; for each part, what a model may see and what it must not.

`<part>.parquet` holds features and payloads, and `<part>.labels.parquet` the answers. Every choice
is made on the rows outside the named test sets, so those cannot sway anything that is fitted.
"""

from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from netrep import classes, sampling
from netrep.datasets.assign import METHODS, assign, codes, identity, twins
from netrep.datasets.columns import choose_features, need_features, told
from netrep.datasets.pool import (
    FEATURES,
    glimpse,
    read_answers,
    restated_labels,
    with_features,
)
from netrep.datasets.summary import summarise
from netrep.delimited import plain
from netrep.errors import NetrepError, some, suggest
from netrep.progress import log
from netrep.records import Source


def run(
    out: Path,
    sources: list[Source],
    tests: dict[str, list[Source]],
    task: str,
    protocol: str,
    split: dict[str, Any],
    normal: list[str] | None,
    drop: list[str],
    keep: list[str],
    drop_rows: list[str],
    sample: int | dict[str, int] | None,
    is_own_table: bool,
) -> dict[str, Any]:
    random = np.random.default_rng(split["seed"])
    summary = summarise([*sources, *(source for test in tests.values() for source in test)])
    features, left_out = choose_features(list(map(glimpse, sources)), protocol, drop, keep)
    answers = read_answers(sources, normal)
    tested = {
        name: with_features(read_answers(test, normal), test, features, protocol)
        for name, test in tests.items()
    }
    test_classes = {key for part in tested.values() for key in part["@class"].unique()}
    names, normal_keys = _name_classes(answers, task, normal, test_classes)
    summary["classes"] = _count(answers["@class"].replace(names))
    chosen = _sample(answers, sample, normal_keys, random) if sample else answers
    summary["not_sampled"] = len(answers) - len(chosen)
    if summary["not_sampled"]:
        log.info(f"sampled {len(chosen):,} of {len(answers):,} rows")
    flows = with_features(chosen, sources, features, protocol)
    flows, summary["dropped_rows"] = _drop_rows(flows, drop_rows)
    if is_own_table:
        restated = sorted(set(restated_labels(flows, normal_keys)) - set(map(plain, keep)))
        for name in restated:
            left_out.setdefault("restates the label", []).append(name)
            del features[name]
        flows, tested = flows.drop(restated), {k: v.drop(restated) for k, v in tested.items()}
        need_features(features, left_out)
    if left_out:
        log.info(f"not features, unless under `keep`: {told(left_out)}")

    part_names = ["train", "validation"] if tests else ["train", "validation", "test"]
    if split["by"] == "auto" and protocol == "paper":
        split = split | {"by": "random"}
    by, assigned = assign(flows, split, normal_keys, random)
    parts = {name: flows.filter(assigned == at) for at, name in enumerate(part_names)}
    parts |= tested
    del flows

    labels = {name: _labels(part, names, normal_keys, task) for name, part in parts.items()}
    trained = sorted(labels["train"]["target"].unique(), reverse=task == "binary")
    counts = {name: _count(table["target"]) for name, table in labels.items()}
    _check(counts, task, part_names, by)
    rare = [
        name for name in names.values() if any(name not in labels[p]["label"] for p in part_names)
    ]

    repeats = {}
    known = identity(parts["train"]).implode()
    for name, part in parts.items():
        seen = identity(part).is_in(known)
        repeats[name] = int(seen.sum())
        y = pl.col("target").replace_strict(trained, range(len(trained)), default=-1)
        table = labels[name].with_columns(y=y.cast(pl.Int32), seen=seen, twin=twins(part))
        np.save(out / f"{name}.y.npy", table["y"].to_numpy())
        table.write_parquet(out / f"{name}.labels.parquet")
        part.select(FEATURES).write_parquet(out / f"{name}.parquet", compression="lz4")
    del repeats["train"]

    log.info(f"split by {METHODS[by]}: " + some(f"{len(p):,} {name}" for name, p in parts.items()))
    if rare:
        log.warning(f"too rare to be in every part: {some(rare)}")
    if any(repeats.values()):
        log.info(
            "rows that repeat a training row: " + some(f"{n:,} {p}" for p, n in repeats.items())
        )
    if task == "binary":
        log.info(f"attacks: {some(name for key, name in names.items() if key not in normal_keys)}")
    harmless = set(labels["train"].filter("normal")["target"])
    return {
        "summary": summary,
        "task": task,
        "by": by,
        "megabytes": sum(part.estimated_size("mb") for part in parts.values()),
        "classes": trained,
        "normal": [name for name in trained if name in harmless],
        "tests": list(parts)[2:],
        "counts": counts,
        "rare": rare,
        "repeats": repeats,
        "features": list(features),
        "left_out": left_out,
    }


def _sample(
    answers: pl.DataFrame,
    size: int | dict[str, int],
    normal: list[str],
    random: np.random.Generator,
) -> pl.DataFrame:
    """Of one size in all, or of one for the normal flows and one for the attacks."""
    numbers, is_normal = codes(answers["@class"]), answers["@class"].is_in(normal).to_numpy()
    if isinstance(size, int):
        strata = [(np.ones_like(is_normal), size)]
    else:
        strata = [(is_normal, size["normal"]), (~is_normal, size["attack"])]
    chosen = [
        np.flatnonzero(rows)[sampling.sample(numbers[rows], most, random)]
        for rows, most in strata
        if rows.any()
    ]
    return answers[np.sort(np.concatenate(chosen))]


def _drop_rows(flows: pl.DataFrame, kinds: list[str]) -> tuple[pl.DataFrame, dict[str, int]]:
    """Also returns how many of each kind went."""
    counts = {}
    for kind in sorted(kinds, reverse=True):
        if kind == "incomplete":
            finite = pl.all_horizontal(True, pl.col(pl.Float32).is_finite())
            kept = flows.filter(finite, pl.all_horizontal(FEATURES.is_not_null()))
        else:
            kept = flows.filter(flows.select(FEATURES, "@class").hash_rows().is_first_distinct())
        flows, counts[kind] = kept, len(flows) - len(kept)
        log.info(f"dropped as {kind}: {counts[kind]:,} rows")
    if flows.is_empty():
        raise NetrepError("Every row has a gap: `drop` its column, or remove `drop_rows`.")
    return flows, counts


def _name_classes(
    flows: pl.DataFrame, task: str, normal: list[str] | None, known_elsewhere: set[str]
) -> tuple[dict[str, str], list[str]]:
    """Each class's most common spelling by its key, and the keys of the normal classes."""
    spellings = flows.group_by("@class", "@label").len().sort("len", "@label")
    names = dict(sorted(dict(spellings.drop("len").iter_rows()).items()))
    if len(names) < 2:
        raise NetrepError(
            f"Every flow is of class '{some(names.values())}', and a classifier needs two: "
            "add labelled traffic of another class."
        )
    normal_keys = classes.normal_keys(names, normal and [name or "normal" for name in normal])
    # One that is misspelt would silently count as an attack.
    for name in sorted(set(normal_keys if normal else []) - set(names) - known_elsewhere):
        raise NetrepError(f"`normal` names '{name}', but no flow has it: {suggest(name, names)}")
    if task == "binary" and not set(normal_keys) & set(names):
        raise NetrepError(
            f"No class is known as normal: set the dataset's `normal` to some of "
            f"{some(names.values())}, or use task: multiclass."
        )
    return names, normal_keys


def _labels(
    part: pl.DataFrame, names: dict[str, str], normal: list[str], task: str
) -> pl.DataFrame:
    label, is_normal = pl.col("@class").replace(names), pl.col("@class").is_in(normal)
    binary = pl.when(is_normal).then(pl.lit("normal")).otherwise(pl.lit("attack"))
    return part.select(
        file="@file",
        time="@time",
        addressed="@addressed",
        attack="@attack",
        label=label,
        normal=is_normal,
        target=binary if task == "binary" else label,
    )


def _count(values: pl.Series) -> dict[str, int]:
    return dict(sorted(values.value_counts().iter_rows()))


def _check(counts: dict[str, dict[str, int]], task: str, made: list[str], by: str) -> None:
    """A named test set is kept as it is, even with one class."""
    needed = {name: 2 if task == "binary" or name == "train" else 1 for name in made}
    if any(len(counts[name]) < least for name, least in needed.items()):
        shown = "; ".join(
            f"{name}: " + (some(f"{n:,} {label}" for label, n in counts[name].items()) or "none")
            for name in made
        )
        raise NetrepError(
            f"Split by {METHODS[by]}, a part lacks a class ({shown}): add flows of the rare "
            "class, correct `normal`, or choose another split.by."
        )
