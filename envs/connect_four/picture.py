"""Connect Four's picture. Rings mark the stones that won."""

from plyground.envs.connect_four.rules import COLUMNS, ROWS
from plyground.envs.drawing.boards import centres, framed, winning_lines
from plyground.envs.drawing.shapes import INK, PAPER, Circle, Picture, Rectangle, Shape
from plyground.envs.notation import format_turn
from plyground.envs.state import State

_FRAME, _RIM = "#2563b0", "#1b4c8a"
_STONES = ("#dc3f36", "#f7c933")


def draw(state: State) -> Picture:
    board = state.observation(0)
    shapes: list[Shape] = [Rectangle(0, 0, COLUMNS, ROWS, _FRAME, _FRAME, 0.14, 0.16)]
    planes = [board[..., 0], board[..., 1], board.sum(axis=2) == 0]
    for plane, colour in zip(planes, [*_STONES, PAPER], strict=True):
        shapes += [Circle(*at, 0.4, colour, _RIM, 0.04) for at in centres(plane)]
    for seat, colour in enumerate([PAPER, INK]):
        for line in winning_lines(board[..., seat], 4):
            shapes += [Circle(*at, 0.18, None, colour, 0.07) for at in line]
    files = [str(column + 1) for column in range(COLUMNS)]
    return framed(COLUMNS, ROWS, shapes, format_turn(state, ["Red", "Yellow"]), files)
