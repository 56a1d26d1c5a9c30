"""`mtdf`: closing in on the value with narrow windows, each search reusing the last one's table."""

import numpy as np

from plyground.agents.evaluators.registry import make_evaluator
from plyground.agents.search.depth_first import INFINITY, depth_first_budget
from plyground.agents.search.negamax import NegamaxSearch, negamax, negamax_fields
from plyground.agents.search.ordering import move_to_front, shuffle_moves
from plyground.agents.search.searcher import Searcher, search_fields
from plyground.agents.search.transpositions import MISSING
from plyground.envs.board_game import BoardGame
from plyground.envs.board_rules import Position
from plyground.envs.compiled.kernel import kernel


class Mtdf(NegamaxSearch):
    @kernel
    def search(self, position: Position, allowed: int) -> None:
        self.begin_search()
        count = shuffle_moves(self.moves[0], allowed, self.stream)
        guess = 0.0
        for depth in range(1, self.budget.max_depth + 1):
            self.begin_iteration()
            guess = self._converge(position, count, depth, guess)
            if self.budget.exhausted:
                return
            self.result.depth = depth
            if self.is_decided(guess):
                return

    @kernel(inline=True)
    def _converge(self, position: Position, count: int, depth: int, guess: float) -> float:
        """Minimax's value. A window is one grain wide, and a value inside it is exact."""
        grain = self.evaluator.grain
        lower, upper = -INFINITY, INFINITY
        while lower < upper:
            alpha, beta = (guess, guess + grain) if guess == lower else (guess - grain, guess)
            guess = self._test(position, count, depth, alpha, beta)
            if self.budget.exhausted:
                break
            if guess < beta:
                upper = guess
            # Only a lower bound says which move is good.
            if guess > alpha:
                lower = guess
                self._report_from_table(position, depth, guess)
        return lower

    @kernel(inline=True)
    def _test(self, position: Position, count: int, depth: int, alpha: float, beta: float) -> float:
        """`negamax` at the root, which moves the best move to the front of the list."""
        moves = self.moves[0]
        best = -INFINITY
        for index in range(count):
            if best >= beta or not self.budget.spend():
                break
            child = self.rules.play(position, moves[index])
            floor = max(alpha, best)
            value = -negamax(self, child, depth - 1, 1, -beta, -floor)
            best = max(best, value)
            if value > floor:
                move_to_front(moves, index)
        return best

    @kernel
    def _report_from_table(self, position: Position, depth: int, value: float) -> None:
        """Narrow windows leave no line behind, but the table has each position's best move."""
        rules = self.rules
        action = self.moves[0, 0]
        self.result.choose(action, value)
        for ply in range(1, depth):
            position = rules.play(position, action)
            index = self.table.find(rules.key(position) ^ ply)
            if index == MISSING:
                return
            action = int(np.int64(self.table.entries[index]["action"]))
            self.result.extend(action)


def make_mtdf(
    game: BoardGame,
    *,
    depth: int | None = None,
    nodes: int | None = None,
    time: float | None = None,
    eval: str | None = None,
    exact: int = 0,
    **evaluator_options: object,
) -> Searcher:
    """MTD(f) with iterative deepening: each depth's first guess is the last one's value."""
    budget = depth_first_budget(depth, nodes, time)
    evaluator = make_evaluator(eval, game, evaluator_options)
    fields = negamax_fields(budget, evaluator, table=True, ordering=True)
    return Searcher(game, Mtdf(**search_fields(game, budget, exact), **fields))
