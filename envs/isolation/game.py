"""Isolation's options and notation."""

from plyground.envs.board_game import BoardGame
from plyground.envs.board_rules import EXTRA_WORDS
from plyground.envs.diagram import read_board
from plyground.envs.drawing.shapes import Picture
from plyground.envs.isolation.picture import draw
from plyground.envs.isolation.rules import (
    BLOCKED_PLANE,
    MAX_SQUARES,
    PLANES,
    IsolationRules,
    Knights,
    make_rules,
)
from plyground.envs.notation import (
    format_board,
    format_turn,
    split_squares,
    square_name,
    stone_marks,
)
from plyground.envs.state import State
from plyground.support.errors import PlygroundError, check_integer


class Isolation(BoardGame):
    """Action `width * row + column` moves the piece to a square.

    Args:
        width: Columns, from 2 to 32. The board has from 6 to 64 squares.
        height: Rows, from 2 to 32.
    """

    name = "isolation"
    opening_plies = 2

    rules: IsolationRules
    state_size = len(Knights._fields) + EXTRA_WORDS

    def __init__(self, *, width: int = 7, height: int = 7) -> None:
        self.width = check_integer("width", width, 2, MAX_SQUARES // 2)
        self.height = check_integer("height", height, 2, MAX_SQUARES // 2)
        self.action_count = self.most_steps = self.width * self.height
        # A knight needs 2 x 3 squares to move at all.
        if not 6 <= self.action_count <= MAX_SQUARES:
            raise PlygroundError(
                f"an Isolation board has from 6 to {MAX_SQUARES} squares, not {width} x {height}"
            )
        self.observation_shape = (self.height, self.width, PLANES)
        self.rules = make_rules(self.width, self.height)

    def format_action(self, action: int) -> str:
        return square_name(action, self.width)

    def split_moves(self, text: str) -> list[str]:
        return split_squares(text)

    def parse_position(self, text: str) -> State:
        """The squares played, or a board."""
        board = read_board(self, text)
        return board.state(self, board.marks != "-") if board else super().parse_position(text)

    def format_state(self, state: State) -> str:
        marks = stone_marks(state)
        marks[(marks == "-") & (state.observation()[..., BLOCKED_PLANE] == 1)] = "#"
        return f"{format_board(marks)}\n{format_turn(state)}"

    def picture(self, state: State) -> Picture:
        return draw(state)
