"""The exact Othello solver: null-window searches, fastest cut-off first."""

from typing import Any

import numpy as np

from plyground.agents.othello.endgame.shallow import (
    BELOW_ANY_SCORE,
    QUADRANT_OF,
    odd_quadrants,
    solve_shallow,
    stable_discs,
)
from plyground.agents.othello.nn.evaluator import PatternNetwork, make_network
from plyground.agents.search.budget import Budget
from plyground.agents.search.ordering import FIRST_PRIORITY, ranked, take_best
from plyground.agents.search.result import SearchResult
from plyground.agents.search.solver import Solver
from plyground.agents.search.transpositions import MISSING, TranspositionTable, make_table
from plyground.envs.arrays import Words
from plyground.envs.board_game import BoardGame
from plyground.envs.board_rules import PASS
from plyground.envs.compiled.bits import count_bits, lowest_index, without_lowest
from plyground.envs.compiled.kernel import kernel
from plyground.envs.othello.bitboards import CORNERS, moves, neighbours
from plyground.envs.othello.rules import Discs, OthelloRules

_SHALLOW_EMPTIES = 6
_EMPTIES_TO_PROBE_CHILDREN = 11
_EMPTIES_TO_WEIGH_STABILITY = 12
_REPLY, _CORNER_REPLY, _POTENTIAL_REPLY, _STABLE_DISC, _ODD_QUADRANT = 256, 256, 48, 24, 64

_EMPTIES_TO_EVALUATE, _EMPTIES_PER_PLY_AHEAD, _MOST_PLIES_AHEAD = 12, 3, 5
_PLIES_TO_ESTIMATE = 3
_DISC = 96
# With fewer, the network would save less than it takes to load.
_EMPTIES_TO_GUIDE = 15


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
            _test(self, position, self.rules.legal(position), score - 1, True)
            if self.budget.exhausted:
                return
            result.extend(self.action)
            position = self.rules.play(position, self.action)

    @kernel(inline=True)
    def score(self, position: Discs, allowed: int) -> int:
        """The exact score of an unfinished game, with its best `allowed` move left in `action`."""
        guess = self.estimate(position)
        return self._close_in(position, allowed, guess, BELOW_ANY_SCORE, -BELOW_ANY_SCORE)

    @kernel
    def bound(self, position: Discs, legal: int, alpha: int, beta: int) -> int:
        """The score if it is inside the window, and else a bound on it. It finds no move."""
        if empty_squares(position) > _SHALLOW_EMPTIES:
            return self._close_in(position, legal, (alpha + beta) // 2, alpha, beta)
        odd = odd_quadrants(~(position.own | position.other))
        return solve_shallow(self.budget, position.own, position.other, alpha, beta, odd)

    @kernel(inline=True)
    def estimate(self, position: Discs) -> int:
        """The first score to test."""
        return 0

    @kernel(inline=True)
    def promise(self, child: Discs) -> int:
        """What an evaluator adds to the priority of the move to `child`."""
        return 0

    @kernel
    def _close_in(self, position: Discs, allowed: int, guess: int, alpha: int, beta: int) -> int:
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


class GuidedEndgame(Endgame):
    """Far from the end, the pattern network sorts the moves. It cannot change a score."""

    network: PatternNetwork

    @kernel
    def estimate(self, position: Discs) -> int:
        if empty_squares(position) <= _EMPTIES_TO_EVALUATE:
            return 0
        return 2 * round(0.5 * _look_ahead(self, position, _PLIES_TO_ESTIMATE, 64.0))

    @kernel(inline=True)
    def promise(self, child: Discs) -> int:
        empties = empty_squares(child)
        if empties < _EMPTIES_TO_EVALUATE:
            return 0
        depth = (empties - _EMPTIES_TO_EVALUATE - 1) // _EMPTIES_PER_PLY_AHEAD
        depth = min(max(depth, 0), _MOST_PLIES_AHEAD)
        return int(-_DISC * _look_ahead(self, child, depth, 64.0))


@kernel
def _look_ahead(solver: GuidedEndgame, position: Discs, depth: int, beta: float) -> float:
    """The network's value after a few plies, or any value of at least `beta`."""
    legal = solver.rules.legal(position) if depth else 0
    if not solver.budget.spend() or legal == 0:
        return solver.network.advantage(position.own, position.other)
    best = -64.0
    while legal and best < beta:
        child = solver.rules.play(position, lowest_index(legal))
        legal = without_lowest(legal)
        best = max(best, -_look_ahead(solver, child, depth - 1, -best))
    return best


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
        priority += rules.order_hint(position, action) + solver.promise(child)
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
    return Endgame(**_fields(budget, empties))


def make_endgame(game: BoardGame, budget: Budget, empties: int) -> Endgame:
    if empties < _EMPTIES_TO_GUIDE:
        return make_unguided_endgame(budget, empties)
    return GuidedEndgame(**_fields(budget, empties), network=make_network(game))


def _fields(budget: Budget, empties: int) -> dict[str, Any]:
    return {
        "rules": OthelloRules(),
        "budget": budget,
        "table": make_table(min(max(empties, 8), 22)),
        "moves": np.zeros((65, 64), np.int64),
        "max_empties": empties,
    }
