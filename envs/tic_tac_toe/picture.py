"""Tic-tac-toe's picture. The winning squares are tinted."""

from plyground.envs.drawing.boards import (
    SEAT_COLOURS,
    SLATE,
    centres,
    framed,
    inner_grid,
    squares,
    winning_lines,
)
from plyground.envs.drawing.shapes import Circle, Line, Picture, Rectangle, Seat, Shape
from plyground.envs.notation import file_names, format_turn
from plyground.envs.state import State

_TINTS = ("#dceaf7", "#fbe7d6")
_SEATS = (Seat("X", SEAT_COLOURS[0]), Seat("O", SEAT_COLOURS[1]))
_ARM, _PEN = 0.24, 0.085


def draw(state: State, connect: int) -> Picture:
    board = state.observation(0)
    rows, columns, _ = board.shape
    shapes: list[Shape] = []
    for seat, tint in enumerate(_TINTS):
        for line in winning_lines(board[..., seat], connect):
            shapes += [Rectangle(x - 0.5, y - 0.5, 1, 1, tint) for x, y in line]
    shapes += inner_grid(rows, columns, SLATE, 0.03)
    for x, y in centres(board[..., 0]):
        strokes = ([(x - _ARM, y - rise), (x + _ARM, y + rise)] for rise in (_ARM, -_ARM))
        shapes += [Line(stroke, SEAT_COLOURS[0], _PEN) for stroke in strokes]
    shapes += [Circle(*at, 0.27, None, SEAT_COLOURS[1], _PEN) for at in centres(board[..., 1])]
    picture = framed(rows, columns, shapes, format_turn(state), file_names(columns), ranks=True)
    return picture._replace(spots=squares(rows, columns), seats=_SEATS)
