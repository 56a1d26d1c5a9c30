"""Tic-tac-toe's traits and notation."""

from plyground.envs.board_game import BoardGame
from plyground.envs.board_rules import EXTRA_WORDS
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
from plyground.envs.tic_tac_toe.rules import SQUARES, Marks, TicTacToeRules


class TicTacToe(BoardGame):
    """Seat 0 is X. Action `3 * row + column` marks a square."""

    name = "tic_tac_toe"

    rules: TicTacToeRules = TicTacToeRules()
    state_size = len(Marks._fields) + EXTRA_WORDS
    action_count = SQUARES
    observation_shape = (3, 3, 2)

    @property
    def fast_batch(self) -> str | None:  # type: ignore[override]
        """Its tables hold these very rules, so a subclass goes the general way."""
        is_plain = type(self) is TicTacToe
        return "plyground.envs.tic_tac_toe.lookup:TicTacToeBatch" if is_plain else None

    def format_action(self, action: int) -> str:
        return square_name(action, 3)

    def split_moves(self, text: str) -> list[str]:
        return split_squares(text)

    def format_state(self, state: State) -> str:
        return f"{format_board(stone_marks(state))}\n{format_turn(state)}"

    def picture(self, state: State) -> Picture:
        return draw(state)
