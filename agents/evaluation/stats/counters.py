"""Running totals in bounded memory, which do not depend on how the data is cut into batches."""

import math
from typing import NamedTuple

import numpy as np

from plyground.agents.evaluation.stats.intervals import Interval, student_95
from plyground.envs.arrays import Array, Floats, Words

MOST_REMEMBERED = 500_000
# Values that differ by less than this share of their size differ only by rounding.
_ROUNDING = 1e-12
# These three were chosen by simulation (`benchmarks/match_statistics.py`). With a lean of 1, the
# interval of a count of rare events would be Wilson's.
_LEAN, _BOTH_WAYS = 0.8, 0.4
# An interval allows for any result that a match has this chance of never seeing.
_CHANCE_UNSEEN = 0.04
# With this many samples, a mean that lies beyond every game seen is too unlikely to allow for.
_MANY_SAMPLES = 20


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


class Reach(NamedTuple):
    """The lowest and highest result seen in one game, and that any game can have."""

    least: float
    most: float
    floor: float = -math.inf
    ceiling: float = math.inf


class Moments:
    """The first four moments and the range of each column."""

    def __init__(self, columns: int) -> None:
        self.count = 0
        # Measuring from the first row keeps large values from swamping their differences.
        self._origin = np.zeros(columns)
        self._sums = np.zeros((4, columns))
        self._least, self._most = np.full(columns, np.inf), np.full(columns, -np.inf)

    def add(self, rows: Floats) -> None:
        if self.count == 0 and len(rows):
            self._origin = rows[0].copy()
        offsets = rows - self._origin
        squares = offsets**2
        powers = np.stack([offsets, squares, squares * offsets, squares**2], axis=1)
        # Unlike `sum`, `cumsum` adds strictly in order.
        self._sums = np.concatenate([self._sums[None], powers]).cumsum(axis=0)[-1].copy()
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

    def interval(self, column: int, samples: int, reach: Reach, spread: float = 0.0) -> Interval:
        """The 95% interval for a mean: Student's, with room for rare results, seen or not.

        Args:
            samples: How many of the rows are independent.
            spread: The variance to assume of one more row, if the column has not varied at all.
        """
        mean, (least, most, floor, ceiling) = float(self.means[column]), reach
        is_bounded = ceiling - floor < math.inf
        noise = _ROUNDING * float(np.abs([*self._least, *self._most, least, most]).max())
        if has_varied := self._most[column] - self._least[column] > noise:
            variance = float(self.variances[column])
            below, above = (_margin(variance, slope, samples) for slope in self._slopes(column))
        else:
            least = most = mean
            below = above = 0.0 if is_bounded else math.inf
            if math.sqrt(spread) > noise:
                below = above = _margin(spread / samples, 0.0, samples)
        if is_bounded:
            unseen = 1 - _CHANCE_UNSEEN ** (1 / samples)
            below = max(below, unseen * (least - floor))
            above = max(above, unseen * (ceiling - most))
        if is_bounded or not has_varied or samples < _MANY_SAMPLES:
            # A forfeit may be paid more than any legal game.
            least, most = min(least, floor), max(most, ceiling)
        return float(max(mean - below, least)), float(min(mean + above, most))

    def _slopes(self, column: int) -> tuple[float, float]:
        """How fast the variance grows as the mean is taken to be lower, and to be higher.

        A rare loss that is commoner than it looked both lowers the mean and raises the variance,
        at the rate of the third moment over the second. Rare results on both sides cancel in that
        moment, and show in what it leaves of the fourth cumulant.
        """
        mean, second, third, fourth = (self._sums[:, column] / self.count).tolist()
        variance = second - mean**2
        skew = (third - 3 * mean * second + 2 * mean**3) / variance
        tails = (fourth - 4 * mean * third + 6 * mean**2 * second - 3 * mean**4) / variance
        both_ways = _BOTH_WAYS * math.sqrt(max(tails - 3 * variance - skew**2, 0))
        return both_ways - _LEAN * skew, both_ways + _LEAN * skew


def _margin(variance: float, slope: float, samples: int) -> float:
    """How far from a mean a t test accepts, where the variance grows by `slope` on the way."""
    if samples < 2:
        return math.inf
    scale = student_95(samples - 1) ** 2 / samples
    shift = slope * scale / 2
    return shift + math.sqrt(shift**2 + variance * scale)
