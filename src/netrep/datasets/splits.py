"""Decides which rows are for training, validation and test.

`shares` are the parts' shares of the rows, training first. Each method returns a part's index for
each row, and stratifies by `classes`, which are numbered from 0.
"""

import numpy as np

from netrep.sampling import each_class

EPISODE_GAP = 300 * 10**9  # a longer silence of one attack ends its episode


def by_files(
    classes: np.ndarray, files: np.ndarray, shares: np.ndarray, random: np.random.Generator
) -> np.ndarray:
    counts = np.zeros((files.max() + 1, classes.max() + 1), np.int64)
    np.add.at(counts, (files, classes), 1)
    parts = np.full(len(counts), -1)
    placed = np.zeros((len(shares), counts.shape[1]))
    for label in np.argsort(counts.sum(0), kind="stable"):  # rare classes choose first
        waiting = random.permutation(np.flatnonzero((counts[:, label] > 0) & (parts < 0)))
        # Files rich in the class go first, so that no part is left with a mere trace of it.
        is_poor = counts[waiting, label] * 4 < counts[:, label].max()
        for file in waiting[np.argsort(is_poor, kind="stable")]:
            parts[file] = part = np.argmin(placed[:, label] / shares)
            placed[part] += counts[file]
    return parts[files]


def by_time(
    classes: np.ndarray, times: np.ndarray, is_attack: np.ndarray, shares: np.ndarray
) -> np.ndarray:
    """Each class's latest rows are the test set, and those just before them are for validation."""
    parts = np.zeros(len(classes), np.int64)
    for rows in each_class(classes):
        if len(rows) < len(shares):
            continue
        rows = rows[np.argsort(times[rows], kind="stable")]
        for part in range(len(shares) - 1, 0, -1):
            share = shares[part] / shares[: part + 1].sum()
            cut = np.clip(round(len(rows) * (1 - share)), part, len(rows) - 1)
            starts = np.flatnonzero(np.diff(times[rows]) > EPISODE_GAP) + 1
            # An episode stays whole, unless that would starve one side.
            fair = (starts >= max(part, cut / 3)) & (len(rows) - starts >= (len(rows) - cut) / 4)
            if is_attack[rows[0]] and fair.any():
                cut = starts[fair][np.argmin(abs(starts[fair] - cut))]
            parts[rows[cut:]] = part
            rows = rows[:cut]
    return parts


def by_groups(
    classes: np.ndarray, groups: np.ndarray, shares: np.ndarray, random: np.random.Generator
) -> np.ndarray:
    """Keeps each group whole. A group of several classes counts as the rarest of them."""
    rarest_first = np.argsort(np.bincount(classes)[classes], kind="stable")
    _, first, sizes = np.unique(groups[rarest_first], return_index=True, return_counts=True)
    leaders = rarest_first[first]
    parts = np.zeros(groups.max() + 1, np.int64)
    for members in each_class(classes[leaders]):
        if len(members) < len(shares):
            continue
        members = random.permutation(members)
        total = sizes[members].sum()
        # A group that would swamp a held-out part goes to the front, which is training.
        members = members[np.argsort(sizes[members] <= total * shares.min() / 2, kind="stable")]
        filled, cut = np.cumsum(sizes[members]), 0
        for part in range(1, len(shares)):
            nearest = np.argmin(abs(filled - total * shares[:part].sum())) + 1
            cut = int(np.clip(nearest, cut + 1, len(members) - len(shares) + part))
            parts[groups[leaders[members[cut:]]]] = part
    return parts[groups]
