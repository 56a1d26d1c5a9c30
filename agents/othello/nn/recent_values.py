"""The network's values of recent positions' moves. A search's next iteration meets most again."""

import numpy as np

from plyground.agents.othello.nn.network import PatternNetwork
from plyground.agents.search.budget import Budget
from plyground.agents.search.scratch import Scratch
from plyground.envs.arrays import Array, Words, aligned_array
from plyground.envs.compiled.bits import lowest_index, prefetch, without_lowest
from plyground.envs.compiled.kernel import kernel
from plyground.envs.othello.rules import Discs

PARTS_PER_DISC = 64
INFINITY = 100 * PARTS_PER_DISC
# So an entry fills a cache line. The rare moves beyond these are evaluated each time.
_MOST_MOVES = 27
_ENTRY = np.dtype(
    [("key", np.int64), ("known", np.int16), ("values", np.int16, _MOST_MOVES)], align=True
)


class RecentValues(Scratch):
    """A value holds in any search, so nothing is ever cleared.

    Attributes:
        entries: For a position, the values of its first `known` moves, from a1 on.
    """

    entries: Array

    @kernel(inline=True)
    def prefetch(self, key: int) -> None:
        prefetch(self.entries, key & (len(self.entries) - 1))

    @kernel(inline=True)
    def fill(
        self,
        network: PatternNetwork,
        budget: Budget,
        position: Discs,
        key: int,
        legal: int,
        enough: int,
        values: Words,
    ) -> int:
        """Write `values[action]` for the mover, until one is `enough`. Returns the highest.

        Values are in parts of a disc, and each counts as a node.
        """
        entry = self.entries[np.uint64(key & (len(self.entries) - 1))]
        known = np.int64(entry["known"]) if entry["key"] == key else 0
        slot, top = 0, -INFINITY
        while legal and top < enough and budget.spend():
            if slot < known:
                value = np.int64(entry["values"][np.uint64(slot)])
            else:
                if slot == known:
                    network.prepare_moves(position, legal, slot)
                value = -np.int64(PARTS_PER_DISC * network.judge(slot))
                if slot < _MOST_MOVES:
                    entry["key"], entry["known"] = key, slot + 1
                    entry["values"][np.uint64(slot)] = value
            values[np.uint64(lowest_index(legal))], top = value, max(top, int(value))
            legal, slot = without_lowest(legal), slot + 1
        return top


def make_recent_values(bits: int) -> RecentValues:
    return RecentValues(entries=aligned_array((1 << bits,), _ENTRY))
