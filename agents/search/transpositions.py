"""The transposition table: what a search has already learnt about a position."""

from typing import ClassVar

import numpy as np

from plyground.agents.search.budget import Budget, usual_nodes
from plyground.agents.search.sharing import Claims, SearchTable
from plyground.envs.arrays import Array, Words, aligned_array
from plyground.envs.compiled.bits import prefetch, shift_right
from plyground.envs.compiled.kernel import kernel

# An entry's value is a lower bound, an upper bound, or both.
LOWER, UPPER, EXACT = 1, 2, 3
# Added to a shared entry's bound if it rests on no evaluator's guess.
SURE = 4
MISSING = -1

OLDEST = 255


def _entry(value: type, action: type) -> np.dtype[np.void]:
    small = [(name, np.uint8) for name in ("age", "depth", "bound")]
    return np.dtype([("key", np.int64), ("value", value), *small, ("action", action)], align=True)


# Two words serve a board. Any other game may pay any number, and have a million actions.
_ENTRY, _WIDE_ENTRY = _entry(np.float32, np.uint8), _entry(np.float64, np.int32)


class TranspositionTable(SearchTable):
    """Pairs of entries: one keeps the deepest result, and one the latest.

    Entries of an earlier `age` count as empty, except to `recall`. So a result need not depend on
    what was searched before, and forgetting costs almost nothing.
    """

    entries: Array

    def share(self, claims: Claims) -> "_SharedTable":
        entries = np.zeros(1, self.entries.dtype)
        kind = _SharedTable if entries.dtype == _ENTRY else _WideSharedTable
        shared = self.entries.view(np.int64).reshape(-1, kind.width)
        return kind(entries=entries, words=entries.view(np.int64), shared=shared, claims=claims)

    @kernel
    def forget(self) -> None:
        if self.age == OLDEST:
            for index in range(len(self.entries)):
                # Pages that were never written stay unallocated.
                if self.entries[index]["age"]:
                    self.entries[index]["age"] = 0
            self.age = 0
        self.age += 1

    @kernel(inline=True)
    def _pair(self, key: int) -> int:
        return shift_right(key, 16) & (len(self.entries) - 2)

    @kernel(inline=True)
    def prefetch(self, key: int) -> None:
        prefetch(self.entries, self._pair(key))

    @kernel(inline=True)
    def find(self, key: int) -> int:
        """The index in `entries` of this position, or `MISSING`."""
        return self.recall(key, 0)

    @kernel(inline=True)
    def recall(self, key: int, ages: int) -> int:
        """`find`, also among what is left of the last so many searches."""
        first = self._pair(key)
        for index in range(first, first + 2):
            entry = self.entries[index]
            if entry["key"] == key and entry["age"] + ages >= self.age:
                return index
        return MISSING

    @kernel(inline=True)
    def store(
        self, key: int, depth: int, value: float, alpha: float, beta: float, action: int
    ) -> None:
        """Remember the fail-soft result of a search in the window from `alpha` to `beta`."""
        index = self._pair(key)
        self._write(
            index + self._outranks(index, key, depth), key, depth, value, alpha, beta, action
        )

    @kernel(inline=True)
    def vouch(self, is_sure: bool) -> None:
        """Tell other threads whether the next result to be stored is `SURE`."""

    @kernel(inline=True)
    def _outranks(self, index: int, key: int, depth: int) -> bool:
        entry = self.entries[index]
        return bool(entry["age"] == self.age and entry["key"] != key and entry["depth"] > depth)

    @kernel(inline=True)
    def _write(
        self, index: int, key: int, depth: int, value: float, alpha: float, beta: float, action: int
    ) -> None:
        entry = self.entries[index]
        entry["key"] = key
        entry["value"] = value
        entry["age"] = self.age
        entry["depth"] = depth
        entry["bound"] = UPPER if value <= alpha else LOWER if value >= beta else EXACT
        entry["action"] = action

    @kernel(inline=True)
    def settles(self, index: int, alpha: float, beta: float) -> bool:
        """Whether an entry's value lies outside the window, so that no search is needed."""
        entry = self.entries[index]
        if entry["bound"] & LOWER and entry["value"] >= beta:
            return True
        return bool(entry["bound"] & UPPER and entry["value"] <= alpha)


class _SharedTable(TranspositionTable):
    """One thread's view of a table. `find` copies what it finds to the only one of `entries`.

    Attributes:
        shared: The table's entries as rows of words. A key is stored XORed with its data, so
            an entry that two threads wrote at once matches no position, and no lock is needed.
        words: `entries` as such a row.
    """

    is_shared: ClassVar[bool] = True
    width: ClassVar[int] = 2
    shared: Words
    words: Words
    mark: int = 0

    @kernel(inline=True)
    def vouch(self, is_sure: bool) -> None:
        self.mark = SURE * is_sure

    @kernel(inline=True)
    def forget(self) -> None:
        """The table's owner has done that for all threads."""

    @kernel(inline=True)
    def _pair(self, key: int) -> int:
        return shift_right(key, 16) & (len(self.shared) - 2)

    @kernel(inline=True)
    def prefetch(self, key: int) -> None:
        prefetch(self.shared, self.width * self._pair(key))

    @kernel(inline=True)
    def _fetch(self, index: int) -> None:
        key = self.shared[index, 0]
        for place in range(1, self.width):
            self.words[place] = data = self.shared[index, place]
            key ^= data
        self.words[0] = key

    @kernel(inline=True)
    def recall(self, key: int, ages: int) -> int:
        first = self._pair(key)
        for index in range(first, first + 2):
            self._fetch(index)
            if self.words[0] == key and self.entries[0]["age"] + ages >= self.age:
                return 0
        return MISSING

    @kernel(inline=True)
    def store(
        self, key: int, depth: int, value: float, alpha: float, beta: float, action: int
    ) -> None:
        index = self._pair(key)
        self._fetch(index)
        index += self._outranks(0, key, depth)
        self._write(0, key, depth, value, alpha, beta, action)
        self.entries[0]["bound"] += self.mark
        for place in range(1, self.width):
            self.shared[index, place] = self.words[place]
            key ^= self.words[place]
        self.shared[index, 0] = key


class _WideSharedTable(_SharedTable):
    width: ClassVar[int] = 3


def table_bits(budget: Budget) -> int:
    """Just large enough, up to 4 million entries: a small table stays in the processor's cache."""
    nodes = min(usual_nodes(budget), 16 * 4**budget.max_depth)
    return min(max(nodes.bit_length() - 1, 10), 22)


def make_table(bits: int, for_board: bool = True) -> TranspositionTable:
    """A table of `2 ** bits` entries."""
    return TranspositionTable(
        entries=aligned_array((1 << bits,), _ENTRY if for_board else _WIDE_ENTRY)
    )
