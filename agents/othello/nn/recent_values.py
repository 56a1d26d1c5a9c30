"""The network's recent values. A search's next iteration meets most of its positions again."""

import numpy as np

from plyground.agents.othello.nn.network import PatternNetwork
from plyground.envs.arrays import Words
from plyground.envs.compiled.kernel import kernel
from plyground.envs.compiled.objects import Compiled
from plyground.envs.compiled.streams import combine
from plyground.envs.othello.rules import Discs

PARTS_PER_DISC = 64
_VALUE_BITS = 16


class RecentValues(Compiled):
    """A value holds in any search, so nothing is ever cleared.

    Attributes:
        entries: Values in parts of a disc, in the low bits of their positions' keys.
    """

    network: PatternNetwork
    entries: Words
    is_entered: bool = False

    @kernel(inline=True)
    def change_parent(self) -> None:
        self.is_entered = False

    @kernel(inline=True)
    def of_child(self, parent: Discs, child: Discs, action: int) -> int:
        """For the player who moves in `child`."""
        key = combine(child.own, child.other)
        index = np.uint32(key & (len(self.entries) - 1))
        known = self.entries[index]
        if known >> _VALUE_BITS == key >> _VALUE_BITS:
            return int(np.int64(np.int16(known)))
        if not self.is_entered:
            self.network.enter(parent)
            self.is_entered = True
        value = int(PARTS_PER_DISC * self.network.child_advantage(parent, child, action))
        self.entries[index] = key >> _VALUE_BITS << _VALUE_BITS | value & (1 << _VALUE_BITS) - 1
        return value


def make_recent_values(network: PatternNetwork, bits: int) -> RecentValues:
    return RecentValues(network=network, entries=np.zeros(1 << bits, np.int64))
