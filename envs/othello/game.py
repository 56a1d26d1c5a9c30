"""Othello's traits and notation."""

from collections.abc import Iterable
from numbers import Integral

from plyground.envs.board_game import BoardGame
from plyground.envs.board_rules import EXTRA_WORDS
from plyground.envs.diagram import read_board
from plyground.envs.drawing.shapes import Picture
from plyground.envs.notation import format_board, format_turn, square_name, stone_marks
from plyground.envs.othello.ggf import is_ggf, parse_ggf
from plyground.envs.othello.notation import PASS_WORDS, read_diagram, split_moves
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
        self.opening_plies, self.most_steps = size, 2 * size * size

    @property
    def pass_action(self) -> int:
        return self.action_count - 1

    def format_action(self, action: int) -> str:
        return "pass" if action == self.pass_action else square_name(action, self.size)

    def format_moves(self, actions: Iterable[int]) -> str:
        return "".join(self.format_action(each) for each in actions if each != self.pass_action)

    def parse_action(self, text: str) -> int:
        is_pass = check_text("a move", text).strip().lower() in PASS_WORDS
        return self.pass_action if is_pass else super().parse_action(text)

    def split_moves(self, text: str) -> list[str]:
        """Text without a single move stays whole, to be refused."""
        return split_moves(text) or super().split_moves(text)

    def parse_position(self, text: str) -> State:
        """Moves such as `f5d6c3`, a game in GGF or SGF, or every square and the side to move."""
        if is_ggf(check_text("a position", text)):
            return parse_ggf(self, text)[-1]
        if diagram := read_diagram(text, self.size):
            return self.state_from_observation(*diagram)
        if (board := read_board(self, text)) is None:
            return super().parse_position(text)
        state = board.state(self)
        if board.mover is None and not state.is_over:
            raise PlygroundError("a board of Othello must end with X to move, or O to move")
        return state

    def format_state(self, state: State) -> str:
        marks = stone_marks(state)
        counts = f"X {(marks == 'X').sum()}, O {(marks == 'O').sum()}"
        return f"{format_board(marks)}\n{counts}; {format_turn(state)}"

    def picture(self, state: State) -> Picture:
        return draw(state)
