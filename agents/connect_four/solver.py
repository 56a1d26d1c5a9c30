"""The exact Connect Four solver: null-window searches that look at all seven moves at once."""

import numpy as np

from plyground.agents.connect_four.table import (
    FEWEST_BITS,
    MOST_BITS,
    NO_BOUND,
    Bounds,
    hash_key,
    make_bounds,
)
from plyground.agents.connect_four.threats import (
    LANES,
    by_column,
    find_landing,
    find_threats,
    follow_up,
    rank_cells,
    rank_threats,
    safe_replies,
)
from plyground.agents.search.budget import Budget
from plyground.agents.search.ordering import ranked
from plyground.agents.search.result import SearchResult
from plyground.agents.search.solver import Solver
from plyground.envs.arrays import Words
from plyground.envs.board_game import BoardGame
from plyground.envs.compiled import lanes
from plyground.envs.compiled.bits import count_bits, lowest_index, without_lowest
from plyground.envs.compiled.kernel import kernel
from plyground.envs.compiled.lanes import lane, nonzero_bits, repeat
from plyground.envs.connect_four.rules import (
    COLUMNS,
    FIRST_COLUMN,
    ROWS,
    STRIDE,
    ConnectFourRules,
    Stones,
    landing_cells,
)

CELLS = ROWS * COLUMNS
_LEFT_SIDE = (1 << STRIDE * (COLUMNS // 2)) - 1
# With more stones than this, a position's mirror image is seldom in the same tree.
_STONES_TO_MIRROR = 14
# With more, a tree is too small to share between threads.
_STONES_TO_CLAIM = 24

# The rows of `ConnectFourSolver.children`.
_CELL, _THREATS, _REPLIES, _PRIORITY, _HASH, _ORDER = range(6)


class ConnectFourSolver(Solver):
    """Scores are in Pons' scale.

    Attributes:
        children: (stones, field, column) what is known of each move that is being tried.
        action: The move that last beat its window.
    """

    rules: ConnectFourRules
    budget: Budget
    table: Bounds
    children: Words
    max_empties: int
    action: int = 0

    @kernel(inline=True)
    def applies(self, position: Stones) -> bool:
        return CELLS - count_bits(position.filled) <= self.max_empties

    @kernel
    def solve(self, position: Stones, allowed: int, result: SearchResult) -> None:
        empties = CELLS - count_bits(position.filled)
        self.table.begin(_table_bits(empties))
        score = self._score(position, allowed)
        if self.budget.exhausted:
            return
        result.choose(self.action, score)
        result.depth = empties
        # The proof is still in the table, so following the best line costs little.
        position = self.rules.play(position, self.action)
        while not self.rules.is_over(position):
            score = -score
            self._test_root(position, self.rules.legal(position), score - 1)
            if self.budget.exhausted:
                return
            result.extend(self.action)
            position = self.rules.play(position, self.action)

    @kernel(inline=True)
    def _score(self, position: Stones, allowed: int) -> int:
        """The exact score, with the best `allowed` move left in `action`."""
        reach = _win_score(count_bits(position.filled))
        low, high, action = -reach - 1, reach, 0
        while low < high and not self.budget.exhausted:
            # A window far from zero asks about the next few moves only, so it is cheap.
            middle = (low + high) >> 1
            alpha = max(middle, high >> 1) if middle > 0 else min(middle, -(-low >> 1))
            bound = self._test_root(position, allowed, alpha)
            if bound > alpha:
                low, action = bound, self.action
            else:
                high = bound
        self.action = action
        return low

    @kernel
    def _test_root(self, position: Stones, allowed: int, alpha: int) -> int:
        """`_test` for any unfinished position."""
        own, filled = position
        cells = 0
        for column in range(COLUMNS):
            cells |= (allowed >> column & 1) * FIRST_COLUMN << STRIDE * column
        cells &= landing_cells(filled)
        board = repeat(filled, by_column(0))
        wins = cells & lane(find_threats(repeat(own, board), board), 0)
        danger = find_threats(repeat(own ^ filled, board), board)
        safe = cells & lane(safe_replies(danger, find_landing(board)), 0)
        self.action = lowest_index(wins or safe or cells) // STRIDE
        if wins:
            return _win_score(count_bits(filled))
        if safe == 0:
            return -_win_score(count_bits(filled) + 1)
        return _test(self, own, filled, safe, lane(danger, 0), alpha)


@kernel(inline=True)
def _win_score(stones: int) -> int:
    """The score for a four made on a board that held this many stones; 0 if it was full."""
    return max(CELLS + 1 - stones, 0) >> 1


@kernel(inline=True)
def _table_bits(empties: int) -> int:
    return min(max(empties - 10, FEWEST_BITS), MOST_BITS)


@kernel(inline=True)
def _mirror(cells: int) -> int:
    image = 0
    for column in range(COLUMNS):
        image = image << STRIDE | cells >> STRIDE * column & (1 << STRIDE) - 1
    return image


@kernel(inline=True)
def _hash_children(
    solver: ConnectFourSolver, own: int, filled: int, safe: int, children: Words
) -> int:
    """Start fetching each child's entry. Returns a bit for each column that is worth trying."""
    # Adding one player's stones to all stones names each column within its seven bits.
    key = (own ^ filled) + filled
    mirrors = count_bits(filled) < _STONES_TO_MIRROR
    if mirrors and key == _mirror(key):
        safe &= ~_mirror(safe & _LEFT_SIDE)
    columns = left = nonzero_bits(by_column(safe))
    while left:
        column = lowest_index(left)
        left = without_lowest(left)
        child = key + children[_CELL, column]
        hashed = hash_key(min(child, _mirror(child)) if mirrors else child)
        children[_HASH, column] = hashed
        solver.table.prefetch(hashed)
    return int(columns)


@kernel
def _test(
    solver: ConnectFourSolver, own: int, filled: int, safe: int, danger: int, alpha: int
) -> int:
    """A lower bound above `alpha` on the score, or else an upper bound no higher than it.

    The mover has no four to make, and chooses among the `safe` cells, which leave the other
    player none. `danger` is the other player's threats.
    """
    budget, table = solver.budget, solver.table
    if not budget.spend():
        return 0
    stones = count_bits(filled)
    # The game cannot end for some plies, which bounds the score from both sides.
    if -_win_score(stones + 3) > alpha:
        return -_win_score(stones + 3)
    if _win_score(stones + 2) <= alpha:
        return _win_score(stones + 2)

    cell = by_column(safe)
    ours, after = repeat(own, cell) | cell, repeat(filled, cell) | cell
    threats, landing = find_threats(ours, after), find_landing(after)
    replies = safe_replies(threats, landing)
    decisive = nonzero_bits(lanes.where_zero(replies, cell))
    if decisive:
        solver.action = lowest_index(decisive)
        return _win_score(stones + 2)
    if _win_score(stones + 4) <= alpha:
        return _win_score(stones + 4)

    children = solver.children[stones]
    lanes.store(children, _CELL * LANES, cell)
    columns = _hash_children(solver, own, filled, safe, children)

    is_first = stones & 1 == 0
    rival_fours, certain = follow_up(ours, after, threats, landing, is_first)
    enough = lanes.positive_part(certain - repeat(alpha, cell))
    proven = columns & nonzero_bits(lanes.where_zero(rival_fours, enough))
    if proven:
        solver.action = lowest_index(proven)
        return int(lane(certain, solver.action))

    priority = rank_threats(threats, landing, replies, rival_fours, danger, is_first)
    priority += rank_cells(cell, own, own ^ filled)
    lanes.store(children, _THREATS * LANES, threats)
    lanes.store(children, _REPLIES * LANES, replies)
    lanes.store(children, _PRIORITY * LANES, priority)

    # Every child is looked up before any is searched: one of them may settle the matter.
    best, count = -NO_BOUND, 0
    order = children[_ORDER]
    while columns:
        column = lowest_index(columns)
        columns = without_lowest(columns)
        low, high = table.find(children[_HASH, column])
        if -high > alpha:
            solver.action = column
            return -high
        is_open = -low > alpha
        best = best if is_open else max(best, -low)
        order[count] = ranked(column, children[_PRIORITY, column])
        count += is_open

    for taken in range(count):
        height = _STONES_TO_CLAIM - stones
        column = table.claims.take(solver.rules, Stones(own, filled), order, taken, count, height)
        nodes = budget.nodes
        value = -_test(
            solver,
            own ^ filled,
            filled | children[_CELL, column],
            children[_REPLIES, column],
            children[_THREATS, column],
            -alpha - 1,
        )
        if budget.exhausted:
            return 0
        table.store(children[_HASH, column], -value, value <= alpha, budget.nodes - nodes)
        if value > alpha:
            solver.action = column
            return value
        best = max(best, value)
    return best


def make_solver(game: BoardGame, budget: Budget, empties: int) -> ConnectFourSolver:
    return ConnectFourSolver(
        rules=ConnectFourRules(),
        budget=budget,
        table=make_bounds(_table_bits(empties)),
        children=np.zeros((CELLS + 1, _ORDER + 1, LANES), np.int64),
        max_empties=empties,
    )
