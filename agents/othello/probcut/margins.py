"""The selective search's margins, which matches of the network against itself chose."""

import functools
import math

import numpy as np

from plyground.agents.othello.nn.recent_values import PARTS_PER_DISC
from plyground.agents.search.alphabeta import DEFAULT_PROBCUT
from plyground.agents.search.budget import MAX_DEPTH
from plyground.envs.arrays import Words
from plyground.envs.compiled.kernel import kernel

STATIC, PROBE = 0, 1
NEVER = 1 << 20
# For STATIC and PROBE, a factor and a power of the depth.
_SPREAD = ((0.76, 0.55), (0.6, 0.05))
# A last ply adds about as much noise as it takes away.
_LAST_PLY = 0.55

# Solving this many more squares costs about as much as evaluating them.
SOLVED_BEYOND_DEPTH = 5
# Once a search sees the end of the game, further depth widens its margins, and at last ends cuts.
EXACT_SURPLUS, REDUCED_SURPLUS = 4, 1
_WIDENING_PER_SURPLUS = 0.4
# A late move loses these plies, and this share of the depth, and more for each disc that it lacks.
_REDUCED_PLIES, _REDUCED_SHARE, _SHARE_PER_DISC = 1.3, 0.19, 0.04


@kernel(inline=True)
def probe_depth(depth: int) -> int:
    """The depth of the search that predicts one of `depth`."""
    return 9 * depth // 20


def boldness(deviations: float) -> float:
    """How much of the usual reductions to make, so that wide margins do give a full search."""
    return min(DEFAULT_PROBCUT / deviations, 1.0)


@kernel(inline=True)
def reduction(boldness: float, depth: int, shortfall: int, is_principal: bool) -> int:
    """The plies to take off a late move that is evaluated this far below the best so far."""
    plies = _REDUCED_PLIES + depth * (_REDUCED_SHARE + _SHARE_PER_DISC / PARTS_PER_DISC * shortfall)
    return min(max(int(boldness * (plies / 2 if is_principal else plies)), 0), depth - 2)


def deviation(empties: int, depth: int, kind: int) -> float:
    """Discs between a search and its predictor. `benchmarks.probcut` measures them."""
    factor, power = _SPREAD[kind]
    factor *= _LAST_PLY if depth == 1 else 1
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
