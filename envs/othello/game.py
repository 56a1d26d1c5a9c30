"""Othello's traits and notation."""

import re
from collections.abc import Iterable

import numpy as np

from plyground.envs.board_game import BoardGame
from plyground.envs.board_rules import EXTRA_WORDS, PASS
from plyground.envs.drawing.shapes import Picture
from plyground.envs.notation import format_board, format_turn, square_name, stone_marks
from plyground.envs.othello.picture import draw
from plyground.envs.othello.rules import Discs, OthelloRules
from plyground.envs.state import State
from plyground.support.errors import check_text

_DIAGRAM = re.compile(r"([-.xo*]{64})([xo*]);?")


class Othello(BoardGame):
    """Seat 0 is black. Action `8 * row + column` places a disc, and 64 passes."""

    name = "othello"
    opening_plies = 8
    perft_counts_finished = True

    rules: OthelloRules = OthelloRules()
    state_size = len(Discs._fields) + EXTRA_WORDS
    action_count = PASS + 1
    observation_shape = (8, 8, 2)

    def format_action(self, action: int) -> str:
        return "pass" if action == PASS else square_name(action, 8)

    def format_moves(self, actions: Iterable[int]) -> str:
        return "".join(self.format_action(action) for action in actions if action != PASS)

    def split_moves(self, text: str) -> list[str]:
        return re.findall(r"pass|[a-z]\d+|[^\s,;]+", text.lower())

    def parse_position(self, text: str) -> State:
        """A transcript such as `f5d6c3`, or 64 squares of `X`, `O` and `-` and the side to move."""
        diagram = _DIAGRAM.fullmatch("".join(check_text("a position", text).lower().split()))
        if diagram is None:
            return super().parse_position(text)
        squares = np.array(list(diagram[1])).reshape(8, 8)
        planes = [np.isin(squares, ["x", "*"]), squares == "o"]
        seat = int(diagram[2] == "o")
        return self.state_from_observation(np.dstack([planes[seat], planes[1 - seat]]), seat)

    def format_state(self, state: State) -> str:
        marks = stone_marks(state)
        counts = f"X {(marks == 'X').sum()}, O {(marks == 'O').sum()}"
        return f"{format_board(marks)}\n{counts}; {format_turn(state)}"

    def picture(self, state: State) -> Picture:
        return draw(state)
