"""Running totals in bounded memory, which do not depend on how the data is cut into batches."""

import numpy as np

from plyground.envs.arrays import Array, Floats, Words

MOST_REMEMBERED = 500_000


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
    """The mean and variance of each column."""

    def __init__(self, columns: int) -> None:
        self.count = 0
        # Measuring from the first row keeps large values from swamping their differences.
        self._origin = np.zeros(columns)
        self._sums = np.zeros((2, columns))

    def add(self, rows: Floats) -> None:
        if self.count == 0 and len(rows):
            self._origin = rows[0].copy()
        offsets = rows - self._origin
        terms = np.concatenate([self._sums[None], np.stack([offsets, offsets**2], axis=1)])
        # Unlike `sum`, `cumsum` adds strictly in order.
        self._sums = terms.cumsum(axis=0)[-1].copy()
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
