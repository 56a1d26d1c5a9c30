"""`eval=threats`: lines and threats, for k marks in a row on a board of any size.

A *line* is any k cells in a row, and it is *open* while at most one player has marks in it.
"""

from typing import Any, ClassVar

import numpy as np

from plyground.agents.evaluators.evaluator import MOVER, Evaluator
from plyground.envs.arrays import Bytes, Floats, Words
from plyground.envs.board_game import BoardGame
from plyground.envs.compiled.kernel import kernel
from plyground.envs.compiled.objects import Compiled
from plyground.envs.stone_rules import CELLS
from plyground.envs.tic_tac_toe.game import SizedTicTacToe
from plyground.envs.tic_tac_toe.rules import SQUARES, Marks

# The rows of `Lines.crossings`: open lines that lack one mark, and those that lack two.
WINS, FORKS = 0, 1
_WINS_NEXT, _LOSES_NEXT, _FORKS_NEXT, _MOST_FOR_LINES = 4000.0, 3000.0, 2000.0, 900.0
# An open line that lacks two marks, and how many times less it is worth for each further one.
_WORTH, _FALL = 20.0, 4.0
_TEMPO = 1.3


class Lines(Compiled):
    """Counts for one board. A search's positions differ by few marks, so only those are counted.

    Attributes:
        cells: (line, k) the cells of each line.
        through: (cell, slot) the lines through each cell, and then -1.
        words: A byte for each cell: 0, or 1 plus its owner's seat.
        marks: (line, seat) how many each player has in it.
        tally: (seat, marks) how many lines are open with so many.
        crossings: (seat, `WINS` or `FORKS`, cell) how many such lines have this cell empty.
        threats: (seat, `WINS` or `FORKS`) the cells that win, and those that make two ways to.
    """

    cells: Words
    through: Words
    words: Words
    marks: Words
    tally: Words
    crossings: Words
    threats: Words

    @kernel
    def show(self, state: Words) -> None:
        for word in range(len(self.words)):
            if self.words[word] != state[CELLS + word]:
                for cell in range(8 * word, min(8 * word + 8, len(self.through))):
                    self.put(cell, state[CELLS:].view(np.int8)[cell])

    @kernel
    def put(self, cell: int, mark: int) -> None:
        board: Bytes = self.words.view(np.int8)
        old = board[cell]
        if old == mark:
            return
        self._count(cell, -1)
        board[cell] = mark
        for line in self.through[cell]:
            if line < 0:
                break
            self.marks[line, 0] += (mark == 1) - (old == 1)
            self.marks[line, 1] += (mark == 2) - (old == 2)
        self._count(cell, 1)

    @kernel(inline=True)
    def _count(self, cell: int, sign: int) -> None:
        for line in self.through[cell]:
            if line < 0:
                break
            first, second = self.marks[line, 0], self.marks[line, 1]
            if (first == 0) == (second == 0):
                continue
            seat, kind = int(first == 0), self.cells.shape[1] - first - second - 1
            self.tally[seat, first + second] += sign
            for other in self.cells[line, : self.cells.shape[1] * (0 <= kind <= FORKS)]:
                if self.words.view(np.int8)[other] == 0:
                    before = self.crossings[seat, kind, other]
                    self.crossings[seat, kind, other] += sign
                    self.threats[seat, kind] += (before + sign > kind) - (before > kind)


def make_lines(game: SizedTicTacToe) -> Lines:
    squares, length = game.rows * game.columns, game.connect
    cells = [
        [(row + down * step) * game.columns + column + across * step for step in range(length)]
        for row, column in np.ndindex(game.rows, game.columns)
        for down, across in ((0, 1), (1, 0), (1, 1), (1, -1))
        if row + down * (length - 1) < game.rows
        and 0 <= column + across * (length - 1) < game.columns
    ]
    through = np.full((squares, 4 * length), -1)
    for line, members in enumerate(cells):
        through[members, (through[members] >= 0).sum(axis=1)] = line
    return Lines(
        cells=np.array(cells, np.int64),
        through=through,
        words=np.zeros(-(-squares // 8), np.int64),
        marks=np.zeros((len(cells), 2), np.int64),
        tally=np.zeros((2, length + 1), np.int64),
        crossings=np.zeros((2, 2, squares), np.int64),
        threats=np.zeros((2, 2), np.int64),
    )


class Threats(Evaluator):
    """`worth[n]` is that of an open line with n marks."""

    scale: ClassVar[float] = 100.0

    lines: Lines
    worth: Floats

    @kernel(inline=True)
    def guess(self, space: Any, position: Any, player: int) -> float:
        self.lines.show(space.simulator.states[position])
        return self.judge(space.steps[position]["seat"], player)

    @kernel
    def judge(self, mover: int, player: int) -> float:
        threats, tally, lead = self.lines.threats, self.lines.tally, 0.0
        for marks in range(1, len(self.worth)):
            lead += self.worth[marks] * (_TEMPO * tally[mover, marks] - tally[1 - mover, marks])
        value = float(round(min(max(lead, -_MOST_FOR_LINES), _MOST_FOR_LINES)))
        if threats[mover, WINS]:
            value = _WINS_NEXT
        elif threats[1 - mover, WINS] > 1:
            value = -_LOSES_NEXT
        elif threats[mover, FORKS] and not threats[1 - mover, WINS]:
            value += _FORKS_NEXT
        return value if player == MOVER else -value


class _ThreatsOnThreeByThree(Threats):
    @kernel(inline=True)
    def guess(self, space: object, position: Marks, player: int) -> float:
        for cell in range(SQUARES):
            self.lines.put(cell, (position.own >> cell & 1) + 2 * (position.other >> cell & 1))
        return self.judge(0, player)


def make_threats(game: SizedTicTacToe) -> Threats:
    """Lines that are still open, cells that would complete one, and cells that make two such."""
    lacking = game.connect - np.arange(game.connect)
    # A line that lacks one mark is blocked at once, so it is worth no more than the next.
    worth = _WORTH / _FALL ** np.maximum(lacking - 2, 0)
    kind = _ThreatsOnThreeByThree if isinstance(game, BoardGame) else Threats
    return kind(lines=make_lines(game), worth=worth)
