"""Hex as a compiled game: `plyground play python:class=examples.hex.Hex,size=7`.

X joins the top edge to the bottom, and O the left edge to the right. There is no swap rule.
"""

import numpy as np

from plyground.envs.board_game import GridGame
from plyground.envs.compiled.kernel import kernel
from plyground.envs.errors import check_integer
from plyground.envs.stone_rules import OWNER, StoneRules

NEIGHBOURS = ((-1, 0), (-1, 1), (0, -1), (0, 1), (1, -1), (1, 0))
X = 1
# Added to a stone once it is joined to its owner's first edge: the top, or the left. Until `join`
# has looked at its neighbours, it has `WAITING` instead.
JOINED, WAITING = 4, 8


@kernel(inline=True)
def progress(stone, row, column):
    """How far a stone is from its owner's first edge."""
    return row if stone & OWNER == X else column


@kernel
def join(cells, size, cell):
    """Mark a stone and all that it leads to. Returns whether they reach the far edge.

    It is a loop, because rules that are recursive cannot step on a GPU.
    """
    stone, waiting, reaches = cells[cell], 1, False
    cells[cell] = stone | WAITING
    while waiting:
        while cells[cell] != stone | WAITING:
            cell += 1
        cells[cell], waiting = stone | JOINED, waiting - 1
        row, column = divmod(cell, size)
        reaches |= progress(stone, row, column) == size - 1
        for down, across in NEIGHBOURS:
            near = size * (row + down) + column + across
            if 0 <= row + down < size and 0 <= column + across < size and cells[near] == stone:
                cells[near], waiting, cell = stone | WAITING, waiting + 1, min(cell, near)
    return reaches


class HexRules(StoneRules):
    @kernel
    def wins(self, cells, cell):
        size, stone = self.rows, cells[cell]
        row, column = divmod(cell, size)
        is_joined = progress(stone, row, column) == 0
        for down, across in NEIGHBOURS:
            if 0 <= row + down < size and 0 <= column + across < size:
                is_joined |= cells[cell + size * down + across] == stone | JOINED
        return is_joined and join(cells, size, cell)


class Hex(GridGame):
    name = "hex"
    opening_plies = 2

    def __init__(self, *, size: int = 11):
        self.size = check_integer("size", size, 2, 11)
        # The third plane tells the players apart, since each has edges of its own.
        self.rules = HexRules(rows=self.size, columns=self.size, planes=3)
        self.state_size = self.rules.state_size
        self.action_count = self.size**2
        self.observation_shape = (self.size, self.size, 3)

    @property
    def symmetries(self):
        """Only a half turn leaves each player's edges and each cell's neighbours as they were."""
        cells = np.arange(self.action_count)
        return np.array([cells, cells[::-1]])

    def format_action(self, action):
        return f"{'abcdefghijk'[action % self.size]}{action // self.size + 1}"

    def format_state(self, state):
        board = state.observation(0)
        marks = np.array(list("-XO"))[board[..., 0] + 2 * board[..., 1]]
        lines = [f"{' ' * row}{row + 1:>2} {' '.join(marks[row])}" for row in range(self.size)]
        last = f"{'OX'[state.player]} wins" if state.is_over else f"{'XO'[state.player]} to move"
        return "\n".join([f"  {' '.join('abcdefghijk'[: self.size])}", *lines, last])
