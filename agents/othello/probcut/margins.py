"""The selective search's margins, which matches of the network against itself chose."""

import functools
import math

import numpy as np

from plyground.agents.othello.nn.recent_values import PARTS_PER_DISC
from plyground.agents.search.budget import MAX_DEPTH
from plyground.envs.arrays import Words
from plyground.envs.compiled.kernel import kernel

STATIC, PROBE = 0, 1
NEVER = 1 << 20
# For STATIC and PROBE, a factor and a power of the depth.
_SPREAD = ((0.67, 0.45), (0.57, 0.2))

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
    """Discs between a search and its predictor. `benchmarks.probcut` measures them."""
    factor, power = _SPREAD[kind]
    return max(5.1 - 0.065 * empties, 2.1) * (factor * math.pow(depth, power))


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
