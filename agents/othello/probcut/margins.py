"""ProbCut's margins: how far a shallow search's value may be from a deeper one's."""

import functools
import math

import numpy as np

from plyground.agents.search.budget import MAX_DEPTH
from plyground.envs.arrays import Words
from plyground.envs.compiled.kernel import kernel

# The selective search counts in whole parts of a disc.
PARTS_PER_DISC = 64
STATIC, PROBE = 0, 1
NEVER = 1 << 20

# Solving this many more squares costs about as much as evaluating them.
SOLVED_BEYOND_DEPTH = 5
# Once a search sees the end of the game, further depth widens its margins, and at last ends cuts.
EXACT_SURPLUS = 4
_WIDENING_PER_SURPLUS = 0.4


@kernel(inline=True)
def probe_depth(depth: int) -> int:
    """The depth of the search that predicts one of `depth`."""
    return 2 * depth // 5


def deviation(empties: int, depth: int, kind: int) -> float:
    """Discs between a search and its predictor: a fit to what `benchmarks.probcut` measures."""
    of_one_ply = max(5.1 - 0.065 * empties, 2.1)
    return of_one_ply * (math.sqrt(math.sqrt(depth)) if kind == STATIC else 1.13)


@functools.lru_cache(maxsize=16)
def make_margins(deviations: float) -> Words:
    """Shape (empties, depth, STATIC or PROBE), in parts of a disc."""
    margins = np.full((61, MAX_DEPTH + 1, 2), NEVER, np.int64)
    for empties in range(61):
        full_depth = empties - SOLVED_BEYOND_DEPTH
        for depth in range(1, full_depth + EXACT_SURPLUS):
            widening = 1 + _WIDENING_PER_SURPLUS * max(depth - full_depth, 0)
            for kind in (STATIC, PROBE):
                discs = deviations * widening * deviation(empties, depth, kind)
                margins[empties, depth, kind] = math.ceil(PARTS_PER_DISC * discs)
    margins.flags.writeable = False
    return margins
