"""Othello's traits and notation."""

import re
from collections.abc import Iterable
from numbers import Integral

import numpy as np

from plyground.envs.board_game import BoardGame
from plyground.envs.board_rules import EXTRA_WORDS
from plyground.envs.drawing.shapes import Picture
from plyground.envs.notation import format_board, format_turn, square_name, stone_marks
from plyground.envs.othello.picture import draw
from plyground.envs.othello.rules import Discs, OthelloRules
from plyground.envs.othello.sized_rules import make_sized_rules
from plyground.envs.state import State
from plyground.support.errors import PlygroundError, check_text


class Othello(BoardGame):
    """Seat 0 is black. Action `size * row + column` places a disc, and `size * size` passes.

    Args:
        size: The side of the board: 4, 6 or 8.
    """

    name = "othello"
    opening_plies = 8
    perft_counts_finished = True

    state_size = len(Discs._fields) + EXTRA_WORDS

    def __init__(self, *, size: int = 8) -> None:
        if not isinstance(size, Integral) or size not in (4, 6, 8):
            raise PlygroundError(f"size must be 4, 6 or 8, not {size!r}")
        size = int(size)
        self.size: int = size
        self.rules = OthelloRules() if size == 8 else make_sized_rules(size)
        self.action_count, self.observation_shape = size * size + 1, (size, size, 2)
        self.opening_plies = size

    @property
    def pass_action(self) -> int:
        return self.action_count - 1

    def format_action(self, action: int) -> str:
        return "pass" if action == self.pass_action else square_name(action, self.size)

    def format_moves(self, actions: Iterable[int]) -> str:
        return "".join(self.format_action(each) for each in actions if each != self.pass_action)

    def split_moves(self, text: str) -> list[str]:
        return re.findall(r"pass|[a-z]\d+|[^\s,;]+", text.lower())

    def parse_position(self, text: str) -> State:
        """Moves such as `f5d6c3`, or each square as `X`, `O` or `-`, and the side to move."""
        marks = "".join(check_text("a position", text).lower().split())
        diagram = re.fullmatch(rf"([-.xo*]{{{self.size**2}}})([xo*]);?", marks)
        if diagram is None:
            return super().parse_position(text)
        squares = np.array(list(diagram[1])).reshape(self.size, self.size)
        planes = [np.isin(squares, ["x", "*"]), squares == "o"]
        seat = int(diagram[2] == "o")
        return self.state_from_observation(np.dstack([planes[seat], planes[1 - seat]]), seat)

    def format_state(self, state: State) -> str:
        marks = stone_marks(state)
        counts = f"X {(marks == 'X').sum()}, O {(marks == 'O').sum()}"
        return f"{format_board(marks)}\n{counts}; {format_turn(state)}"

    def picture(self, state: State) -> Picture:
        return draw(state)
