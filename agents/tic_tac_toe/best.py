"""`best` on a large board: alpha-beta with `eval=threats`, over the few moves that matter."""

import numpy as np

from plyground.agents.search.alphabeta import AlphaBeta
from plyground.agents.search.best import DEFAULT_SECONDS, seconds_a_move
from plyground.agents.search.budget import make_budget
from plyground.agents.search.negamax import negamax_fields
from plyground.agents.search.ordering import ranked, take_best
from plyground.agents.search.searcher import Searcher, search_fields
from plyground.agents.search.team import make_searcher
from plyground.agents.spaces.slots import GridSpace, slot_fields
from plyground.agents.tic_tac_toe.threats import FORKS, WINS, Lines, make_threats
from plyground.envs.arrays import Words
from plyground.envs.compiled.kernel import kernel
from plyground.envs.tic_tac_toe.game import SizedTicTacToe

_ROOT_WIDTH, _WIDTH = 20, 10
# With no more useful moves than this, all are tried, so that a small board is solved.
_FEW = 16
# What a line that lacks two marks adds to each of its cells, and its fall with each further one.
_GAIN, _FALL = 4096, 5


class NarrowSpace(GridSpace):
    """Lists only the most promising moves.

    Attributes:
        gains: By the marks in an open line, what it adds to the promise of its cells.
        on_empty: Each cell's promise on the empty board.
        promise: (ply, cell)
        is_cut: Whether a move that might matter has been left out, so that nothing is proven.
    """

    lines: Lines
    gains: Words
    on_empty: Words
    promise: Words
    ranks: Words
    is_cut: bool = False

    @kernel(inline=True)
    def legal(self, position: int) -> int:
        if self.is_over(position):
            return 0
        return self.narrow(position, self.simulator.legal(position, self.actions[position]), _WIDTH)

    @kernel(inline=True)
    def order_hint(self, position: int, action: int) -> int:
        return int(self.promise[position, action])

    @kernel
    def narrow(self, position: int, legal: int, width: int) -> int:
        lines, actions, promise = self.lines, self.actions[position], self.promise[position]
        lines.show(self.simulator.states[position])
        seat, crossings = self.steps[position]["seat"], lines.crossings
        for action in actions[:legal]:
            if crossings[seat, WINS, action]:
                actions[0] = action
                return 1
        for action in actions[: legal * (lines.threats[1 - seat, WINS] > 0)]:
            if crossings[1 - seat, WINS, action]:
                actions[0] = action
                return 1
        self._weigh(promise, seat)
        # Against a fork, only a move in its lines helps, or a threat that must be answered first.
        must_answer, count = lines.threats[1 - seat, FORKS] > 0, 0
        for action in actions[:legal]:
            answers = crossings[0, FORKS, action] or crossings[1, FORKS, action]
            if promise[action] and (answers or not must_answer):
                self.ranks[count], count = ranked(action, promise[action]), count + 1
        kept = count if count <= _FEW else min(count, width)
        self.is_cut |= kept < count or must_answer
        for taken in range(kept):
            actions[taken] = take_best(self.ranks, taken, count)
        # Where no line is open, one move is as good as another.
        return max(kept, 1)

    @kernel(inline=True)
    def _weigh(self, promise: Words, seat: int) -> None:
        lines, gains = self.lines, self.gains
        for cell in range(len(promise)):
            promise[cell] = self.on_empty[cell]
        for line in range(len(lines.marks)):
            own, other = lines.marks[line, seat], lines.marks[line, 1 - seat]
            if own or other:
                gain = 0 if own and other else gains[own + other] + (own > 0) * gains[own] // 4
                for cell in lines.cells[line]:
                    promise[cell] += gain - gains[0]


class NarrowSearch(AlphaBeta):
    space: NarrowSpace

    @kernel
    def search(self, position: int, allowed: int) -> None:
        self.space.is_cut = False
        count = self.space.narrow(position, allowed, _ROOT_WIDTH)
        self.result.choose(self.space.first(position, 1), 0.0)
        self.deepen(position, count)
        # From the third ply on, the table may hold what another thread found by leaving moves out.
        is_borrowed = self.table.is_shared and self.result.depth > 2
        self.result.proven &= not (self.space.is_cut or is_borrowed)


def make_best(
    game: SizedTicTacToe,
    *,
    time: float = DEFAULT_SECONDS,
    clock: float | None = None,
    book: str | bool = False,
    threads: int = 1,
) -> Searcher:
    """Alpha-beta over the most promising moves, with the evaluator of lines and threats."""
    evaluator, fields = make_threats(game), slot_fields(game)
    lacking = game.connect - np.arange(game.connect + 1)
    gains = np.maximum(_GAIN / _FALL ** np.maximum(lacking - 2.0, 0), 1).astype(np.int64)
    space = NarrowSpace(
        **fields,
        lines=evaluator.lines,
        gains=gains,
        on_empty=gains[0] * (evaluator.lines.through >= 0).sum(axis=1),
        promise=np.zeros_like(fields["actions"]),
        ranks=np.zeros(game.action_count, np.int64),
    )
    shared = search_fields(
        game, make_budget(None, None, seconds_a_move(game, time, clock)), space=space
    )
    searcher = make_searcher(game, NarrowSearch(**negamax_fields(shared, evaluator)), threads)
    return searcher.with_book(book).with_clock(clock)
