"""Connect Four's traits and notation."""

import re
from collections.abc import Iterable

import numpy as np

from plyground.envs.arrays import Words
from plyground.envs.board_game import BoardGame, check_line
from plyground.envs.board_rules import EXTRA_WORDS
from plyground.envs.connect_four.picture import draw
from plyground.envs.connect_four.rules import COLUMNS, ROWS, ConnectFourRules, Stones
from plyground.envs.connect_four.sized_rules import make_sized_rules
from plyground.envs.diagram import check_turn, read_board
from plyground.envs.drawing.shapes import Picture
from plyground.envs.notation import format_turn, stone_marks
from plyground.envs.state import State
from plyground.support.errors import PlygroundError, check_integer, warn

# Test sets, such as Pascal Pons', follow the moves with their score.
_SCORED = re.compile(
    r"\s*([0-9]{2,}|[0-9](?:,[0-9])+(?=[\s;])|[0-9](?: [0-9])+(?=[\t,;]))"
    r"[\s,;]+([-+]?[0-9]{1,2})[\s,;]*"
)


class ConnectFour(BoardGame):
    """An action is a column, from 0 on the left. Notation counts them from 1.

    Args:
        rows: The height of the board.
        columns: Its width. (rows + 1) x columns may be at most 64.
        connect: The stones in a line that win, from 2 to the longer side.
    """

    name = "connect_four"
    opening_plies = 2

    state_size = len(Stones._fields) + EXTRA_WORDS

    def __init__(self, *, rows: int = ROWS, columns: int = COLUMNS, connect: int = 4) -> None:
        self.rows = rows = check_integer("rows", rows, 1, 63)
        self.columns = columns = check_integer("columns", columns, 1, 32)
        if (rows + 1) * columns > 64:
            raise PlygroundError(
                f"a board of {rows} x {columns} is too large: (rows + 1) * columns is at most 64"
            )
        self.connect = check_line(connect, rows, columns)
        is_usual = (rows, columns, connect) == (ROWS, COLUMNS, 4)
        self.rules = ConnectFourRules() if is_usual else make_sized_rules(rows, columns, connect)
        self.action_count, self.observation_shape = columns, (rows, columns, 2)
        self.most_steps = rows * columns

    @property
    def symmetries(self) -> Words:
        """Gravity leaves only the mirror. The top row's entries also say where actions go."""
        grid = np.arange(self.rows * self.columns).reshape(self.rows, self.columns)
        return np.array([grid.ravel(), grid[:, ::-1].ravel()])

    def format_action(self, action: int) -> str:
        return str(action + 1)

    def format_moves(self, actions: Iterable[int]) -> str:
        return ("" if self.columns < 10 else " ").join(map(self.format_action, actions))

    def split_moves(self, text: str) -> list[str]:
        """Single digits need no spaces between them."""
        if self.columns >= 10:
            return super().split_moves(text)
        found = _SCORED.fullmatch(text)
        if found and 2 * abs(int(found[2])) <= self.rows * self.columns + 1:
            text, last = found.groups()
            if re.fullmatch(f"[1-{self.columns}]+", last):
                raise PlygroundError(
                    f"the {last} after {text} may be a score or more moves: "
                    f"write {text} if it is a score, or else {text}{last}"
                )
            warn(f"{last} is no move, and is taken for the score of {text!r}")
        return re.findall(r"[^\s,;]", text)

    def parse_position(self, text: str) -> State:
        """The columns played, or a board: printed, a row of the UCI set, or a ConnectX list."""
        board = read_board(self, text, uci_by_columns=True)
        if board is None:
            return super().parse_position(text)
        is_filled = board.marks != "-"
        for _, column in np.argwhere(is_filled[:-1] & ~is_filled[1:])[:1]:
            raise PlygroundError(
                f"a stone floats in column {column + 1}: give the rows from the top, "
                "or x, o and b by columns from the bottom"
            )
        return check_turn(board).state(self)

    def format_state(self, state: State) -> str:
        rows = [map(self.format_action, range(self.columns)), *stone_marks(state)]
        lines = (" ".join(cell.rjust(len(str(self.columns))) for cell in row) for row in rows)
        return "\n".join([*lines, format_turn(state)])

    def picture(self, state: State) -> Picture:
        return draw(state, self.connect)
