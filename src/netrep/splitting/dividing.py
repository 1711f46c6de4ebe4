"""Decides which rows are for training, validation and test.

`shares` are the parts' shares of the rows, training first. Each method returns a part's index for
each row, and stratifies by `classes`, which are numbered from 0. `weights` says how much each row
counts towards its part's share.
"""

import numpy as np

from netrep.splitting.sampling import each_class

EPISODE_GAP = 300 * 10**9  # a longer silence of one attack ends its episode
# A group of equal rows is dominant if it has this share of the rows in groups up to its size,
# and this many times the rows of the median group.
DOMINANT_SHARE, DOMINANT_RATIO = 0.075, 10


def row_weights(classes: np.ndarray, groups: np.ndarray) -> np.ndarray:
    """Return 1 for each row, except that a dominant group of equal rows weighs 1 in all.

    A flood of equal rows would otherwise fill one part's share, and leave that part without any
    of the class's other rows.
    """
    weights = np.ones(len(classes))
    for rows in each_class(classes):
        _, which, sizes = np.unique(groups[rows], return_inverse=True, return_counts=True)
        weights[rows] = np.where(_is_dominant(sizes), 1 / sizes, 1)[which]
    return weights


def _is_dominant(sizes: np.ndarray) -> np.ndarray:
    """Tell which groups are large beside all smaller groups together, and beside a typical one."""
    ordered = np.sort(sizes)
    up_to_here = ordered.cumsum()[np.searchsorted(ordered, sizes)]
    return (sizes > DOMINANT_SHARE * up_to_here) & (
        sizes > DOMINANT_RATIO * ordered[(len(sizes) - 1) // 2]
    )


def by_files(
    classes: np.ndarray,
    files: np.ndarray,
    shares: np.ndarray,
    random: np.random.Generator,
    weights: np.ndarray | float = 1.0,
) -> np.ndarray:
    counts = np.zeros((files.max() + 1, classes.max() + 1))
    np.add.at(counts, (files, classes), weights)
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
    classes: np.ndarray,
    times: np.ndarray,
    is_attack: np.ndarray,
    shares: np.ndarray,
    weights: np.ndarray | float = 1.0,
) -> np.ndarray:
    """Make each class's latest rows the test set, and those just before them the validation set."""
    parts, weights = np.zeros(len(classes), np.int64), np.broadcast_to(weights, len(classes))
    for rows in each_class(classes):
        if len(rows) < len(shares):
            continue
        rows = rows[np.argsort(times[rows], kind="stable")]
        for part in range(len(shares) - 1, 0, -1):
            share = shares[part] / shares[: part + 1].sum()
            before = np.r_[0, weights[rows].cumsum()]  # the weight in front of each row
            wanted = np.searchsorted(before, round(before[-1] * (1 - share)))
            cut = np.clip(wanted, part, len(rows) - 1)
            starts = np.flatnonzero(np.diff(times[rows]) > EPISODE_GAP) + 1
            # An episode stays whole, unless that would starve one side.
            fair = (starts >= part) & (before[starts] >= before[cut] / 3)
            fair &= before[-1] - before[starts] >= (before[-1] - before[cut]) / 4
            if is_attack[rows[0]] and fair.any():
                cut = starts[fair][np.argmin(abs(before[starts[fair]] - before[cut]))]
            parts[rows[cut:]] = part
            rows = rows[:cut]
    return parts


def by_groups(
    classes: np.ndarray, groups: np.ndarray, shares: np.ndarray, random: np.random.Generator
) -> np.ndarray:
    """Keep each group whole, and give each part its share of each class's groups.

    A group of several classes counts as the rarest of them.
    """
    rarest_first = np.argsort(np.bincount(classes)[classes], kind="stable")
    _, first, sizes = np.unique(groups[rarest_first], return_index=True, return_counts=True)
    leaders = rarest_first[first]
    parts = np.zeros(groups.max() + 1, np.int64)
    for members in each_class(classes[leaders]):
        if len(members) < len(shares):
            continue
        members = random.permutation(members)
        # A group that would swamp a held-out part goes to the front, which is training.
        members = members[np.argsort(~_is_dominant(sizes[members]), kind="stable")]
        total, filled, cut = len(members), np.arange(1, len(members) + 1), 0
        for part in range(1, len(shares)):
            nearest = np.argmin(abs(filled - total * shares[:part].sum())) + 1
            cut = int(np.clip(nearest, cut + 1, len(members) - len(shares) + part))
            parts[groups[leaders[members[cut:]]]] = part
    return parts[groups]
