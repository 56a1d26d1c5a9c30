"""Tic-tac-toe on a board of any size, also called the m,n,k-game."""

import numpy as np

from plyground.envs.arrays import Bytes
from plyground.envs.compiled.kernel import kernel
from plyground.envs.stone_rules import StoneRules


class SizedRules(StoneRules):
    connect: int

    @kernel
    def wins(self, cells: Bytes, cell: int) -> bool:
        if not self.may_win(cells, cell, cells[cell]):
            return False
        for down, across in ((0, 1), (1, 0), (1, 1), (1, -1)):
            line = 1 + self._run(cells, cell, down, across) + self._run(cells, cell, -down, -across)
            if line >= self.connect:
                return True
        return False

    @kernel(inline=True)
    def may_win(self, cells: Bytes, cell: int, stone: int) -> bool:
        """Half of a line lies on one side. A look at that half's ends has no branch to guess."""
        last, half, found = np.uint64(len(cells) - 1), self.connect >> 1, False
        for step in (1, self.columns - 1, self.columns, self.columns + 1):
            for way in (step, -step):
                near, far = np.uint64(cell + way), np.uint64(cell + half * way)
                found |= (cells[min(near, last)] == stone) & (cells[min(far, last)] == stone)
        return found

    @kernel(inline=True)
    def _run(self, cells: Bytes, cell: int, down: int, across: int) -> int:
        """How many stones of this one's colour follow it in one direction."""
        row, column, length = cell // self.columns + down, cell % self.columns + across, 0
        while 0 <= row < self.rows and 0 <= column < self.columns:
            if cells[row * self.columns + column] != cells[cell]:
                break
            row, column, length = row + down, column + across, length + 1
        return length
