"""Features for Connect Four: the 69 windows of four cells in a line. Mirror images look alike.

A window is open to a side if it holds none of the other's stones. A threat is the empty cell of
an open window with three stones. A cell's depth is the number of empty cells below it.
"""

import numpy as np

from plyground.agents.sb3.features import BoardEncoder, put, put_choice
from plyground.envs.arrays import Array, Words
from plyground.envs.compiled.bits import count_bits, lowest_index, without_lowest
from plyground.envs.compiled.kernel import kernel
from plyground.envs.connect_four.game import ConnectFour
from plyground.envs.connect_four.rules import BOARD, COLUMNS, FIRST_COLUMN, ROWS, STRIDE

_STEPS = (1, STRIDE - 1, STRIDE, STRIDE + 1)
_SHAPES = [sum(1 << step * cell for cell in range(4)) for step in _STEPS]
_PLACED = [shape << start for shape in _SHAPES for start in range(STRIDE * COLUMNS)]
_WINDOWS = np.array([window for window in _PLACED if window & BOARD == window], np.int64)

_SIDES, _HALF = 2, COLUMNS // 2 + 1
# A move's features. For the lowest empty cells of its column, the open windows through each:
_NEAR, _KINDS = 3, 5  # empty; one or two stones of either side
# For the lowest two, the threats that a stone there would make, by their depth or level:
_MAKERS, _PLACES = 2, 5  # depth 0, depth 1, deeper on an even or an odd level, the same column
_MAKES = _NEAR * _KINDS
_THREATS = _MAKES + _MAKERS * _SIDES * _PLACES
_PLACE = _THREATS + _SIDES * ROWS
_MOVE_SIZE = _PLACE + ROWS + _HALF

# The context: stones and threats on the board folded in half, and then totals.
_FOLDED = _HALF * ROWS
_FOLDED_THREATS, _TOTALS = _SIDES * _FOLDED, 2 * _SIDES * _FOLDED
_CLOCK = _TOTALS + _SIDES * _PLACES
_CONTEXT_SIZE = _CLOCK + 3
_A_WINDOW = 0.5


class ConnectFourEncoder(BoardEncoder):
    heights: Words
    rows: Words  # by column: its row among the moves

    @kernel
    def describe(self, observation: Array, actions: Words, context: Array, moves: Array) -> None:
        own, filled = self.rules.decode(observation)
        other = own ^ filled
        for index, column in enumerate(actions):
            height = count_bits((filled >> STRIDE * column) & FIRST_COLUMN)
            self.heights[column], self.rows[column] = height, index
            at = put_choice(moves[index], _PLACE, height, ROWS)
            put_choice(moves[index], at, _from_edge(column), _HALF)

        own_threats = other_threats = 0
        for window in _WINDOWS:
            if window & own and window & other:
                continue
            side, gaps = int(window & other != 0), window & ~filled
            if count_bits(gaps) > 1:
                self.add_window(side, gaps, moves)
            elif side:
                other_threats |= gaps
            else:
                own_threats |= gaps
        self.add_side(0, own, own_threats, context, moves)
        self.add_side(1, other, other_threats, context, moves)
        at = put_choice(context, _CLOCK, count_bits(filled) & 1, 2)
        put(context, at, count_bits(filled) / (ROWS * COLUMNS))

    @kernel(inline=True)
    def add_window(self, side: int, gaps: int, moves: Array) -> None:
        stones, left = 4 - count_bits(gaps), gaps
        while left:
            cell = lowest_index(left)
            left = without_lowest(left)
            row, depth = self.rows[cell // STRIDE], self.depth(cell)
            if depth < _NEAR:
                moves[row, _KINDS * depth + stones + 2 * side] += _A_WINDOW
            if stones == 2 and depth < _MAKERS:
                partner = lowest_index(gaps ^ (1 << cell))
                is_stacked = partner // STRIDE == cell // STRIDE
                place = _PLACES - 1 if is_stacked else self.place(partner)
                moves[row, _MAKES + _PLACES * (_SIDES * depth + side) + place] += 1

    @kernel(inline=True)
    def add_side(self, side: int, stones: int, threats: int, context: Array, moves: Array) -> None:
        while stones:
            context[side * _FOLDED + _folded(lowest_index(stones))] += _A_WINDOW
            stones = without_lowest(stones)
        while threats:
            cell = lowest_index(threats)
            threats = without_lowest(threats)
            moves[self.rows[cell // STRIDE], _THREATS + side * ROWS + self.depth(cell)] = 2
            context[_FOLDED_THREATS + side * _FOLDED + _folded(cell)] += 1
            context[_TOTALS + side * _PLACES + self.place(cell)] += 1
            # Two threats, one on the other, cannot both be stopped.
            context[_TOTALS + (side + 1) * _PLACES - 1] += (threats >> cell + 1) & 1

    @kernel(inline=True)
    def depth(self, cell: int) -> int:
        return int(cell % STRIDE - self.heights[cell // STRIDE])

    @kernel(inline=True)
    def place(self, cell: int) -> int:
        depth = self.depth(cell)
        return depth if depth < 2 else 2 + cell % STRIDE % 2


@kernel(inline=True)
def _from_edge(column: int) -> int:
    return min(column, COLUMNS - 1 - column)


@kernel(inline=True)
def _folded(cell: int) -> int:
    return ROWS * _from_edge(cell // STRIDE) + cell % STRIDE


def make_encoder(game: ConnectFour) -> ConnectFourEncoder:
    return ConnectFourEncoder(
        action_count=COLUMNS,
        context_size=_CONTEXT_SIZE,
        move_size=_MOVE_SIZE,
        rules=game.rules,
        heights=np.zeros(COLUMNS, np.int64),
        rows=np.zeros(COLUMNS, np.int64),
    )
