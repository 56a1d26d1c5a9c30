"""`alphabeta`: iterative deepening at the root."""

from plyground.agents.evaluators.evaluator import Evaluator
from plyground.agents.evaluators.registry import make_evaluator
from plyground.agents.search.budget import Budget
from plyground.agents.search.depth_first import INFINITY, depth_first_budget
from plyground.agents.search.negamax import NULL_WINDOW, NegamaxSearch, negamax, negamax_fields
from plyground.agents.search.ordering import move_to_front, shuffle_moves
from plyground.agents.search.searcher import Searcher, search_fields
from plyground.agents.search.team import make_searcher
from plyground.envs.board_game import BoardGame
from plyground.envs.board_rules import Position
from plyground.envs.compiled.kernel import kernel
from plyground.support.errors import PlygroundError, check_number
from plyground.support.spec import load_object

# The margins of a selective search, in standard deviations.
DEFAULT_PROBCUT, MOST_PROBCUT = 1.25, 100


class AlphaBeta(NegamaxSearch):
    @kernel
    def search(self, position: Position, allowed: int) -> None:
        self.begin_search()
        count = shuffle_moves(self.moves[0], allowed, self.stream)
        for depth in range(1, self.budget.max_depth + 1):
            self.begin_iteration()
            self._search_root(position, count, depth)
            if self.budget.exhausted:
                return
            self.result.depth = depth
            if self.is_decided(self.result.value):
                return

    @kernel(inline=True)
    def _search_root(self, position: Position, count: int, depth: int) -> None:
        moves = self.moves[0]
        best = -INFINITY
        for index in range(count):
            if not self.budget.spend():
                return
            action = moves[index]
            child = self.rules.play(position, action)
            ceiling = (
                best + NULL_WINDOW if index > 0 and depth > 1 and self.uses_ordering else INFINITY
            )
            value = -negamax(self, child, depth - 1, 1, -ceiling, -best)
            if value >= ceiling:
                value = -negamax(self, child, depth - 1, 1, -INFINITY, -best)
            if self.budget.exhausted:
                return
            if value > best:
                best = value
                self.extend_line(0, action)
                # The last best move goes first, so even half an iteration can only improve on it.
                if self.uses_ordering:
                    self.report(best)
                    move_to_front(moves, index)
                # No quicker win exists, or the last iteration would have found it.
                if 0 < self.rules.win_bonus <= best:
                    break
        self.report(best)


def make_search(
    game: BoardGame,
    budget: Budget,
    evaluator: Evaluator,
    exact: int = 0,
    table: bool = True,
    ordering: bool = True,
) -> AlphaBeta:
    fields = search_fields(game, budget, exact) | negamax_fields(budget, evaluator, table, ordering)
    return AlphaBeta(**fields)


def make_alphabeta(
    game: BoardGame,
    *,
    depth: int | None = None,
    nodes: int | None = None,
    time: float | None = None,
    eval: str | None = None,
    exact: int = 0,
    table: bool = True,
    ordering: bool = True,
    probcut: float | None = None,
    threads: int = 1,
    **evaluator_options: object,
) -> Searcher:
    """Alpha-beta with iterative deepening, a transposition table and move ordering."""
    budget = depth_first_budget(depth, nodes, time)
    evaluator = make_evaluator(eval, game, evaluator_options)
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
        make_selective = load_object(evaluator.selective_search)
        return make_searcher(game, make_selective(game, budget, evaluator, probcut, exact), threads)
    search = make_search(game, budget, evaluator, exact, table, ordering)
    return make_searcher(game, search, threads)
