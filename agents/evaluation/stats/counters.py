"""Running totals in bounded memory, which do not depend on how the data is cut into batches."""

import math
from typing import NamedTuple

import numpy as np

from plyground.agents.evaluation.stats.intervals import Interval, student_95
from plyground.envs.arrays import Array, Floats, Words

MOST_REMEMBERED = 500_000
# Values that differ by less than this share of their size differ only by rounding.
_ROUNDING = 1e-12
# At 1, the interval of a count of rare events would be Wilson's. This was chosen by simulation.
_LEAN = 0.8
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
    """The lowest and highest result seen in one game, and a bound on the size of any."""

    least: float
    most: float
    bound: float = math.inf


class Moments:
    """The mean, variance, skew and range of each column."""

    def __init__(self, columns: int) -> None:
        self.count = 0
        # Measuring from the first row keeps large values from swamping their differences.
        self._origin = np.zeros(columns)
        self._sums = np.zeros((3, columns))
        self._least, self._most = np.full(columns, np.inf), np.full(columns, -np.inf)

    def add(self, rows: Floats) -> None:
        if self.count == 0 and len(rows):
            self._origin = rows[0].copy()
        offsets = rows - self._origin
        powers = np.stack([offsets, offsets**2, offsets**2 * offsets], axis=1)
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
        mean, (least, most, bound) = float(self.means[column]), reach
        noise = _ROUNDING * float(np.abs([self._least, self._most]).max())
        if has_varied := self._most[column] - self._least[column] > noise:
            first, second, third = self._sums[:, column] / self.count
            slope = (third - 3 * first * second + 2 * first**3) / (second - first**2)
            below, above = _margins(float(self.variances[column]), float(slope), samples)
        else:
            least = most = mean
            below = above = math.inf if bound == math.inf else 0.0
            if math.sqrt(spread) > noise:
                below, above = _margins(spread / samples, 0.0, samples)
        if bound < math.inf:
            # One match in 20 would see none of a result that takes this share of the samples.
            unseen = 1 - 0.05 ** (1 / samples)
            below, above = max(below, unseen * (least + bound)), max(above, unseen * (bound - most))
            # A forfeit may be paid more than any legal game.
            least, most = min(least, -bound), max(most, bound)
        elif not has_varied or samples < _MANY_SAMPLES:
            least, most = -math.inf, math.inf
        return float(max(mean - below, least)), float(min(mean + above, most))


def _margins(variance: float, slope: float, samples: int) -> tuple[float, float]:
    """How far below and above a mean a t test accepts, where the variance moves with the mean.

    A rare loss that is commoner than it looked both lowers the mean and raises the variance.
    `slope`, the third moment over the second, is the rate of that exchange.
    """
    if samples < 2:
        return math.inf, math.inf
    scale = student_95(samples - 1) ** 2 / samples
    shift = _LEAN * slope * scale / 2
    margin = math.sqrt(shift**2 + variance * scale)
    return margin - shift, margin + shift
