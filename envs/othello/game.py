"""Othello's traits and notation."""

import re
from collections.abc import Iterable

import numpy as np

from plyground.envs.board_game import BoardGame
from plyground.envs.board_rules import EXTRA_WORDS, PASS
from plyground.envs.othello.rules import Discs, OthelloRules
from plyground.envs.state import State

_FILES = "abcdefgh"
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
        return "pass" if action == PASS else f"{_FILES[action % 8]}{action // 8 + 1}"

    def format_moves(self, actions: Iterable[int]) -> str:
        return "".join(self.format_action(action) for action in actions if action != PASS)

    def split_moves(self, text: str) -> list[str]:
        return re.findall(r"pass|[a-z]\d+|[^\s,;]+", text.lower())

    def parse_position(self, text: str) -> State:
        """A transcript such as `f5d6c3`, or 64 squares of `X`, `O` and `-` and the side to move."""
        diagram = _DIAGRAM.fullmatch("".join(text.lower().split()))
        if diagram is None:
            return super().parse_position(text)
        squares = np.array(list(diagram[1])).reshape(8, 8)
        planes = [np.isin(squares, ["x", "*"]), squares == "o"]
        seat = int(diagram[2] == "o")
        return self.state_from_observation(np.dstack([planes[seat], planes[1 - seat]]), seat)

    def format_state(self, state: State) -> str:
        board = state.observation(0)
        marks = np.array(list("-XO"))[board[..., 0] + 2 * board[..., 1]]
        rows = [f"{rank} {' '.join(row)}" for rank, row in enumerate(marks, start=1)]
        turn = "game over" if state.is_over else f"{'XO'[state.player]} to move"
        counts = f"X {board[..., 0].sum()}, O {board[..., 1].sum()}"
        return "\n".join([f"  {' '.join(_FILES)}", *rows, f"{counts}; {turn}"])
