"""Gives each flow its part: 0 for training, 1 for validation, 2 for the test set."""

import numpy as np
import polars as pl

from netrep.datasets import classes
from netrep.errors import NetrepError, suggest
from netrep.splitting import dividing
from netrep.splitting.pool import FEATURES
from netrep.store.settings import Fold

METHODS = {
    "files": "whole files",
    "time": "blocks of time within each class",
    "groups": "groups of rows with equal features",
    "random": "random rows",
}


def assign(
    flows: pl.DataFrame, split: Fold, normal: list[str], random: np.random.Generator
) -> tuple[str, np.ndarray]:
    """Return the way of dividing that was taken, and each flow's part."""
    if file := split.test_file:
        is_tested = (flows["@file"] == file).to_numpy()
        plain = split.model_copy(update={"test": None, "test_file": None})
        by, inner = assign(flows.filter(~is_tested), plain, normal, random)
        parts = np.full(len(flows), 2)
        parts[~is_tested] = inner
        return by, parts
    held_out = [split.validation] if split.test is None else [split.validation, split.test]
    by, parts = _divide(flows, split.by, np.array([1 - sum(held_out), *held_out]), normal, random)
    if (count := split.folds) > 1 and split.rotates:
        rest = flows.filter(parts < 2)
        folds = _divide(rest, by, np.full(count, 1 / count), normal, random)[1]
        # A class that lies in one fold would be missing from that fold's training.
        placed = rest.select("@class", fold=folds)
        is_spread = placed.select(pl.col("fold").n_unique().over("@class") > 1)["fold"].to_numpy()
        if by == "groups":  # a dominant group would swamp its fold, so it always trains
            is_spread = is_spread & (dividing.row_weights(codes(rest["@class"]), twins(rest)) == 1)
        parts[parts < 2] = (folds == split.fold) & is_spread
    if split.held_out:
        # To validation, where it shows how a model does on an attack that it has never seen.
        parts[(parts == 0) & _family(flows, split.held_out, normal)] = 1
    return by, parts


def _family(flows: pl.DataFrame, name: str, normal: list[str]) -> np.ndarray:
    (key,) = classes.keys([name])
    is_attack = ~flows["@class"].is_in(normal)
    members = ((flows["@class"] == key) | (flows["@attack"] == key)) & is_attack
    if not members.any():
        known = flows.filter(is_attack).select(
            pl.col("@class").append(pl.col("@attack")).unique(maintain_order=True)
        )
        raise NetrepError(
            f"split.hold_out names no attack '{name}': {suggest(key, known['@class'])}"
        )
    return members.to_numpy()


def identity(flows: pl.DataFrame) -> pl.Series:
    """Return a hash that is equal for rows that a model cannot tell apart."""
    return flows.select(FEATURES).hash_rows()


def twins(flows: pl.DataFrame) -> np.ndarray:
    """Return, for each row, the first that equals it. Unlike a hash, that never varies."""
    _, first, which = np.unique(identity(flows), return_index=True, return_inverse=True)
    return first[which]


def codes(values: pl.Series) -> np.ndarray:
    return values.cast(pl.Enum(values.unique().sort())).to_physical().to_numpy().astype(np.int64)


def _divide(
    flows: pl.DataFrame, by: str, shares: np.ndarray, normal: list[str], random: np.random.Generator
) -> tuple[str, np.ndarray]:
    labels, files = codes(flows["@class"]), codes(flows["@file"])
    spread = flows.group_by("@class").agg(pl.col("@file").n_unique())["@file"]
    if by == "random":
        return by, dividing.by_groups(labels, np.arange(len(flows)), shares, random)
    groups = twins(flows)
    if by == "files" or (by == "auto" and (spread >= 3).all()):
        parts = dividing.by_files(
            labels, files, shares, random, dividing.row_weights(labels, groups)
        )
        is_complete = len(np.unique(labels * len(shares) + parts)) == len(spread) * len(shares)
        if by == "files" or is_complete:
            return "files", parts
    if by in ("auto", "time") and not flows["@time"].has_nulls():
        is_attack = ~flows["@class"].is_in(normal).to_numpy()
        # By attack, or the last attack of a family would be in the test set alone.
        attacks, times = codes(flows["@attack"]), flows["@time"].to_numpy()
        weights = dividing.row_weights(attacks, groups)
        return "time", dividing.by_time(attacks, times, is_attack, shares, weights)
    if by == "time":
        raise NetrepError("split.by: time needs each flow's start, as captures give: use auto.")
    return "groups", dividing.by_groups(labels, groups, shares, random)
