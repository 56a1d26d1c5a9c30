"""Where a knight can still go: the squares within its reach, and its longest path."""

import numpy as np

from plyground.envs.arrays import Words
from plyground.envs.compiled import lanes
from plyground.envs.compiled.bits import lowest_bit, lowest_index, without_lowest, word
from plyground.envs.compiled.kernel import kernel
from plyground.envs.compiled.objects import Compiled
from plyground.envs.isolation.rules import IsolationRules

# The other four jumps are these, backwards.
_JUMPS = ((1, -2), (1, 2), (2, -1), (2, 1))


class Jumps(Compiled):
    """
    Attributes:
        steps: By jump, how many squares forward it goes.
        starts: By jump, the squares from which it stays on the board.
    """

    steps: Words
    starts: Words

    @kernel(inline=True)
    def spread(self, squares: int) -> int:
        """The squares that are one jump from any of `squares`."""
        steps, starts = lanes.load(self.steps, 0, 4), lanes.load(self.starts, 0, 4)
        origins = lanes.repeat(squares, steps)
        landed: int = lanes.union(((origins & starts) << steps) | ((origins >> steps) & starts))
        return landed

    @kernel(inline=True)
    def region(self, moves: int, blocked: int) -> int:
        """Every blank square that a path beginning with one of `moves` can reach."""
        region = frontier = moves
        while frontier:
            frontier = self.spread(frontier) & ~(blocked | region)
            region |= frontier
        return region


def make_jumps(rules: IsolationRules) -> Jumps:
    width, height = rules.width, rules.height
    steps, starts = [], []
    for down, across in _JUMPS:
        squares = (
            width * row + column
            for row in range(height - down)
            for column in range(width)
            if 0 <= column + across < width
        )
        starts.append(word(sum(1 << square for square in squares)))
        steps.append(width * down + across if starts[-1] else 0)
    return Jumps(steps=np.array(steps, np.int64), starts=np.array(starts, np.int64))


@kernel
def longest_path(rules: IsolationRules, square: int, blocked: int, enough: int) -> int:
    """The most moves in a row from `square`, counting no further than `enough`."""
    moves = rules.moves(square, blocked)
    longest = 0
    while moves and longest < enough:
        onward = longest_path(rules, lowest_index(moves), blocked | lowest_bit(moves), enough - 1)
        longest = max(longest, 1 + onward)
        moves = without_lowest(moves)
    return longest
