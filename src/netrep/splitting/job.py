"""The split job: flow tables in; for each part, what a model may see and what it must not.

`<part>.parquet` holds features and payloads, and `<part>.labels.parquet` the answers. Every choice
is made on the rows outside the named test sets, so those cannot sway anything that is fitted.
"""

from pathlib import Path

import numpy as np
import polars as pl

from netrep.datasets import classes
from netrep.datasets.classes import MOST_CLASSES
from netrep.datasets.columns import choose_features, need_features, told
from netrep.errors import NetrepError, some, suggest
from netrep.io.names import plain
from netrep.progress import log
from netrep.splitting import sampling
from netrep.splitting.assign import METHODS, assign, codes
from netrep.splitting.pool import (
    FEATURES,
    glimpse,
    read_answers,
    restated_labels,
    with_features,
)
from netrep.splitting.profile import profile
from netrep.splitting.summary import lost_classes, summarise
from netrep.splitting.writing import write_answers, write_flows
from netrep.store.files import write_json
from netrep.store.records import FlowsRecord, SplitRecord
from netrep.store.settings import Source, SplitSettings


def job(out: Path, settings: SplitSettings) -> SplitRecord:
    sources, tests, others = settings.sources, settings.tests, settings.others
    task, protocol, split, dataset = (
        settings.task,
        settings.protocol,
        settings.split,
        settings.dataset,
    )
    random, normal = np.random.default_rng(split.seed), dataset.normal
    all_sources = [*sources, *(source for test in tests.values() for source in test)]
    summary = summarise(all_sources)
    sources, tests = _with_rows(sources), {name: _with_rows(test) for name, test in tests.items()}
    glimpses = list(map(glimpse, sources))
    features, left_out = choose_features(glimpses, protocol, dataset.drop, dataset.keep)
    answers = read_answers(sources, normal)
    tested = {
        name: with_features(read_answers(test, others.get(name, normal)), test, features, protocol)
        for name, test in tests.items()
    }
    test_classes = {key for part in tested.values() for key in part["@class"].unique()}
    names, normal_keys = {"normal": "normal"}, ["normal"]
    if dataset.is_labelled:
        lost = lost_classes(all_sources, {*answers["@class"].unique(), *test_classes}, normal)
        names, normal_keys = _name_classes(answers, task, normal, test_classes | lost)
        _check_count(len({*names, *test_classes}), task)
    for name, theirs in others.items():
        tested[name] = _with_our_normal(
            tested[name], theirs, [k for k in normal_keys if k in names]
        )
    summary["classes"] = _count(answers["@class"].replace(names))
    chosen = _sample(answers, dataset.sample, normal_keys, random) if dataset.sample else answers
    summary["not_sampled"] = len(answers) - len(chosen)
    if summary["not_sampled"]:
        log.info(f"sampled {len(chosen):,} of {len(answers):,} rows")
    flows = with_features(chosen, sources, features, protocol)
    flows, summary["dropped_rows"] = _drop_rows(flows, dataset.drop_rows)

    made = ["train", "validation", "test"] if split.test else ["train", "validation"]
    if split.by == "auto" and protocol == "paper":
        split = split.model_copy(update={"by": "random"})
    by, assigned = assign(flows, split, normal_keys, random)
    if dataset.format == "table":
        kept = set(map(plain, dataset.keep))
        # The test rows' labels must not decide which columns a model gets.
        restated = sorted(set(restated_labels(flows.filter(assigned < 2), normal_keys)) - kept)
        for name in restated:
            left_out.setdefault("restates the label", []).append(name)
            del features[name]
        flows, tested = flows.drop(restated), {k: v.drop(restated) for k, v in tested.items()}
        need_features(features, left_out)
    if left_out:
        log.info(f"not features, unless under `keep`: {told(left_out)}")
    parts = {name: flows.filter(assigned == at) for at, name in enumerate(made)} | tested
    del flows

    labels = {name: _labels(part, names, normal_keys, task) for name, part in parts.items()}
    counts = {name: _count(table["target"]) for name, table in labels.items()}
    _check(counts, 2 if dataset.is_labelled else 1, task, made, by)
    trained = ["normal", "attack"] if task == "binary" else list(counts["train"])
    everywhere = set.intersection(*(set(labels[part]["label"].unique()) for part in made))
    rare = [name for name in names.values() if name not in everywhere]
    repeats = write_answers(out, parts, labels, trained, by)
    megabytes = sum(
        write_flows(out / f"{name}.parquet", part, tests.get(name, sources), protocol)
        for name, part in parts.items()
    )
    write_json(out / "profile.json", profile(parts["train"], labels["train"]["normal"]))

    log.info(f"split by {METHODS[by]}: " + some(f"{len(p):,} {name}" for name, p in parts.items()))
    if rare and not split.held_out:
        log.warning(f"too rare to be in every part: {some(rare)}")
    if any(repeats.values()):
        shared = some(f"{count:,} {part}" for part, count in repeats.items())
        log.info(f"rows that repeat a training row: {shared}")
    if task == "binary" and dataset.is_labelled:
        log.info(f"attacks: {some(name for key, name in names.items() if key not in normal_keys)}")
    harmless = set(labels["train"].filter("normal")["target"].unique())
    return SplitRecord(
        settings=settings,
        summary=summary,
        task=task,
        by=by,
        folds=split.folds,
        labelled=dataset.is_labelled,
        megabytes=megabytes,
        classes=trained,
        normal=[name for name in trained if name in harmless],
        normal_flows_a_day=_a_day(answers, normal_keys),
        tests=list(parts)[2:],
        counts=counts,
        rare=rare,
        repeats=repeats,
        features=list(features),
        left_out=left_out,
    )


def _with_rows(sources: list[Source]) -> list[Source]:
    """Leave out the tables that have no rows."""
    kept = [source for source in sources if source.labels or FlowsRecord.read(source.flows).rows]
    if not kept:
        raise NetrepError(
            f"{sources[0].names[0]} has no rows: export it again, or name other files."
        )
    return kept


def _check_count(classes: int, task: str) -> None:
    if task == "multiclass" and classes > MOST_CLASSES:
        raise NetrepError(
            f"The labels have {classes:,} classes, and a multiclass task takes {MOST_CLASSES:,}: "
            "check labels.name, merge classes, or use task: binary."
        )


def _with_our_normal(
    flows: pl.DataFrame, theirs: list[str] | None, ours: list[str]
) -> pl.DataFrame:
    keys = classes.normal_keys(flows["@class"].unique(), theirs and [n or "normal" for n in theirs])
    return flows.with_columns(pl.col("@class").replace(keys, ours[0])) if ours else flows


def _a_day(answers: pl.DataFrame, normal: list[str]) -> float | None:
    """Return the number of normal flows a day. A silent hour counts as a break in the recording."""
    if answers["@time"].has_nulls():
        return None
    gaps = answers["@time"].sort().diff() / 1e9
    seconds = gaps.filter(gaps < 3600).sum()
    return 86_400 * int(answers["@class"].is_in(normal).sum()) / float(seconds) if seconds else None


def _sample(
    answers: pl.DataFrame,
    size: int | dict[str, int],
    normal: list[str],
    random: np.random.Generator,
) -> pl.DataFrame:
    """Draw a sample of one size in all, or of one size for the normal flows and one for the
    attacks.
    """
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
    """Drop incomplete or duplicate rows. Return the rest, and how many of each kind went."""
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
    """Return each class's most common spelling by its key, and the keys of the normal classes."""
    spellings = flows.group_by("@class", "@label").len().sort("len", "@label")
    names = dict(sorted(dict(spellings.drop("len").iter_rows()).items()))
    if len(names) < 2:
        raise NetrepError(
            f"Every flow is of class '{some(names.values())}', and a classifier needs two: "
            "add labelled traffic of another class."
        )
    normal_keys = classes.normal_keys(names, normal and [name or "normal" for name in normal])
    # One that is misspelt would silently count as an attack.
    if unknown := set(normal_keys if normal else []) - set(names) - known_elsewhere:
        name = min(unknown)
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


def _check(
    counts: dict[str, dict[str, int]], least: int, task: str, made: list[str], by: str
) -> None:
    """Refuse a split whose parts have too few classes.

    A named test set is kept as it is, even with one class.
    """
    needed = {name: least if task == "binary" or name == "train" else 1 for name in made}
    if any(len(counts[name]) < count for name, count in needed.items()):
        shown = "; ".join(
            f"{name}: " + (some(f"{n:,} {label}" for label, n in counts[name].items()) or "none")
            for name in made
        )
        raise NetrepError(
            f"Split by {METHODS[by]}, a part lacks a class ({shown}): add flows of the rare "
            "class, correct `normal`, or choose another split.by."
        )
