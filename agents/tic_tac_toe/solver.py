"""The exact tic-tac-toe solver: every position's score, worked out once."""

import functools

import numpy as np

from plyground.agents.search.budget import Budget
from plyground.agents.search.result import SearchResult
from plyground.agents.search.solver import Solver
from plyground.envs.arrays import Bytes
from plyground.envs.board_game import BoardGame
from plyground.envs.compiled.bits import count_bits
from plyground.envs.compiled.kernel import kernel
from plyground.envs.tic_tac_toe.rules import BOARD, SQUARES, Marks, TicTacToeRules

_BELOW_ANY_SCORE = -SQUARES


class TicTacToeSolver(Solver):
    """A win scores 1, and 1 more for each square left empty.

    Attributes:
        scores: (own marks, other marks) the score for the mover.
    """

    rules: TicTacToeRules
    budget: Budget
    scores: Bytes
    max_empties: int

    @kernel(inline=True)
    def applies(self, position: Marks) -> bool:
        return SQUARES - count_bits(position.own | position.other) <= self.max_empties

    @kernel
    def solve(self, position: Marks, allowed: int, result: SearchResult) -> None:
        if not self.budget.spend():
            return
        # Ties go to the first square from the move at hand, which the seed chose.
        first = result.line[0]
        result.depth = SQUARES - count_bits(position.own | position.other)
        result.length = 0
        while allowed:
            action, score = _best_move(self.rules, self.scores, position, allowed, first)
            if result.length == 0:
                result.value = score
            result.extend(action)
            position = self.rules.play(position, action)
            allowed = self.rules.legal(position)


@kernel
def _best_move(
    rules: TicTacToeRules, scores: Bytes, position: Marks, allowed: int, first: int
) -> tuple[int, int]:
    best_action, best = first, _BELOW_ANY_SCORE
    for offset in range(SQUARES):
        action = (first + offset) % SQUARES
        child = rules.play(position, action)
        if allowed >> action & 1 and -scores[child.own, child.other] > best:
            best_action, best = action, -scores[child.own, child.other]
    return best_action, best


@kernel
def _fill(rules: TicTacToeRules, scores: Bytes) -> None:
    """From full boards back to the empty one: a move only adds a bit to the marked squares."""
    for marked in range(BOARD, -1, -1):
        for own in range(marked + 1):
            if own & ~marked == 0:
                position = Marks(own, marked ^ own)
                legal = rules.legal(position)
                _, best = _best_move(rules, scores, position, legal, 0)
                scores[own, position.other] = best if legal else rules.score(position)


@functools.cache
def _scores() -> Bytes:
    scores = np.zeros((BOARD + 1, BOARD + 1), np.int8)
    _fill(TicTacToeRules(), scores)
    scores.flags.writeable = False
    return scores


def make_solver(game: BoardGame, budget: Budget, empties: int) -> TicTacToeSolver:
    return TicTacToeSolver(
        rules=TicTacToeRules(), budget=budget, scores=_scores(), max_empties=empties
    )
