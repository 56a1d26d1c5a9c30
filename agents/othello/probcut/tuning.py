"""The selective search's settings, and the margins that follow from them."""

import functools
import math
from typing import NamedTuple

import numpy as np

from plyground.agents.othello.nn.recent_values import PARTS_PER_DISC
from plyground.agents.search.budget import MAX_DEPTH
from plyground.envs.arrays import Words
from plyground.envs.compiled.kernel import kernel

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


class Tuning(NamedTuple):
    """
    Attributes:
        spread: For STATIC and PROBE, a factor and a power of the depth; see `deviation`.
        reply_penalty: In sorting moves, each reply counts as this many parts of a disc.
        stops_listing: Whether a move that is good enough spares evaluating the rest.
        stride: The plies from one iteration to the next, in a search that may be stopped.
        most_solved: The solver takes over no position with more empty squares.
    """

    spread: tuple[tuple[float, float], tuple[float, float]]
    reply_penalty: int
    stops_listing: bool
    stride: int
    most_solved: int

    def deviation(self, empties: int, depth: int, kind: int) -> float:
        """Discs between a search and its predictor. `benchmarks.probcut` measures them."""
        factor, power = self.spread[kind]
        return max(5.1 - 0.065 * empties, 2.1) * (factor * math.pow(depth, power))


# For self-play, and for weights of version 1, whose seeded games depend on it.
PLAIN = Tuning(
    ((1.0, 0.25), (1.13, 0.0)), reply_penalty=0, stops_listing=False, stride=1, most_solved=11
)
# Chosen by matches of a network of version 2 against itself.
SHARP = Tuning(
    ((0.67, 0.45), (0.57, 0.2)), reply_penalty=40, stops_listing=True, stride=2, most_solved=9
)


@functools.lru_cache(maxsize=16)
def make_margins(tuning: Tuning, deviations: float) -> Words:
    """Shape (empties, depth, STATIC or PROBE), in parts of a disc."""
    margins = np.full((61, MAX_DEPTH + 1, 2), NEVER, np.int64)
    for empties in range(61):
        full_depth = empties - SOLVED_BEYOND_DEPTH
        for depth in range(1, full_depth + EXACT_SURPLUS):
            widening = 1 + _WIDENING_PER_SURPLUS * max(depth - full_depth, 0)
            for kind in (STATIC, PROBE):
                discs = deviations * widening * tuning.deviation(empties, depth, kind)
                margins[empties, depth, kind] = math.ceil(PARTS_PER_DISC * discs)
    margins.flags.writeable = False
    return margins
