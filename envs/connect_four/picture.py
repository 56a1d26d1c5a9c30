"""Connect Four's picture. Rings mark the stones that won."""

from plyground.envs.drawing.boards import centres, framed, winning_lines
from plyground.envs.drawing.shapes import INK, PAPER, Circle, Picture, Rectangle, Seat, Shape, Spot
from plyground.envs.notation import format_turn
from plyground.envs.state import State

_FRAME, _RIM = "#2563b0", "#1b4c8a"
_SEATS = (Seat("Red", "#dc3f36"), Seat("Yellow", "#f7c933"))


def draw(state: State, connect: int) -> Picture:
    board = state.observation(0)
    rows, columns, _ = board.shape
    shapes: list[Shape] = [Rectangle(0, 0, columns, rows, _FRAME, _FRAME, 0.14, 0.16)]
    planes = [board[..., 0], board[..., 1], board.sum(axis=2) == 0]
    for plane, colour in zip(planes, [*(seat.colour for seat in _SEATS), PAPER], strict=True):
        shapes += [Circle(*at, 0.4, colour, _RIM, 0.04) for at in centres(plane)]
    for seat, colour in enumerate([PAPER, INK]):
        for line in winning_lines(board[..., seat], connect):
            shapes += [Circle(*at, 0.18, None, colour, 0.07) for at in line]
    files = [str(column + 1) for column in range(columns)]
    landings = [
        Spot(column + 0.5, max(empty, 1) - 0.5, reach=Rectangle(column, 0, 1, rows, None))
        for column, empty in enumerate(planes[-1].sum(axis=0).tolist())
    ]
    caption = format_turn(state, [seat.name for seat in _SEATS])
    return framed(columns, rows, shapes, caption, files)._replace(spots=landings, seats=_SEATS)
