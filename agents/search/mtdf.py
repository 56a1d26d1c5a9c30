"""`mtdf`: closing in on the value with narrow windows, each search reusing the last one's table."""

import math

import numpy as np

from plyground.agents.evaluators.registry import make_evaluator
from plyground.agents.search.depth_first import depth_first_budget
from plyground.agents.search.negamax import NegamaxSearch, negamax, negamax_fields
from plyground.agents.search.ordering import move_to_front
from plyground.agents.search.searcher import Searcher, search_fields
from plyground.agents.search.transpositions import MISSING
from plyground.envs.board_rules import Position
from plyground.envs.compiled.kernel import kernel
from plyground.envs.game import Game

# A window any narrower than this share of its value would be lost to rounding.
_LEAST_SHARE = 1e-9


class Mtdf(NegamaxSearch):
    @kernel
    def search(self, position: Position, allowed: int) -> None:
        self.begin_search()
        count = self.space.shuffle(position, allowed, self.moves[0])
        guess = 0.0
        for depth in range(1, self.budget.max_depth + 1):
            self.guessed = False
            guess = self._converge(position, count, depth, guess)
            if self.budget.exhausted or self.finish_iteration(depth, guess):
                return

    @kernel(inline=True)
    def _converge(self, position: Position, count: int, depth: int, guess: float) -> float:
        """Minimax's value. A window is one grain wide, and a value inside it is exact."""
        lower, upper = -math.inf, math.inf
        while lower < upper:
            grain = max(self.evaluator.grain, _LEAST_SHARE * abs(guess))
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
        best = -math.inf
        for index in range(count):
            if best >= beta or not self.budget.spend():
                break
            child = self.space.play(position, moves[index])
            floor = max(alpha, best)
            value = negamax(self, child, depth - 1, 1, floor, beta)
            best = max(best, value)
            if value > floor:
                move_to_front(moves, index)
        return best

    @kernel
    def _report_from_table(self, position: Position, depth: int, value: float) -> None:
        """Narrow windows leave no line behind, but the table has each position's best move."""
        space = self.space
        action = self.moves[0, 0]
        self.result.choose(action, value)
        for ply in range(1, depth):
            position = space.play(position, action)
            index = self.table.find(space.key(position) ^ ply)
            if index == MISSING:
                return
            action = int(np.int64(self.table.entries[index]["action"]))
            self.result.extend(action)


def make_mtdf(
    game: Game,
    *,
    depth: int | None = None,
    nodes: int | None = None,
    time: float | None = None,
    eval: str | None = None,
    exact: int = 0,
    book: str | bool = False,
    **evaluator_options: object,
) -> Searcher:
    """MTD(f) with iterative deepening: each depth's first guess is the last one's value."""
    fields = search_fields(game, depth_first_budget(depth, nodes, time), exact)
    evaluator = make_evaluator(eval, game, evaluator_options, fields["space"])
    return Searcher(game, Mtdf(**negamax_fields(fields, evaluator))).with_book(book)
