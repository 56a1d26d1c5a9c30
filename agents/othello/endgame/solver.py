"""The plain Othello solver: null-window searches, fastest cut-off first, with no network.

Which of several best moves it plays depends on its order of moves and on the bounds that it
returns, and seeded games depend on that. So neither may change, here or in `shallow.py`.
"""

from typing import Any

import numpy as np

from plyground.agents.othello.endgame.shallow import (
    BELOW_ANY_SCORE,
    QUADRANT_OF,
    odd_quadrants,
    solve_shallow,
    stable_discs,
)
from plyground.agents.search.budget import Budget
from plyground.agents.search.ordering import FIRST_PRIORITY, ranked, take_best
from plyground.agents.search.result import SearchResult
from plyground.agents.search.solver import Solver
from plyground.agents.search.transpositions import MISSING, TranspositionTable, make_table
from plyground.envs.arrays import Words
from plyground.envs.board_rules import PASS
from plyground.envs.compiled.bits import count_bits, lowest_index, without_lowest
from plyground.envs.compiled.kernel import kernel
from plyground.envs.othello.bitboards import CORNERS, moves, neighbours
from plyground.envs.othello.rules import Discs, OthelloRules

_SHALLOW_EMPTIES = 6
_EMPTIES_TO_PROBE_CHILDREN = 11
_EMPTIES_TO_WEIGH_STABILITY = 12
_REPLY, _CORNER_REPLY, _POTENTIAL_REPLY, _STABLE_DISC, _ODD_QUADRANT = 256, 256, 48, 24, 64


class Endgame(Solver):
    """Scores are in discs. Positions with two squares left are not counted as nodes.

    Attributes:
        moves: (empties, slot) the moves being tried.
        action: The best move of the last root that was tested.
    """

    rules: OthelloRules
    budget: Budget
    table: TranspositionTable
    moves: Words
    max_empties: int
    action: int = PASS

    @kernel(inline=True)
    def applies(self, position: Discs) -> bool:
        return empty_squares(position) <= self.max_empties

    @kernel
    def solve(self, position: Discs, allowed: int, result: SearchResult) -> None:
        self.table.forget()
        score = self.score(position, allowed)
        if self.budget.exhausted:
            return
        result.choose(self.action, score)
        result.depth = empty_squares(position)
        # The proof is still in the table, so following the best line costs little.
        position = self.rules.play(position, self.action)
        while not self.rules.is_over(position):
            score = -score
            action = self.best_move(position, score)
            if self.budget.exhausted:
                return
            result.extend(action)
            position = self.rules.play(position, action)

    @kernel(inline=True)
    def score(self, position: Discs, allowed: int) -> int:
        """The exact score of an unfinished game, with its best `allowed` move left in `action`."""
        return self.close_in(position, allowed)

    @kernel(inline=True)
    def best_move(self, position: Discs, score: int) -> int:
        """For a position whose score is known."""
        return self.move_that_gets(position, score)

    @kernel(inline=True)
    def move_that_gets(self, position: Discs, score: int) -> int:
        _test(self, position, self.rules.legal(position), score - 1, True)
        return self.action

    @kernel
    def bound(self, position: Discs, legal: int, alpha: int, beta: int) -> int:
        """The score if it is inside the window, and else a bound on it. It finds no move."""
        if empty_squares(position) > _SHALLOW_EMPTIES:
            return self._narrow(position, legal, (alpha + beta) // 2, alpha, beta)
        odd = odd_quadrants(~(position.own | position.other))
        return solve_shallow(self.budget, position.own, position.other, alpha, beta, odd)

    @kernel(inline=True)
    def close_in(self, position: Discs, allowed: int) -> int:
        return self._narrow(position, allowed, 0, BELOW_ANY_SCORE, -BELOW_ANY_SCORE)

    @kernel
    def _narrow(self, position: Discs, allowed: int, guess: int, alpha: int, beta: int) -> int:
        low, high, action = BELOW_ANY_SCORE, 64, PASS
        while max(low, alpha) < min(high, beta) and not self.budget.exhausted:
            threshold = min(max(guess, low + 1, alpha + 1), high, beta)
            guess = _test(self, position, allowed, threshold - 1, True)
            if guess >= threshold:
                low, action = guess, self.action
            else:
                high = guess
        self.action = action
        return low if low > alpha else high


@kernel(inline=True)
def empty_squares(position: Discs) -> int:
    return 64 - count_bits(position.own | position.other)


@kernel(inline=True)
def _priority(child: Discs, empties: int) -> int:
    """Fewest replies first: those moves tend to be good, and their trees are small."""
    replies = moves(child.own, child.other)
    empty = ~(child.own | child.other)
    priority = -(
        _REPLY * count_bits(replies)
        + _CORNER_REPLY * count_bits(replies & CORNERS)
        + _POTENTIAL_REPLY * count_bits(neighbours(child.other) & empty)
    )
    if empties >= _EMPTIES_TO_WEIGH_STABILITY:
        priority += _STABLE_DISC * count_bits(stable_discs(child.other, empty))
    return priority


@kernel
def _test(solver: Endgame, position: Discs, legal: int, alpha: int, is_root: bool) -> int:
    """A lower bound above `alpha` on the score, or else an upper bound no higher than it.

    A root takes no short cuts, so that it finds a move; `legal` may then leave some out.
    """
    rules, table, budget = solver.rules, solver.table, solver.budget
    own, other = position
    if not budget.spend():
        return 0
    if legal == 0:
        if not rules.can_pass(position):
            return rules.score(position)
        passed = rules.swap_sides(position)
        value = -_test(solver, passed, rules.legal(passed), -alpha - 1, False)
        solver.action = PASS
        return value

    empties, key = empty_squares(position), rules.key(position)
    if not is_root and alpha >= max(64 - 2 * count_bits(other), 2 * empties - 8):
        ceiling = 64 - 2 * count_bits(stable_discs(other, ~(own | other)))
        if ceiling <= alpha:
            return ceiling
    index, favourite = table.find(key), MISSING
    if index != MISSING:
        if not is_root and table.settles(index, alpha, alpha + 1):
            return int(table.entries[index]["value"])
        favourite = int(np.int64(table.entries[index]["action"]))

    odd = odd_quadrants(~(own | other))
    listed, count = solver.moves[empties], 0
    while legal:
        action = lowest_index(legal)
        legal = without_lowest(legal)
        child = rules.play(position, action)
        if empties - 1 > _SHALLOW_EMPTIES:
            table.prefetch(rules.key(child))
        priority = _priority(child, empties) + _ODD_QUADRANT * (odd >> action & 1)
        priority += rules.order_hint(position, action)
        listed[count] = ranked(action, FIRST_PRIORITY if action == favourite else priority)
        count += 1
    if empties >= _EMPTIES_TO_PROBE_CHILDREN and not is_root:
        refuted = _known_cutoff(solver, position, count, alpha)
        if refuted > alpha:
            return refuted

    best, best_action = BELOW_ANY_SCORE, PASS
    for taken in range(count):
        action = take_best(listed, taken, count)
        child = rules.play(position, action)
        if empties - 1 > _SHALLOW_EMPTIES:
            value = -_test(solver, child, rules.legal(child), -alpha - 1, False)
        else:
            child_odd = odd ^ QUADRANT_OF[action]
            value = -solve_shallow(budget, child.own, child.other, -alpha - 1, -alpha, child_odd)
        if budget.exhausted:
            return 0
        if value > best:
            best, best_action = value, action
            if best > alpha:
                break
    table.store(key, empties, best, alpha, alpha + 1, best_action)
    solver.action = best_action
    return best


@kernel
def _known_cutoff(solver: Endgame, position: Discs, count: int, alpha: int) -> int:
    """A score above `alpha` that the table already proves for one of the listed moves, if any."""
    rules, table = solver.rules, solver.table
    for item in solver.moves[empty_squares(position), :count]:
        index = table.find(rules.key(rules.play(position, item & 0xFF)))
        if index != MISSING and table.settles(index, -alpha - 1, 65):
            return -int(table.entries[index]["value"])
    return BELOW_ANY_SCORE


def make_unguided_endgame(budget: Budget, empties: int) -> Endgame:
    return Endgame(**endgame_fields(budget, empties, min(max(empties, 8), 22)))


def endgame_fields(budget: Budget, empties: int, table_bits: int) -> dict[str, Any]:
    return {
        "rules": OthelloRules(),
        "budget": budget,
        "table": make_table(table_bits),
        "moves": np.zeros((65, 64), np.int64),
        "max_empties": empties,
    }
