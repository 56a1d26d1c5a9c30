"""The Othello solver closes in on the score by testing it against odd numbers, the bars."""

from typing import Any

import numpy as np

from plyground.agents.othello.endgame.last_four import BELOW_ANY_SCORE
from plyground.agents.othello.endgame.near_end import NearEnd, make_near_end
from plyground.agents.search.budget import Budget
from plyground.agents.search.ordering import ranked, take_best
from plyground.agents.search.result import SearchResult
from plyground.agents.search.solver import Solver
from plyground.envs.arrays import Words
from plyground.envs.board_rules import PASS
from plyground.envs.compiled.bits import count_bits, lowest_index, without_lowest
from plyground.envs.compiled.kernel import kernel
from plyground.envs.othello.rules import Discs, OthelloRules

# With more, the network saves more than it takes to load.
MOST_UNGUIDED_EMPTIES = 14


class Endgame(Solver):
    """Scores are in discs. Beyond `MOST_UNGUIDED_EMPTIES` it takes the subclass, `Prover`.

    Attributes:
        moves: (empties, slot) the moves being tried.
        action: The best move of the last root that was tested.
    """

    rules: OthelloRules
    budget: Budget
    near: NearEnd
    moves: Words
    max_empties: int
    action: int = PASS

    @kernel(inline=True)
    def applies(self, position: Discs) -> bool:
        return empty_squares(position) <= self.max_empties

    @kernel
    def solve(self, position: Discs, allowed: int, result: SearchResult) -> None:
        self.forget()
        score = self.score(position, allowed, self.estimate(position))
        if self.budget.exhausted:
            return
        result.choose(self.action, score)
        result.depth = empty_squares(position)
        # The proof is still remembered, so following the best line costs little.
        position = self.rules.play(position, self.action)
        while not self.rules.is_over(position):
            score = -score
            self.test(position, self.rules.legal(position), score - 1, True)
            if self.budget.exhausted:
                return
            result.extend(self.action)
            position = self.rules.play(position, self.action)

    @kernel(inline=True)
    def forget(self) -> None:
        self.near.forget()

    @kernel(inline=True)
    def estimate(self, position: Discs) -> float:
        return 0.0

    @kernel(inline=True)
    def score(self, position: Discs, allowed: int, guess: float) -> int:
        """The exact score of an unfinished game, with its best `allowed` move left in `action`."""
        return self.close_in(position, allowed, guess, -64, 64, True)

    @kernel(inline=True)
    def bound(self, position: Discs, legal: int, alpha: int, beta: int) -> int:
        """The score if it is inside the window, and else a bound on it. It finds no move."""
        return self.close_in(position, legal, (alpha + beta) / 2, alpha, beta, False)

    @kernel
    def close_in(
        self, position: Discs, allowed: int, guess: float, alpha: int, beta: int, is_root: bool
    ) -> int:
        # Even in a game that is lost by every disc, a root must clear a bar to find its move.
        alpha -= 2 * is_root
        least_goal, most_goal = (alpha + 2) & ~1, (beta + 1) & ~1
        low, high, action, bound = BELOW_ANY_SCORE - 1, 64, PASS, 2 * round(guess / 2)
        while low < min(high, beta) and high > alpha and not self.budget.exhausted:
            goal = min(max(bound, low + 2, least_goal), high, most_goal)
            bound = self.test(position, allowed, goal - 1, is_root)
            if bound >= goal:
                low, action = bound, self.action
            else:
                high = bound
        self.action = action
        return low if low > alpha else high

    @kernel(inline=True)
    def test(self, position: Discs, allowed: int, bar: int, is_root: bool) -> int:
        """A bound on the score that lies on the same side of the bar.

        A root may leave moves out, and above the bar it leaves one that gets there in `action`.
        """
        self.action = PASS
        if is_root and allowed:
            return _test_root(self, position, allowed, bar)
        return self.near.test(position.own, position.other, allowed, bar, 0)


@kernel(inline=True)
def empty_squares(position: Discs) -> int:
    return 64 - count_bits(position.own | position.other)


@kernel
def _test_root(solver: Endgame, position: Discs, allowed: int, bar: int) -> int:
    rules, listed, count = solver.rules, solver.moves[empty_squares(position)], count_bits(allowed)
    for slot in range(count):
        action = lowest_index(allowed)
        allowed = without_lowest(allowed)
        replies = rules.legal(rules.play(position, action))
        listed[slot] = ranked(action, solver.near.priority(position, action, replies))
    best = BELOW_ANY_SCORE
    for taken in range(count):
        solver.action = take_best(listed, taken, count)
        child = rules.play(position, solver.action)
        best = max(best, -solver.near.test(child.own, child.other, rules.legal(child), -bar, 0))
        if best > bar:
            break
    return best


def make_unguided_endgame(budget: Budget, empties: int) -> Endgame:
    return Endgame(**endgame_fields(budget, empties))


def endgame_fields(budget: Budget, empties: int) -> dict[str, Any]:
    return {
        "rules": OthelloRules(),
        "budget": budget,
        "near": make_near_end(budget),
        "moves": np.zeros((65, 64), np.int64),
        "max_empties": empties,
    }
