"""`alphabeta`: iterative deepening at the root."""

import math

from plyground.agents.evaluators.evaluator import Evaluator
from plyground.agents.evaluators.registry import make_evaluator
from plyground.agents.search.budget import Budget
from plyground.agents.search.depth_first import depth_first_budget
from plyground.agents.search.minimax import make_minimax_search
from plyground.agents.search.negamax import NegamaxSearch, negamax, negamax_fields
from plyground.agents.search.ordering import move_to_front
from plyground.agents.search.searcher import Searcher, search_fields
from plyground.agents.search.team import make_searcher
from plyground.envs.board_rules import Position
from plyground.envs.compiled.kernel import kernel
from plyground.envs.game import Game
from plyground.support.errors import PlygroundError, check_number
from plyground.support.spec import load_object

# The margins of a selective search, in standard deviations.
DEFAULT_PROBCUT, MOST_PROBCUT = 1.25, 100


class AlphaBeta(NegamaxSearch):
    @kernel
    def deepen(self, position: Position, allowed: int) -> None:
        self.begin_search()
        count = self.space.shuffle(position, allowed, self.moves[0])
        for depth in range(1, self.budget.max_depth + 1):
            self.guessed = False
            self._search_root(position, count, depth)
            if self.budget.exhausted or self.finish_iteration(depth, self.result.value):
                return

    search = deepen

    @kernel(inline=True)
    def _search_root(self, position: Position, count: int, depth: int) -> None:
        moves = self.moves[0]
        best = -math.inf
        for index in range(count):
            if not self.budget.spend():
                return
            action = moves[index]
            child = self.space.play(position, action)
            ceiling = self.scout_ceiling(best, math.inf) if index and depth > 1 else math.inf
            value = negamax(self, child, depth - 1, 1, best, ceiling)
            if value >= ceiling:
                value = negamax(self, child, depth - 1, 1, best, math.inf)
            if self.budget.exhausted:
                return
            if value > best:
                best = value
                self.extend_line(0, action)
                # The last best move goes first, so even half an iteration can only improve on it.
                if self.uses_ordering:
                    self.report(best)
                # Without scores, only that order hastens a win and delays a loss.
                if self.uses_ordering or not self.space.has_scores:
                    move_to_front(moves, index)
                # No quicker win exists, or the last iteration would have found it.
                if best >= self.space.decisive():
                    break
        self.report(best)


def make_search(game: Game, budget: Budget, evaluator: Evaluator) -> AlphaBeta:
    return AlphaBeta(**negamax_fields(search_fields(game, budget), evaluator))


def make_alphabeta(
    game: Game,
    *,
    depth: int | None = None,
    nodes: int | None = None,
    time: float | None = None,
    eval: str | None = None,
    exact: int = 0,
    book: str | bool = False,
    table: bool = True,
    ordering: bool = True,
    probcut: float | None = None,
    threads: int = 1,
    **evaluator_options: object,
) -> Searcher:
    """Alpha-beta with iterative deepening, a transposition table and move ordering."""
    fields = search_fields(game, depth_first_budget(depth, nodes, time), exact)
    evaluator = make_evaluator(eval, game, evaluator_options, fields["space"])
    if threads != 1 and not table:
        raise PlygroundError("threads= needs the table, through which the threads share their work")
    can_select = bool(evaluator.selective_search) and table and ordering
    if probcut is None:
        probcut = DEFAULT_PROBCUT if can_select and depth is None and (nodes or time) else 0
    if check_number("probcut", probcut, 0, MOST_PROBCUT):
        if not can_select:
            raise PlygroundError(
                "probcut= needs an evaluator that it is fitted to, such as eval=nn, "
                "with the table and ordering on"
            )
        search = load_object(evaluator.selective_search)(fields, evaluator, probcut)
    elif game.zero_sum:
        search = AlphaBeta(**negamax_fields(fields, evaluator, table, ordering))
    else:
        # A line can be skipped only because what is good for one player is bad for the other.
        search = make_minimax_search(fields, evaluator, deepens=True)
    return make_searcher(game, search, threads).with_book(book)
