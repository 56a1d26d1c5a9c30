"""`perfect`, and the exact solver of a board game that has no better one of its own."""

import math

import numpy as np

from plyground.agents.search.budget import MAX_DEPTH, Budget
from plyground.agents.search.ordering import FIRST_PRIORITY, ranked
from plyground.agents.search.result import SearchResult
from plyground.agents.search.searcher import Search, Searcher, search_fields
from plyground.agents.search.solver import ALL_SQUARES, Solver
from plyground.agents.search.team import make_searcher
from plyground.agents.search.transpositions import (
    MISSING,
    TranspositionTable,
    make_table,
    table_bits,
)
from plyground.envs.arrays import Array, Words
from plyground.envs.board_game import BoardGame
from plyground.envs.board_rules import PASS, BoardRules, Position
from plyground.envs.compiled.bits import count_bits, lowest_index, without_lowest
from plyground.envs.compiled.kernel import kernel
from plyground.support.errors import PlygroundError

_BEYOND_ANY_SCORE = 1 << 23
_TOO_LONG = f"the solver follows a game for at most {MAX_DEPTH} plies, and this one goes on"
_HINT_WEIGHT, _REPLY_WEIGHT = 4, 64
# Threads share out the moves this near the root.
_PLIES_TO_CLAIM = 12


class BoardSolver(Solver):
    """`moves[ply]` holds the moves being tried, and `best_action` the last search's choice."""

    rules: BoardRules
    budget: Budget
    table: TranspositionTable
    moves: Words
    board: Array
    planes: int
    max_empties: int
    best_action: int = PASS

    @kernel
    def applies(self, position: Position) -> bool:
        self.rules.encode(position, self.board)
        empties = 0
        for first in range(0, len(self.board), self.planes):
            empties += max(self.board[first : first + self.planes]) == 0
        return empties <= self.max_empties

    @kernel
    def solve(self, position: Position, allowed: int, result: SearchResult) -> None:
        self.table.forget()
        lower, upper, score, action = -_BEYOND_ANY_SCORE, _BEYOND_ANY_SCORE, 0, PASS
        while lower < upper:
            goal = max(score, lower + 1)
            score = _search(self, position, allowed, 0, goal, MISSING)
            if self.budget.exhausted:
                return
            if score >= goal:
                lower, action = score, self.best_action
            else:
                upper = score
        result.choose(action, score)
        position = self.rules.play(position, action)
        # The line is a courtesy, so only a solve without a budget spends time on it.
        while not self.budget.can_run_out() and not self.rules.is_over(position):
            score = -score
            _search(self, position, self.rules.legal(position), result.length, score, MISSING)
            if self.budget.exhausted:
                return
            result.extend(self.best_action)
            position = self.rules.play(position, self.best_action)
        result.depth = result.length


@kernel
def _search(
    solver: BoardSolver, position: Position, legal: int, ply: int, goal: int, first: int
) -> int:
    """For the best of the `legal` moves: a lower bound if it reaches `goal`, else an upper one."""
    rules, table, moves = solver.rules, solver.table, solver.moves[ply]
    if ply >= MAX_DEPTH:
        raise PlygroundError(_TOO_LONG)
    count = max(count_bits(legal), 1)
    for index in range(count):
        action = lowest_index(legal)  # `PASS` if there is none
        legal = without_lowest(legal)
        # A move that leaves few replies is quick to refute or to prove.
        priority = -_REPLY_WEIGHT * count_bits(rules.legal(rules.play(position, action)))
        priority += _HINT_WEIGHT * rules.order_hint(position, action) if action != PASS else 0
        moves[index] = ranked(action, FIRST_PRIORITY if action == first else priority)
    best, best_action = -_BEYOND_ANY_SCORE, PASS
    for taken in range(count):
        if best >= goal or not solver.budget.spend():
            break
        action = table.claims.take(rules, position, moves, taken, count, _PLIES_TO_CLAIM - ply)
        child = rules.play(position, action)
        key = rules.key(child)
        place = table.find(key)
        if rules.is_over(child):
            score = rules.score(child)
        elif place != MISSING and table.settles(place, -goal, 1 - goal):
            score = int(np.int64(table.entries[place]["value"]))
        else:
            reply = MISSING if place == MISSING else int(np.int64(table.entries[place]["action"]))
            score = _search(solver, child, rules.legal(child), ply + 1, 1 - goal, reply)
            if solver.budget.exhausted:
                return 0
            table.store(key, MAX_DEPTH - ply, score, -goal, 1 - goal, solver.best_action)
        if -score > best:
            best, best_action = -score, action
    solver.best_action = best_action
    return best


def make_board_solver(game: BoardGame, budget: Budget, empties: int) -> BoardSolver:
    return BoardSolver(
        rules=game.rules,
        budget=budget,
        table=make_table(table_bits(budget)),
        moves=np.zeros((MAX_DEPTH + 1, PASS), np.int64),
        board=np.zeros(math.prod(game.observation_shape), game.observation_dtype),
        planes=math.prod(game.observation_shape[2:]),
        max_empties=empties,
    )


class SolverOnly(Search):
    @kernel
    def search(self, position: Position, allowed: int) -> None:
        """Never needed: the solver always applies, and has no limit."""


def make_perfect(game: BoardGame, *, threads: int = 1) -> Searcher:
    """Solves every position exactly, however long that takes. Ctrl-C stops it."""
    return make_searcher(game, SolverOnly(**search_fields(game, Budget(), ALL_SQUARES)), threads)
