"""`minimax`: every line to a fixed depth, with nothing left out.

Each player takes what pays them most, so it is right even where the game is not zero-sum.
"""

import math
from typing import Any

from plyground.agents.evaluators.evaluator import Evaluator
from plyground.agents.evaluators.registry import make_evaluator
from plyground.agents.search.depth_first import (
    DepthFirstSearch,
    depth_first_budget,
    depth_first_fields,
)
from plyground.agents.search.searcher import Searcher, search_fields
from plyground.envs.board_rules import Position
from plyground.envs.compiled.kernel import kernel
from plyground.envs.compiled.streams import random_word
from plyground.envs.game import Game


class Minimax(DepthFirstSearch):
    """`other` is what the last move that `minimax` valued is worth to the other player."""

    first_depth: int
    other: float = 0.0

    @kernel
    def search(self, position: Position, allowed: int) -> None:
        space = self.space
        self.evaluator.begin(random_word(space.stream))
        count = space.shuffle(position, allowed, self.moves[0])
        for depth in range(self.first_depth, self.budget.max_depth + 1):
            self.guessed, best, other = False, -math.inf, 0.0
            for action in self.moves[0, :count]:
                value = minimax(self, space.play(position, action), depth - 1, 1)
                if self.budget.exhausted:
                    return
                if self.is_better(0, value, best, other):
                    best, other = value, self.other
                    self.extend_line(0, action)
                    # Half a pass is better than nothing, but worse than a whole earlier one.
                    # And a move that is proven to lose is no better than a random one.
                    if depth == self.first_depth and -best < space.decisive():
                        self.report(best)
            self.report(best)
            if self.finish_iteration(depth, best):
                return

    @kernel(inline=True)
    def last_move(self, position: Position, ply: int) -> float:
        """The value of the move into a leaf."""
        self.line_ends[ply] = ply
        if not self.budget.spend():
            return 0.0
        value, other = self.leaf(position, ply), 0.0
        if not self.space.is_zero_sum and not self.space.is_over(position):
            other = self.evaluator.waiters_value(value)
        return self.lift(ply, value, other)

    @kernel(inline=True)
    def lift(self, ply: int, value: float, other: float) -> float:
        if self.space.is_zero_sum:
            return self.space.lift(ply, value)
        value, self.other = self.space.lift_both(ply, value, other)
        return value

    @kernel(inline=True)
    def is_better(self, ply: int, value: float, best: float, other: float) -> bool:
        """Of equal moves, the better pays the other less, or else gains sooner or loses later."""
        if not self.space.is_zero_sum and value == best and self.other != other:
            return self.other < other
        if not self.space.has_scores and value == best:
            return bool(value * (self.line_ends[ply] - self.line_ends[ply + 1]) > 0)
        return value > best


@kernel
def minimax(search: Minimax, position: Position, depth: int, ply: int) -> float:
    """The value of the move into `position`. It means nothing once the budget is exhausted."""
    space = search.space
    legal = space.legal(position) if depth else 0
    if legal == 0 and (depth == 0 or not space.can_pass(position)):
        return search.last_move(position, ply)
    search.line_ends[ply] = ply
    if not search.budget.spend():
        return 0.0
    best, other = -math.inf, 0.0
    for _ in range(space.count(legal)):
        action, legal = space.first(position, legal), space.rest(legal)
        child = space.play(position, action)
        if depth == 1:
            value = search.last_move(child, ply + 1)
        else:
            value = minimax(search, child, depth - 1, ply + 1)
        if search.is_better(ply, value, best, other):
            best, other = value, search.other
            search.extend_line(ply, action)
    return search.lift(ply, best, other)


def make_minimax_search(fields: dict[str, Any], evaluator: Evaluator, deepens: bool) -> Minimax:
    first_depth = 1 if deepens else fields["budget"].max_depth
    fields = fields | depth_first_fields(fields["space"], evaluator)
    return Minimax(**fields, first_depth=first_depth)


def make_minimax(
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
    """Plain minimax: one pass at `depth`, or without one, deeper and deeper within the budget."""
    fields = search_fields(game, depth_first_budget(depth, nodes, time), exact)
    evaluator = make_evaluator(eval, game, evaluator_options, fields["space"])
    deepens = depth is None and bool(nodes or time)
    return Searcher(game, make_minimax_search(fields, evaluator, deepens)).with_book(book)
