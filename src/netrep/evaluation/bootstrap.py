"""95% intervals, by resampling whole groups of rows."""

import numpy as np
from scipy.special import ndtr, stdtrit

RESAMPLES = 500
MOST_GROUPS = 400  # more are pooled at random, which leaves the intervals as wide


class Bootstrap:
    """A `Count` that resamples groups of rows.

    Its first resample is the rows as they are, and every model gets the same others.
    """

    def __init__(self, groups: np.ndarray, seed: int = 0) -> None:
        random = np.random.default_rng(seed)
        found, numbers = np.unique(groups, return_inverse=True)
        self.size = min(len(found), MOST_GROUPS)
        self.groups = random.permutation(len(found))[numbers] % self.size
        drawn = random.multinomial(self.size, np.full(self.size, 1 / self.size), RESAMPLES)
        self.weights = np.vstack([np.ones(self.size), drawn])

    def __call__(self, cells: np.ndarray, size: int) -> np.ndarray:
        table = np.bincount(self.groups * size + cells, minlength=self.size * size)
        return self.weights @ table.reshape(self.size, size).astype(float)

    def interval(self, values: np.ndarray) -> tuple[float, float] | tuple[None, None]:
        """Return a percentile interval, widened as Student's t would widen it for so few groups."""
        drawn = values[1:][np.isfinite(values[1:])]
        if self.size < 2 or not np.isfinite(values[0]) or 2 * len(drawn) < RESAMPLES:
            return None, None
        tail = ndtr(np.sqrt(self.size / (self.size - 1)) * stdtrit(self.size - 1, 0.025))
        low, high = np.quantile(drawn, [tail, 1 - tail])
        return float(min(low, values[0])), float(max(high, values[0]))
