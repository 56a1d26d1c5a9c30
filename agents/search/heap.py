"""A priority queue of node numbers."""

import numpy as np

from plyground.agents.search.scratch import Scratch
from plyground.envs.arrays import Array
from plyground.envs.compiled.kernel import kernel

_ITEM = np.dtype([("priority", np.float32), ("node", np.int32)], align=True)


class Heap(Scratch):
    """Item `i` has at least the priority of items `2i + 1` and `2i + 2`."""

    items: Array
    size: int = 0

    @kernel(inline=True)
    def push(self, node: int, priority: float) -> None:
        self.size += 1
        self._rise(self.size - 1, node, priority)

    @kernel
    def pop(self) -> tuple[int, float]:
        """Remove the node of the highest priority, and return it with that priority."""
        items = self.items
        top = int(np.int64(items[0]["node"])), np.float64(items[0]["priority"])
        self.size = size = self.size - 1
        # The hole sinks to the bottom, and the last item, which seldom rises far, fills it.
        hole = 0
        while 2 * hole + 1 < size:
            child = 2 * hole + 1
            child += items[child + 1]["priority"] > items[child]["priority"]
            items[hole] = items[child]
            hole = child
        self._rise(hole, np.int64(items[size]["node"]), np.float64(items[size]["priority"]))
        return top

    @kernel(inline=True)
    def _rise(self, hole: int, node: int | np.int64, priority: float) -> None:
        items = self.items
        while hole > 0 and items[(hole - 1) >> 1]["priority"] < priority:
            items[hole] = items[(hole - 1) >> 1]
            hole = (hole - 1) >> 1
        items[hole]["priority"] = priority
        items[hole]["node"] = node


def make_heap(capacity: int) -> Heap:
    return Heap(items=np.zeros(capacity, _ITEM))
