"""Repairs single packets' impossible times, each of which would cut its connection in three."""

from collections.abc import Iterable, Iterator

import numpy as np

UNKNOWN = np.iinfo(np.int64).min  # stands for a time that 64-bit nanoseconds cannot hold
JUMP = 60 * 10**9  # no packet is captured this long before or after both of its neighbours
JUMP_AT_AN_END = 365 * 86_400 * 10**9  # a first or last packet may simply follow a long silence
LONGEST_RUN = 3  # of wrong times in a row
MOST_WRONG = 0.01  # with more, the capture mixes clocks or is not in order, and stays as it is
Chunk = tuple[np.ndarray, np.ndarray]  # a capture's bytes, and their frames


class Clock:
    """Gives a packet with an impossible time that of the packet before it, and counts those."""

    def __init__(self) -> None:
        self.repaired = 0

    def checked(self, chunks: Iterable[Chunk]) -> Iterator[Chunk]:
        """Each chunk waits for the next, which holds its last packets' neighbours."""
        waiting, before = None, np.zeros(0, np.int64)
        for chunk in chunks:
            if waiting:
                before = self._repair(
                    before, waiting[1]["time"], chunk[1]["time"][: LONGEST_RUN + 1]
                )
                yield waiting
            waiting = chunk
        if waiting:
            self._repair(before, waiting[1]["time"], before[:0])
            yield waiting

    def _repair(self, before: np.ndarray, times: np.ndarray, after: np.ndarray) -> np.ndarray:
        """Change `times` in place, and return the last few times so far."""
        joined = np.concatenate([before, times, after])
        is_wrong = joined == UNKNOWN
        if len(known := np.flatnonzero(~is_wrong)) > 2:
            is_wrong[known[_outliers(joined[known], not len(before), not len(after))]] = True
        mine = slice(len(before), len(before) + len(times))
        if is_wrong[mine].any():
            self.repaired += int(is_wrong[mine].sum())
            right = np.flatnonzero(~is_wrong)
            previous = (np.searchsorted(right, np.arange(len(joined))[mine], "right") - 1).clip(0)
            times[:] = joined[right[previous]] if len(right) else 0
        return np.concatenate([before, times[-LONGEST_RUN:]])[-LONGEST_RUN:]


def _outliers(times: np.ndarray, starts_file: bool, ends_file: bool) -> np.ndarray:
    """Return the places of short runs that jump away, after which the times go on as before."""
    steps = np.diff(times)
    jumps = np.flatnonzero(abs(steps) > JUMP)
    is_wrong = np.zeros(len(times), bool)
    for length in range(1, LONGEST_RUN + 1):
        last_right = jumps[jumps + length + 1 < len(times)]
        away, back = steps[last_right], steps[last_right + length]
        across = times[last_right + length + 1] - times[last_right]
        # In sparse traffic the neighbours are far apart too, but much nearer than the run is.
        goes_on = (across >= -JUMP) & (abs(across) < np.minimum(abs(away), abs(back)) / 2)
        is_run = (abs(back) > JUMP) & ((away > 0) != (back > 0)) & goes_on
        is_run &= ~is_wrong[last_right] & ~is_wrong[last_right + length + 1]
        for offset in range(1, length + 1):
            is_wrong[last_right[is_run] + offset] = True
    if is_wrong.sum() > max(2 * LONGEST_RUN, MOST_WRONG * len(times)):
        return np.zeros(0, int)
    for is_end, place, step, beside in (starts_file, 0, 0, 1), (ends_file, -1, -1, -2):
        is_far = steps[step] < -JUMP or steps[step] > JUMP_AT_AN_END
        is_wrong[place] |= (
            is_end and is_far and not is_wrong[beside] and abs(steps[beside]) < abs(steps[step]) / 2
        )
    return np.flatnonzero(is_wrong)
