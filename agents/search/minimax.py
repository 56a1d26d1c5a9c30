"""`minimax`: every line to a fixed depth, with nothing left out."""

from plyground.agents.evaluators.registry import make_evaluator
from plyground.agents.search.depth_first import (
    INFINITY,
    DepthFirstSearch,
    depth_first_budget,
    depth_first_fields,
)
from plyground.agents.search.ordering import shuffle_moves
from plyground.agents.search.searcher import Searcher, search_fields
from plyground.envs.board_game import BoardGame
from plyground.envs.board_rules import Position
from plyground.envs.compiled.bits import count_bits, lowest_index, without_lowest
from plyground.envs.compiled.kernel import kernel
from plyground.envs.compiled.streams import random_word


class Minimax(DepthFirstSearch):
    first_depth: int

    @kernel
    def search(self, position: Position, allowed: int) -> None:
        self.evaluator.begin(random_word(self.stream))
        count = shuffle_moves(self.moves[0], allowed, self.stream)
        for depth in range(self.first_depth, self.budget.max_depth + 1):
            self.begin_iteration()
            best = -INFINITY
            for action in self.moves[0, :count]:
                value = -minimax(self, self.rules.play(position, action), depth - 1, 1)
                if self.budget.exhausted:
                    return
                if value > best:
                    best = value
                    self.extend_line(0, action)
                    # Half a pass is better than nothing, but worse than a whole earlier one.
                    # And a move that is proven to lose is no better than a random one.
                    if depth == self.first_depth and not 0 < self.rules.win_bonus <= -best:
                        self.report(best)
            self.report(best)
            self.result.depth = depth
            if self.is_decided(best):
                return


@kernel
def minimax(search: Minimax, position: Position, depth: int, ply: int) -> float:
    """The value for the mover. It means nothing once the budget is exhausted."""
    rules = search.rules
    search.line_ends[ply] = ply
    if not search.budget.spend():
        return 0.0
    if depth == 0 or rules.is_over(position):
        return search.leaf(position, ply)
    legal = rules.legal(position)
    best = -INFINITY
    for _ in range(max(count_bits(legal), 1)):
        action = lowest_index(legal)  # `PASS` if there is none
        legal = without_lowest(legal)
        value = -minimax(search, rules.play(position, action), depth - 1, ply + 1)
        if value > best:
            best = value
            search.extend_line(ply, action)
    return best


def make_minimax(
    game: BoardGame,
    *,
    depth: int | None = None,
    nodes: int | None = None,
    time: float | None = None,
    eval: str | None = None,
    exact: int = 0,
    **evaluator_options: object,
) -> Searcher:
    """Plain minimax: one pass at `depth`, or without one, deeper and deeper within the budget."""
    budget = depth_first_budget(depth, nodes, time)
    fields = search_fields(game, budget, exact)
    fields |= depth_first_fields(make_evaluator(eval, game, evaluator_options))
    deepens = depth is None and (nodes or time)
    return Searcher(game, Minimax(**fields, first_depth=1 if deepens else budget.max_depth))
