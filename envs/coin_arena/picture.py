"""The coin arena's picture. The tinted cells are where a collision costs nothing."""

from plyground.envs.coin_arena.rules import COIN_PLANE, OTHER_PLANE, OWN_PLANE, WALL_PLANE
from plyground.envs.drawing.boards import RULE, SEAT_COLOURS, SLATE, centres, framed, inner_grid
from plyground.envs.drawing.shapes import PAPER, Circle, Label, Picture, Rectangle, Seat, Spot
from plyground.envs.state import State

_SEATS = (Seat("A", SEAT_COLOURS[0]), Seat("B", SEAT_COLOURS[1]))
_FLOOR, _SAFE = "#f8f9fa", "#e6f2e8"
_GOLD, _GOLD_RIM = "#f9d55b", "#c99a14"


def draw(state: State, caption: str) -> Picture:
    board = state.observation(0)
    rows, columns = board.shape[:2]
    shapes = [
        Rectangle(0, 0, columns, rows, _SAFE),
        Rectangle(1, 1, columns - 1, rows - 1, _FLOOR),
        *inner_grid(rows, columns, RULE, 0.025),
        *(Rectangle(x - 0.5, y - 0.5, 1, 1, SLATE) for x, y in centres(board[..., WALL_PLANE])),
        Rectangle(0, 0, columns, rows, None, SLATE, 0.06),
    ]
    coins = board[..., COIN_PLANE]
    for at, value in zip(centres(coins), coins[coins > 0].astype(int).astype(str), strict=True):
        shapes.append(Circle(*at, 0.31, _GOLD, _GOLD_RIM, 0.04))
        shapes.append(Label(*at, str(value), min(0.44, 0.75 / len(value))))
    places = [centres(board[..., plane])[0] for plane in (OWN_PLANE, OTHER_PLANE)]
    together = places[0] == places[1]
    for (x, y), (name, colour), side in zip(places, _SEATS, (-1, 1), strict=True):
        shift, radius = (0.19 * side, 0.27) if together else (0, 0.41)
        shapes.append(Circle(x + shift, y + shift, radius, colour, PAPER, 0.03))
        shapes.append(Label(x + shift, y + shift, name, 1.25 * radius, PAPER))
    spots = [Spot(*at) for at in places]
    return framed(columns, rows, shapes, caption)._replace(spots=spots, seats=_SEATS)
