"""`perfect`, and the exact solver of any game that has no better one of its own."""

import math
from typing import Any, ClassVar

import numpy as np

from plyground.agents.evaluators.evaluator import Evaluator
from plyground.agents.search.budget import MAX_DEPTH, Budget
from plyground.agents.search.minimax import make_minimax_search
from plyground.agents.search.ordering import FIRST_PRIORITY, ranked, sorted_until
from plyground.agents.search.result import SearchResult
from plyground.agents.search.searcher import Search, Searcher, search_fields
from plyground.agents.search.solver import MOST_PLIES, Solver, most_exact, plies_to_solve
from plyground.agents.search.team import make_searcher
from plyground.agents.search.transpositions import (
    EXACT,
    MISSING,
    TranspositionTable,
    make_table,
    table_bits,
)
from plyground.agents.spaces.slots import GridSpace
from plyground.agents.spaces.space import BoardSpace, Space
from plyground.envs.arrays import Array, Words
from plyground.envs.board_game import GridGame
from plyground.envs.board_rules import PASS, Position
from plyground.envs.compiled.kernel import kernel
from plyground.envs.game import Game
from plyground.support.errors import PlygroundError

_TOO_LONG = (
    f"perfect follows a game for at most {MOST_PLIES:,} plies, or {MAX_DEPTH} on a board or "
    "without zero_sum, and this one goes on"
)
_HINT_WEIGHT, _REPLY_WEIGHT = 4, 64
# Threads share out the moves this near the root.
_PLIES_TO_CLAIM = 12


class GeneralSolver(Solver):
    """Alpha-beta to the end of the game. It gives up on a line of more than `most_plies`.

    Attributes:
        moves: (ply, slot) the moves being tried.
        history: (side, action) how often each move was the best.
        best_action: The last search's choice.
    """

    space: Space
    budget: Budget
    table: TranspositionTable
    moves: Words
    history: Words
    most_plies: int
    best_action: int = PASS

    @kernel(inline=True)
    def applies(self, position: Position) -> bool:
        return True

    @kernel(inline=True)
    def priority(self, position: Position, ply: int, action: int) -> int:
        return int(self.history[self.space.searcher(ply), action])

    @kernel
    def solve(self, position: Position, allowed: int, result: SearchResult) -> None:
        space = self.space
        self.table.forget()
        self.history[:] = 0
        value, action = self._value(position, allowed, 0, 0.0, math.inf)
        if self.budget.exhausted:
            return
        result.choose(action, value)
        position = space.play(position, action)
        # The line is a courtesy, so only a solve without a budget spends time on it.
        while not self.budget.can_run_out() and not space.is_over(position):
            ply = result.length
            value = space.lower(ply, value)
            value, action = self._value(position, space.legal(position), ply, value, value)
            if self.budget.exhausted or ply == len(result.line):
                break
            result.extend(action)
            position = space.play(position, action)
        result.depth = result.length

    @kernel
    def _value(
        self, position: Position, legal: int, ply: int, guess: float, upper: float
    ) -> tuple[float, int]:
        """The exact value, and a move that has it. Scores are whole, so they are closed in on."""
        lower, action = -math.inf, PASS
        while lower < upper and not self.budget.exhausted:
            beta = max(guess, lower + 1) if self.space.has_scores else math.inf
            alpha = beta - 1 if self.space.has_scores else -math.inf
            guess = _search(self, position, legal, ply, alpha, beta, MISSING)
            if guess < beta:
                upper = guess
            if guess > alpha:
                lower, action = guess, self.best_action
        return lower, action


class _GridSolver(GeneralSolver):
    """It applies where at most `max_empties` squares are empty."""

    space: GridSpace
    board: Array
    planes: int
    max_empties: int

    @kernel(inline=True)
    def _observe(self, position: Position) -> None:
        self.space.simulator.observe(position, self.board)

    @kernel
    def applies(self, position: Position) -> bool:
        self._observe(position)
        board, planes = self.board, self.planes
        empties = len(board) // planes
        for plane in range(planes):
            # A plane that is all 1 says something of the whole game, such as who moves.
            is_flag = True
            for index in range(plane, len(board), planes):
                is_flag &= board[index] != 0
            for index in range(plane, len(board) if is_flag else 0, planes):
                board[index] = 0
        for first in range(0, len(board), planes):
            empties -= max(board[first : first + planes]) != 0
        return empties <= self.max_empties


class _BoardSolver(_GridSolver):
    space: BoardSpace  # type: ignore[assignment]

    @kernel(inline=True)
    def _observe(self, position: Position) -> None:
        self.space.rules.encode(position, self.board)

    @kernel(inline=True)
    def priority(self, position: Position, ply: int, action: int) -> int:
        """A move that leaves few replies is quick to refute or to prove."""
        space = self.space
        replies = space.legal(space.play(position, action))
        hint = space.order_hint(position, action) if action != PASS else 0
        return _HINT_WEIGHT * hint - _REPLY_WEIGHT * (space.count(replies) if replies else 0)


@kernel
def _search(
    solver: GeneralSolver,
    position: Position,
    legal: int,
    ply: int,
    alpha: float,
    beta: float,
    first: int,
) -> float:
    """The value of the best of the `legal` moves if it is inside the window, and else a bound."""
    space, table, moves = solver.space, solver.table, solver.moves[ply]
    if ply >= solver.most_plies:
        solver.budget.give_up()
        return 0.0
    count = space.count(legal)
    for index in range(count):
        action, legal = space.first(position, legal), space.rest(legal)
        priority = FIRST_PRIORITY if action == first else solver.priority(position, ply, action)
        moves[index] = ranked(action, priority)
    best, best_action = -math.inf, PASS
    for taken in range(count):
        if best >= beta or space.is_enough(best) or not solver.budget.spend():
            break
        last = sorted_until(space, taken, count)
        action = table.claims.take(space, position, moves, taken, last, _PLIES_TO_CLAIM - ply)
        child, floor = space.play(position, action), max(alpha, best)
        if space.is_over(child):
            value = space.lift(ply + 1, space.score(child))
        else:
            low, high = space.window(ply + 1, floor, beta)
            key = space.key(child)
            place = table.find(key)
            entry = table.entries[max(place, 0)]
            if place != MISSING and (entry["bound"] == EXACT or table.settles(place, low, high)):
                value = np.float64(entry["value"])
            else:
                reply = MISSING if place == MISSING else int(np.int64(entry["action"]))
                value = _search(solver, child, space.legal(child), ply + 1, low, high, reply)
                if solver.budget.exhausted:
                    return 0.0
                table.store(key, max(MAX_DEPTH - ply, 0), value, low, high, solver.best_action)
            value = space.lift_bound(ply + 1, value, floor, beta)
        if value > best:
            best, best_action = value, action
    if not space.is_board and best > alpha:
        solver.history[space.searcher(ply), best_action] += 1
    solver.best_action = best_action
    return best


def make_general_solver(game: Game, space: Space, budget: Budget, exact: int) -> Solver:
    plies = plies_to_solve(game, exact)
    fields: dict[str, Any] = {
        "space": space,
        "budget": budget,
        "table": make_table(table_bits(budget), space.is_board),
        "moves": np.zeros((plies + 1, space.width), np.int64),
        "history": np.zeros((2, space.width), np.int64),
        "most_plies": plies,
    }
    if not isinstance(game, GridGame):
        return GeneralSolver(**fields)
    return (_BoardSolver if space.is_board else _GridSolver)(
        **fields,
        board=np.zeros(math.prod(game.observation_shape), game.observation_dtype),
        planes=math.prod(game.observation_shape[2:]),
        max_empties=exact,
    )


class SolverOnly(Search):
    solver_share: ClassVar[float] = 1.0

    @kernel
    def search(self, position: Position, allowed: int) -> None:
        """Where nothing stopped the solver, it gave up."""
        if not self.budget.can_run_out() and not self.budget.halted:
            raise PlygroundError(_TOO_LONG)


class _NoGuess(Evaluator):
    @kernel
    def evaluate(self, position: Position, player: int) -> float:
        if player >= 0:
            raise PlygroundError(_TOO_LONG)
        return 0.0


def make_perfect(game: Game, *, threads: int = 1) -> Searcher:
    """Solves every position exactly, however long that takes. Ctrl-C stops it."""
    search: Search
    if game.zero_sum:
        search = SolverOnly(**search_fields(game, Budget(), most_exact(game)))
    else:
        search = make_minimax_search(search_fields(game, Budget()), _NoGuess(), deepens=False)
    return make_searcher(game, search, threads)
