"""Tic-tac-toe on a board of any size, also called the m,n,k-game."""

from plyground.envs.arrays import Bytes
from plyground.envs.compiled.kernel import kernel
from plyground.envs.stone_rules import StoneRules


class SizedRules(StoneRules):
    connect: int

    @kernel
    def wins(self, cells: Bytes, cell: int) -> bool:
        for down, across in ((0, 1), (1, 0), (1, 1), (1, -1)):
            line = 1 + self._run(cells, cell, down, across) + self._run(cells, cell, -down, -across)
            if line >= self.connect:
                return True
        return False

    @kernel(inline=True)
    def _run(self, cells: Bytes, cell: int, down: int, across: int) -> int:
        """How many stones of this one's colour follow it in one direction."""
        row, column, length = cell // self.columns + down, cell % self.columns + across, 0
        while 0 <= row < self.rows and 0 <= column < self.columns:
            if cells[row * self.columns + column] != cells[cell]:
                break
            row, column, length = row + down, column + across, length + 1
        return length
