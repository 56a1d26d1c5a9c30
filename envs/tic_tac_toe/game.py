"""Tic-tac-toe's traits and notation."""

from typing import Any

from plyground.envs.board_game import BoardGame, GridGame, check_line
from plyground.envs.board_rules import EXTRA_WORDS
from plyground.envs.diagram import check_turn, read_board
from plyground.envs.drawing.shapes import Picture
from plyground.envs.notation import (
    format_board,
    format_turn,
    split_squares,
    square_name,
    stone_marks,
)
from plyground.envs.state import State
from plyground.envs.tic_tac_toe.picture import draw
from plyground.envs.tic_tac_toe.rules import Marks, TicTacToeRules
from plyground.envs.tic_tac_toe.sized_rules import SizedRules
from plyground.support.errors import check_integer

MAX_SIDE = 19


class SizedTicTacToe(GridGame):
    """Seat 0 is X. Action `columns * row + column` marks a square.

    Args:
        rows: From 1 to 19.
        columns: From 1 to 19.
        connect: The marks in a line that win, from 2 to the longer side. A longer line wins too.
    """

    name = "tic_tac_toe"

    def __init__(self, *, rows: int = 3, columns: int = 3, connect: int = 3) -> None:
        self.rows = check_integer("rows", rows, 1, MAX_SIDE)
        self.columns = check_integer("columns", columns, 1, MAX_SIDE)
        self.connect = check_line(connect, self.rows, self.columns)
        rules = SizedRules(rows=self.rows, columns=self.columns, connect=self.connect)
        self.rules, self.state_size = rules, rules.state_size
        self.action_count = self.most_steps = self.rows * self.columns
        self.observation_shape = (self.rows, self.columns, 2)

    def format_action(self, action: int) -> str:
        return square_name(action, self.columns)

    def split_moves(self, text: str) -> list[str]:
        return split_squares(text)

    def parse_position(self, text: str) -> State:
        """The squares played, or a board."""
        board = read_board(self, text)
        return check_turn(board).state(self) if board else super().parse_position(text)

    def format_state(self, state: State) -> str:
        return f"{format_board(stone_marks(state))}\n{format_turn(state)}"

    def picture(self, state: State) -> Picture:
        return draw(state, self.connect)


class TicTacToe(SizedTicTacToe, BoardGame):
    """The usual board has faster rules of its own. Any other size gives a `SizedTicTacToe`."""

    rules: TicTacToeRules

    def __new__(cls, *, rows: int = 3, columns: int = 3, connect: int = 3) -> Any:
        if (rows, columns, connect) != (3, 3, 3):
            return SizedTicTacToe(rows=rows, columns=columns, connect=connect)
        return super().__new__(cls)

    def __init__(self, *, rows: int = 3, columns: int = 3, connect: int = 3) -> None:
        super().__init__(rows=rows, columns=columns, connect=connect)
        self.rules, self.state_size = TicTacToeRules(), len(Marks._fields) + EXTRA_WORDS

    @property
    def fast_batch(self) -> str | None:  # type: ignore[override]
        """Its tables hold these very rules, so a subclass goes the general way."""
        is_plain = type(self) is TicTacToe
        return "plyground.envs.tic_tac_toe.lookup:TicTacToeBatch" if is_plain else None
