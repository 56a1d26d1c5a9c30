"""Isolation's picture. Blocked squares are dark, and dots mark the legal jumps."""

import numpy as np

from plyground.envs.drawing.boards import SEAT_COLOURS, SLATE, centres, framed, squares
from plyground.envs.drawing.shapes import PAPER, Circle, Picture, Polygon, Rectangle, Seat, Shape
from plyground.envs.isolation.rules import BLOCKED_PLANE
from plyground.envs.notation import file_names, format_turn
from plyground.envs.state import State

_SEATS = (Seat("Blue", SEAT_COLOURS[0]), Seat("Orange", SEAT_COLOURS[1]))
_BLANKS = ("#eef1f4", "#e0e5ea")
# A knight that faces left, in hundredths of a square from its centre.
_KNIGHT = np.column_stack(
    [
        [-20, -20, -14, -11, 0, -2, -10, -15, -21, -25, -13, -6, -6, 1, 10, 17, 20, 19, 24, 24],
        [30, 23, 22, 12, -1, -5, -2, 4, 4, -3, -22, -26, -34, -27, -23, -13, 1, 22, 23, 30],
    ]
)


def draw(state: State) -> Picture:
    board = state.observation(0)
    rows, columns = board.shape[:2]
    shapes: list[Shape] = []
    for row, column in np.ndindex(rows, columns):
        colour = SLATE if board[row, column, BLOCKED_PLANE] else _BLANKS[(row + column) % 2]
        shapes.append(_tile(column + 0.5, row + 0.5, colour))
    for seat, colour in enumerate(SEAT_COLOURS):
        for x, y in centres(board[..., seat]):
            outline = [(x + across / 100, y + down / 100) for across, down in _KNIGHT.tolist()]
            eye = Circle(x - 0.08, y - 0.16, 0.022, colour)
            shapes += [_tile(x, y, colour), Polygon(outline, PAPER), eye]
    if board[..., state.player].any():
        jumps = centres(state.action_mask().reshape(rows, columns))
        shapes += [Circle(*at, 0.11, SEAT_COLOURS[state.player]) for at in jumps]
    caption = format_turn(state, [seat.name for seat in _SEATS])
    picture = framed(columns, rows, shapes, caption, file_names(columns), ranks=True)
    return picture._replace(spots=squares(rows, columns), seats=_SEATS)


def _tile(x: float, y: float, colour: str) -> Rectangle:
    return Rectangle(x - 0.475, y - 0.475, 0.95, 0.95, colour, corner_radius=0.08)
