"""Othello's picture. Dots mark the legal moves."""

from plyground.envs.drawing.boards import centres, framed, inner_grid, squares
from plyground.envs.drawing.shapes import INK, Circle, Picture, Rectangle, Seat
from plyground.envs.notation import file_names, format_turn
from plyground.envs.state import State

_FELT, _GRID, _HINT = "#2f8f5f", "#1c5f3e", "#22734a"
_SEATS = (Seat("Black", INK), Seat("White", "#fafaf7"))


def draw(state: State) -> Picture:
    board = state.observation(0)
    size = len(board)
    legal = state.action_mask()[:-1].reshape(size, size)
    shapes = [
        Rectangle(0, 0, size, size, _FELT, _GRID, 0.06, 0.04),
        *inner_grid(size, size, _GRID, 0.025),
    ]
    shapes += [Circle(x, y, 0.06, _GRID) for x in (2, 6) for y in (2, 6) if size == 8]
    shapes += [Circle(*at, 0.11, _HINT) for at in centres(legal)]
    for seat, (_, colour) in enumerate(_SEATS):
        shapes += [Circle(*at, 0.41, colour, _GRID, 0.02) for at in centres(board[..., seat])]
    counts = f"Black {board[..., 0].sum()}, White {board[..., 1].sum()}"
    caption = f"{counts}; {format_turn(state, [seat.name for seat in _SEATS])}"
    picture = framed(size, size, shapes, caption, file_names(size), ranks=True)
    return picture._replace(spots=squares(size, size), seats=_SEATS)
