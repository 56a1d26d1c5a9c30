"""A player's look ahead, as an input: one reply deep, and near the end all the way."""

import numpy as np

from plyground.agents.othello.endgame.solver import Endgame, make_unguided_endgame
from plyground.agents.othello.imitation.value import ImitationValue
from plyground.agents.search.budget import Budget
from plyground.envs.arrays import Floats
from plyground.envs.compiled.bits import count_bits, lowest_index, without_lowest
from plyground.envs.compiled.kernel import kernel
from plyground.envs.compiled.objects import Compiled
from plyground.envs.othello.bitboards import flips, moves
from plyground.envs.othello.rules import Discs

SOLVED_EMPTIES = 10


@kernel(inline=True)
def after_move(own: int, other: int, square: int) -> tuple[int, int]:
    """The position from the side of the next player."""
    flipped = flips(own, other, square)
    return other ^ flipped, own | flipped | 1 << square


class Lookahead(Compiled):
    """`evaluate_moves` puts each legal move's worth in discs in `values`, and the most in `best`.

    Attributes:
        reads_replies: Off for most of training, which it would make twice as slow.
    """

    value: ImitationValue
    endgame: Endgame
    values: Floats
    best: float = 0.0
    reads_replies: bool = True

    @kernel
    def evaluate_moves(self, own: int, other: int) -> None:
        is_solved = 64 - count_bits(own | other) <= SOLVED_EMPTIES
        self.endgame.budget.begin()
        self.best, waiting = -64.0, moves(own, other)
        while waiting:
            square = lowest_index(waiting)
            theirs, mine = after_move(own, other, square)
            if is_solved:
                child, replies = Discs(theirs, mine), moves(theirs, mine)
                self.values[square] = -self.endgame.bound(child, replies, -64, 64)
            elif self.reads_replies:
                self.values[square] = -self._best_reply(theirs, mine)
            else:
                self.values[square] = -self.value.advantage(theirs, mine)
            self.best = max(self.best, self.values[square])
            waiting = without_lowest(waiting)

    @kernel(inline=True)
    def _best_reply(self, own: int, other: int) -> float:
        best, waiting = -64.0, moves(own, other)
        if waiting == 0:
            return -self.value.advantage(other, own)
        while waiting:
            best = max(best, -self.value.advantage(*after_move(own, other, lowest_index(waiting))))
            waiting = without_lowest(waiting)
        return best


def make_lookahead(value: ImitationValue) -> Lookahead:
    endgame = make_unguided_endgame(Budget(), SOLVED_EMPTIES)
    return Lookahead(value=value, endgame=endgame, values=np.zeros(64))
