"""The coin arena's picture. The tinted cells are where a collision costs nothing."""

import math
from typing import NamedTuple

import numpy as np

from plyground.envs.arrays import Array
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

NAMES = "ABCDEFGH"
_COLOURS = (*SEAT_COLOURS, "#23874f", "#8a4fbf", "#c2333f", "#12808f", "#80552b", "#c94f9b")
_TINTS = ("#c9dff3", "#fadfc9", "#c8e8d3", "#e3d3f2", "#f5d0d3", "#c5e6ea", "#e6d8c8", "#f5d5e8")
_FLOOR, _SAFE, _UNSEEN = "#f8f9fa", "#e6f2e8", "#b4bac2"
_GOLD, _GOLD_RIM = "#f9d55b", "#c99a14"


class Intent(NamedTuple):
    """What a player is about.

    Attributes:
        region: (height, width) of bool: the cells that it counts as its own.
        target: The row and column that it heads for, if any.
    """

    region: Array
    target: tuple[int, int] | None


class Scene(NamedTuple):
    """The arrays have shape (height, width). `places` has a row and a column for each seat."""

    walls: Array
    coins: Array
    places: list[tuple[int, int]]
    seen: Array

    def seen_by(self, seat: int, sight: int) -> "Scene":
        row, column = self.places[seat]
        rows, columns = np.indices(self.walls.shape)
        seen = np.maximum(abs(rows - row), abs(columns - column)) <= sight
        return Scene(self.walls * seen, self.coins * seen, self.places, seen)

    def groups(self) -> dict[tuple[int, int], list[int]]:
        """The seats on each cell that shows any."""
        return {
            place: [seat for seat, other in enumerate(self.places) if other == place]
            for place in self.places
            if self.seen[place]
        }


def draw(scene: Scene, caption: str, intent: Intent | None = None, player: int = 0) -> Picture:
    (rows, columns), coins = scene.walls.shape, scene.coins
    shapes = [
        Rectangle(0, 0, columns, rows, _SAFE),
        Rectangle(1, 1, columns - 1, rows - 1, _FLOOR),
        *(Rectangle(x - 0.5, y - 0.5, 1, 1, _UNSEEN) for x, y in centres(~scene.seen)),
        *(() if intent is None else _intent_shapes(intent, player)),
        *inner_grid(rows, columns, RULE, 0.025),
        *(Rectangle(x - 0.5, y - 0.5, 1, 1, SLATE) for x, y in centres(scene.walls)),
        Rectangle(0, 0, columns, rows, None, SLATE, 0.06),
    ]
    for at, value in zip(centres(coins), coins[coins > 0].astype(int).astype(str), strict=True):
        shapes.append(Circle(*at, 0.31, _GOLD, _GOLD_RIM, 0.04))
        shapes.append(Label(*at, str(value), min(0.44, 0.75 / len(value))))
    for (row, column), group in scene.groups().items():
        shapes += _players(column + 0.5, row + 0.5, group)
    # A spot must not give away a player who is out of sight.
    places = [place if scene.seen[place] else scene.places[player] for place in scene.places]
    spots = [Spot(column + 0.5, row + 0.5) for row, column in places]
    seats = list(map(Seat, NAMES[: len(places)], _COLOURS))
    return framed(columns, rows, shapes, caption)._replace(spots=spots, seats=seats)


def _players(x: float, y: float, seats: list[int]) -> list[Shape]:
    """Those who share a cell stand in a ring, from its top left corner."""
    count, shapes = len(seats), list[Shape]()
    radius = 0.41 if count == 1 else min(0.27, 0.46 / math.sqrt(count))
    ring = 0 if count == 1 else 0.54 - radius
    for index, seat in enumerate(seats):
        angle = math.tau * (5 / 8 + index / count)
        at = round(x + ring * math.cos(angle), 2), round(y + ring * math.sin(angle), 2)
        shapes.append(Circle(*at, radius, _COLOURS[seat], PAPER, 0.03))
        shapes.append(Label(*at, NAMES[seat], 1.25 * radius, PAPER))
    return shapes


def _intent_shapes(intent: Intent, player: int) -> list[Shape]:
    """The region in a tint of the player's colour, and the target in the colour itself."""
    tint, colour = _TINTS[player], _COLOURS[player]
    shapes: list[Shape] = [
        Rectangle(x - 0.42, y - 0.42, 0.84, 0.84, tint) for x, y in centres(intent.region)
    ]
    if intent.target is not None:
        row, column = intent.target
        shapes.append(Rectangle(column + 0.08, row + 0.08, 0.84, 0.84, None, colour, 0.11, 0.12))
    return shapes
