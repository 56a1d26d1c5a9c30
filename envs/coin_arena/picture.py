"""The coin arena's picture. The tinted cells are where a collision costs nothing."""

from typing import NamedTuple

from plyground.envs.arrays import Array
from plyground.envs.coin_arena.rules import COIN_PLANE, OTHER_PLANE, OWN_PLANE, WALL_PLANE
from plyground.envs.drawing.boards import RULE, SEAT_COLOURS, SLATE, centres, framed, inner_grid
from plyground.envs.drawing.shapes import (
    PAPER,
    Circle,
    Label,
    Picture,
    Rectangle,
    Seat,
    Shape,
    Spot,
)
from plyground.envs.state import State

_SEATS = (Seat("A", SEAT_COLOURS[0]), Seat("B", SEAT_COLOURS[1]))
_FLOOR, _SAFE = "#f8f9fa", "#e6f2e8"
_GOLD, _GOLD_RIM = "#f9d55b", "#c99a14"
_SEAT_TINTS = ("#c9dff3", "#fadfc9")


class Intent(NamedTuple):
    """What a player is about.

    Attributes:
        region: (height, width) of bool: the cells that it counts as its own.
        target: The row and column that it heads for, if any.
    """

    region: Array
    target: tuple[int, int] | None


def draw(state: State, caption: str, intent: Intent | None = None, player: int = 0) -> Picture:
    board = state.observation(0)
    rows, columns = board.shape[:2]
    shapes = [
        Rectangle(0, 0, columns, rows, _SAFE),
        Rectangle(1, 1, columns - 1, rows - 1, _FLOOR),
        *(() if intent is None else _intent_shapes(intent, player)),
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


def _intent_shapes(intent: Intent, player: int) -> list[Shape]:
    """The region in a tint of the player's colour, and the target in the colour itself."""
    tint, colour = _SEAT_TINTS[player], SEAT_COLOURS[player]
    shapes: list[Shape] = [
        Rectangle(x - 0.42, y - 0.42, 0.84, 0.84, tint) for x, y in centres(intent.region)
    ]
    if intent.target is not None:
        row, column = intent.target
        shapes.append(Rectangle(column + 0.08, row + 0.08, 0.84, 0.84, None, colour, 0.11, 0.12))
    return shapes
