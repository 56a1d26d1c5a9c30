"""The transposition table: what a search has already learnt about a position."""

import numpy as np

from plyground.agents.search.budget import Budget
from plyground.agents.search.scratch import Scratch
from plyground.envs.arrays import Array
from plyground.envs.compiled.bits import prefetch, shift_right
from plyground.envs.compiled.kernel import kernel

# An entry's value is a lower bound, an upper bound, or both.
LOWER, UPPER, EXACT = 1, 2, 3
MISSING = -1

_ENTRY = np.dtype(
    [
        ("key", np.int64),
        ("value", np.float32),
        ("age", np.uint8),
        ("depth", np.uint8),
        ("bound", np.uint8),
        ("action", np.uint8),
    ],
    align=True,
)
_OLDEST = 255


class TranspositionTable(Scratch):
    """Pairs of entries: one keeps the deepest result, and one the latest.

    Entries of an earlier `age` count as empty in every way, so a result never depends on what was
    searched before, and forgetting costs almost nothing.
    """

    entries: Array
    age: int = 0

    @kernel
    def forget(self) -> None:
        if self.age == _OLDEST:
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
        first = self._pair(key)
        for index in range(first, first + 2):
            entry = self.entries[index]
            if entry["key"] == key and entry["age"] == self.age:
                return index
        return MISSING

    @kernel(inline=True)
    def store(
        self, key: int, depth: int, value: float, alpha: float, beta: float, action: int
    ) -> None:
        """Remember the fail-soft result of a search in the window from `alpha` to `beta`."""
        index = self._pair(key)
        deepest = self.entries[index]
        if deepest["age"] == self.age and deepest["key"] != key and deepest["depth"] > depth:
            index += 1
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


def table_bits(budget: Budget) -> int:
    """Just large enough, up to 64 MB: a small table stays in the processor's cache."""
    nodes = min(budget.max_nodes, budget.max_nanoseconds // 100, 16 * 4**budget.max_depth)
    return min(max(nodes.bit_length() - 1, 10), 22)


def make_table(bits: int) -> TranspositionTable:
    """A table of `2 ** bits` entries of 16 bytes."""
    return TranspositionTable(entries=np.zeros(1 << bits, _ENTRY))
