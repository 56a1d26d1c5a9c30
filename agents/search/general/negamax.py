"""`minimax`, `alphabeta`, `tactical` and `perfect` for any game: one negamax, with switches."""

from functools import partial
from typing import Any

import numpy as np

from plyground.agents.search.budget import MAX_DEPTH, Budget, make_budget
from plyground.agents.search.depth_first import depth_first_budget
from plyground.agents.search.general.searcher import (
    GeneralSearch,
    GeneralSearcher,
    Guess,
    build_search,
    make_guess,
)
from plyground.agents.search.simulator import OVER, payoffs_of
from plyground.agents.search.transpositions import (
    MISSING,
    TranspositionTable,
    make_table,
    table_bits,
)
from plyground.envs.arrays import Words
from plyground.envs.board_rules import BoardRules
from plyground.envs.compiled.kernel import kernel
from plyground.envs.game import Game
from plyground.support.errors import PlygroundError

_INFINITY = np.inf
_MOST_PLIES = 1000
# Choosing each later move by its history too would cost more than it saves.
_ORDERED = 8
_TOO_LONG = f"perfect follows a game for at most {_MOST_PLIES:,} plies, and this one goes on"


class Negamax(GeneralSearch):
    """A value is the lead still to come, for the player to move. Slot `ply` holds that ply.

    Attributes:
        solves: Whether to search to the end of the game, whatever the depth.
        win_bonus: Added to a win, so that no guess outweighs it.
        moves: (ply, slot) the moves being tried.
        lines: (ply, ply) each ply's best line, which ends before `line_ends[ply]`.
        history: (seat, action) how often each move has cut a search off.
        guessed: Whether the current iteration stopped short of the end anywhere.
    """

    table: TranspositionTable
    prunes: bool
    uses_table: bool
    uses_ordering: bool
    solves: bool
    first_depth: int
    win_bonus: float
    moves: Words
    lines: Words
    line_ends: Words
    history: Words
    guessed: bool = False

    @kernel
    def search(self, allowed: Words) -> None:
        self.table.forget()
        self.history[:] = 0
        for depth in range(self.first_depth, self.budget.max_depth + 1):
            self.guessed, best = False, -_INFINITY
            for index in range(len(allowed)):
                value = _try_move(self, 0, allowed[index], depth, best, _INFINITY)
                if self.budget.exhausted:
                    return
                if value > best:
                    best = value
                    self.extend_line(0, allowed[index])
                    # The last best move goes first, so half an iteration can only improve on it.
                    allowed[0], allowed[index] = allowed[index], allowed[0]
                    self.result.choose(allowed[0], best)
                    for ply in range(1, self.line_ends[0]):
                        self.result.extend(self.lines[0, ply])
            self.result.depth = self.result.length if self.solves else depth
            if not self.guessed or 0 < self.win_bonus <= abs(best):
                return

    @kernel(inline=True)
    def extend_line(self, ply: int, action: int) -> None:
        self.lines[ply, ply] = action
        self.line_ends[ply] = self.line_ends[ply + 1]
        for later in range(ply + 1, self.line_ends[ply]):
            self.lines[ply, later] = self.lines[ply + 1, later]

    @kernel(inline=True)
    def take_next(self, moves: Words, taken: int, seat: int) -> int:
        """Swap the untried move with the best history to `taken`, and return it."""
        best = taken
        for index in range(taken + 1, len(moves) if self.uses_ordering else 0):
            if self.history[seat, moves[index]] > self.history[seat, moves[best]]:
                best = index
        moves[taken], moves[best] = moves[best], moves[taken]
        return int(moves[taken])


@kernel
def _try_move(
    search: Negamax, ply: int, action: int, depth: int, alpha: float, beta: float
) -> float:
    """The action's value for the mover at `ply` if it is inside the window, and else a bound.

    The result means nothing once the budget is exhausted.
    """
    simulator, table, below = search.simulator, search.table, ply + 1
    search.line_ends[below] = below
    if not search.budget.spend():
        return 0.0
    mover = simulator.mover(ply)
    side = 1 - 2 * mover
    paid = side * simulator.play(ply, below, action, search.stream)
    seat = simulator.mover(below)
    if seat == OVER:
        margin = side * simulator.margin(below)
        return float((margin if margin else paid) + search.win_bonus * np.sign(paid))
    if depth == 1:
        search.guessed = True
        return paid + side * search.guess(below)
    if below >= _MOST_PLIES:
        raise PlygroundError(_TOO_LONG)

    # From here on, values are for `seat`, who may be the same player again.
    sign = 1 if seat == mover else -1
    low, high = (alpha - paid, beta - paid) if seat == mover else (paid - beta, paid - alpha)
    if not search.prunes:
        low, high = -_INFINITY, _INFINITY
    depth -= not search.solves
    # With the ply in the key, an entry of the same depth is from this very iteration.
    key = simulator.key(below) ^ (0 if search.solves else below) if search.uses_table else 0
    index = table.find(key) if search.uses_table else MISSING
    is_known = index != MISSING and table.entries[index]["depth"] == depth
    if is_known and table.settles(index, low, high):
        return paid + sign * np.float64(table.entries[index]["value"])

    moves = search.moves[below, : simulator.legal(below, search.moves[below])]
    best = -_INFINITY
    for taken in range(len(moves)):
        reply = search.take_next(moves, taken, seat) if taken < _ORDERED else int(moves[taken])
        value = _try_move(search, below, reply, depth, max(low, best), high)
        if search.budget.exhausted:
            return 0.0
        if value > best:
            best = value
            if value > low:
                search.history[seat, reply] += 1 if search.solves else depth * depth
                search.extend_line(below, reply)
            if value >= high:
                break
    if search.uses_table:
        table.store(key, depth, best, low, high, 0)
    return paid + sign * best


def _make_negamax(
    game: Game,
    budget: Budget,
    guess: Guess,
    *,
    prunes: bool = True,
    table: bool = True,
    ordering: bool = True,
    solves: bool = False,
    first_depth: int = 1,
) -> GeneralSearch:
    plies = (_MOST_PLIES if solves else budget.max_depth) + 2
    return build_search(
        Negamax,
        game,
        budget,
        guess,
        plies,
        table=make_table(table_bits(budget) if table else 1),
        prunes=prunes,
        uses_table=table,
        uses_ordering=ordering,
        solves=solves,
        first_depth=first_depth,
        win_bonus=BoardRules.win_bonus if payoffs_of(game).at_end and not solves else 0.0,
        moves=np.zeros((plies, game.action_count), np.int64),
        lines=np.zeros((plies, plies), np.int64),
        line_ends=np.zeros(plies, np.int64),
        history=np.zeros((2, game.action_count), np.int64),
    )


def _agent(game: Game, budget: Budget, guess: Guess, **switches: Any) -> GeneralSearcher:
    return GeneralSearcher(game, partial(_make_negamax, game, budget, guess, **switches))


def make_minimax(
    game: Game,
    *,
    depth: int | None = None,
    nodes: int | None = None,
    time: float | None = None,
    eval: str | None = None,
    **evaluator_options: object,
) -> GeneralSearcher:
    """Plain minimax: one pass at `depth`, or without one, deeper and deeper within the budget."""
    budget, guess = (
        depth_first_budget(depth, nodes, time),
        make_guess(eval, game, evaluator_options),
    )
    first = 1 if depth is None and (nodes or time) else budget.max_depth
    return _agent(game, budget, guess, prunes=False, table=False, ordering=False, first_depth=first)


def make_alphabeta(
    game: Game,
    *,
    depth: int | None = None,
    nodes: int | None = None,
    time: float | None = None,
    eval: str | None = None,
    table: bool = True,
    ordering: bool = True,
    **evaluator_options: object,
) -> GeneralSearcher:
    """Alpha-beta with iterative deepening, a transposition table and move ordering."""
    budget, guess = (
        depth_first_budget(depth, nodes, time),
        make_guess(eval, game, evaluator_options),
    )
    return _agent(game, budget, guess, table=table, ordering=ordering)


def make_tactical(game: Game) -> GeneralSearcher:
    """Wins if it can, else leaves the other no win in one move, else plays at random."""
    return _agent(game, make_budget(2, None, None), Guess(), table=False)


def make_perfect(game: Game) -> GeneralSearcher:
    """Solves every position exactly, however long that takes. Ctrl-C stops it."""
    return _agent(game, Budget(), Guess(), solves=True, first_depth=MAX_DEPTH)
