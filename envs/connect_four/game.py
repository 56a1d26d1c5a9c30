"""Connect Four's traits and notation."""

import re
from collections.abc import Iterable

import numpy as np

from plyground.envs.arrays import Words
from plyground.envs.board_game import BoardGame
from plyground.envs.board_rules import EXTRA_WORDS
from plyground.envs.connect_four.picture import draw
from plyground.envs.connect_four.rules import COLUMNS, ROWS, ConnectFourRules, Stones
from plyground.envs.drawing.shapes import Picture
from plyground.envs.notation import format_turn, stone_marks
from plyground.envs.state import State


class ConnectFour(BoardGame):
    """An action is a column, from 0 on the left. Notation counts them from 1."""

    name = "connect_four"
    opening_plies = 2

    rules: ConnectFourRules = ConnectFourRules()
    state_size = len(Stones._fields) + EXTRA_WORDS
    action_count = COLUMNS
    observation_shape = (ROWS, COLUMNS, 2)

    @property
    def symmetries(self) -> Words:
        """Gravity leaves only the mirror. The top row's entries also say where actions go."""
        grid = np.arange(ROWS * COLUMNS).reshape(ROWS, COLUMNS)
        return np.array([grid.ravel(), grid[:, ::-1].ravel()])

    def format_action(self, action: int) -> str:
        return str(action + 1)

    def format_moves(self, actions: Iterable[int]) -> str:
        return "".join(map(self.format_action, actions))

    def split_moves(self, text: str) -> list[str]:
        return re.findall(r"[^\s,;]", text)

    def format_state(self, state: State) -> str:
        rows = [map(self.format_action, range(COLUMNS)), *stone_marks(state)]
        return "\n".join([*map(" ".join, rows), format_turn(state)])

    def picture(self, state: State) -> Picture:
        return draw(state)
