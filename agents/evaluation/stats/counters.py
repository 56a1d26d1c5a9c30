"""Running totals in bounded memory, which do not depend on how the data is cut into batches."""

import math

import numpy as np

from plyground.agents.evaluation.stats.intervals import Interval, mean_interval, score_interval
from plyground.envs.arrays import Array, Floats, Words

MOST_REMEMBERED = 500_000
# Values that differ by less than this share of their size differ only by rounding.
_ROUNDING = 1e-12


class Distinct:
    """Counts distinct words. Past `limit` of them, it compares new ones with those alone."""

    def __init__(self, limit: int = MOST_REMEMBERED) -> None:
        self.count = 0
        self._limit = limit
        self._sorted: Words = np.empty(0, np.int64)

    def find_new(self, words: Words) -> Array:
        """For each word, whether it would count as new."""
        unique, first, inverse = np.unique(words, return_index=True, return_inverse=True)
        unseen = np.searchsorted(self._sorted, unique) == np.searchsorted(
            self._sorted, unique, side="right"
        )
        new = np.zeros(len(words), bool)
        new[first[unseen]] = True
        remembered = new & (np.cumsum(new) <= self._limit - len(self._sorted))
        result: Array = new | (unseen & ~remembered[first])[inverse]
        return result

    def add(self, words: Words) -> Array:
        """Count the words, and return for each whether it was new."""
        new = self.find_new(words)
        self.count += int(new.sum())
        kept = np.sort(words[new][: self._limit - len(self._sorted)])
        if len(kept):
            self._sorted = np.insert(self._sorted, np.searchsorted(self._sorted, kept), kept)
        return new


class Moments:
    """The mean, variance and range of each column."""

    def __init__(self, columns: int) -> None:
        self.count = 0
        # Measuring from the first row keeps large values from swamping their differences.
        self._origin = np.zeros(columns)
        self._sums = np.zeros((2, columns))
        self._least, self._most = np.full(columns, np.inf), np.full(columns, -np.inf)

    def add(self, rows: Floats) -> None:
        if self.count == 0 and len(rows):
            self._origin = rows[0].copy()
        offsets = rows - self._origin
        terms = np.concatenate([self._sums[None], np.stack([offsets, offsets**2], axis=1)])
        # Unlike `sum`, `cumsum` adds strictly in order.
        self._sums = terms.cumsum(axis=0)[-1].copy()
        self._least = np.minimum(self._least, rows.min(axis=0, initial=np.inf))
        self._most = np.maximum(self._most, rows.max(axis=0, initial=-np.inf))
        self.count += len(rows)

    @property
    def means(self) -> Floats:
        means: Floats = self._origin + self._sums[0] / self.count
        return means

    @property
    def variances(self) -> Floats:
        squares = self._sums[1] - self._sums[0] ** 2 / self.count
        variances: Floats = np.maximum(squares, 0) / max(self.count - 1, 1)
        return variances

    def interval(self, column: int, samples: int, spread: float = 0.0) -> Interval:
        """Student's 95% interval for a mean, widened where the samples hide their variance.

        Args:
            samples: How many of the rows are independent.
            spread: The variance to assume of one more row, if the column has not varied at all.
                With none, nothing bounds the mean.
        """
        mean, least, most = (float(each[column]) for each in (self.means, self._least, self._most))
        noise = _ROUNDING * float(np.abs([self._least, self._most]).max())
        if most - least <= noise:
            is_bounded = math.sqrt(spread) > noise
            return mean_interval(mean, spread / samples if is_bounded else math.inf, samples)
        low, high = mean_interval(mean, float(self.variances[column]), samples)
        # A rare outcome may be commoner than it looked, by the share that could go unseen.
        unseen = score_interval(np.array([samples, 0, 0, 0, 0]))[1]
        return min(low, mean - unseen * (mean - least)), max(high, mean + unseen * (most - mean))
