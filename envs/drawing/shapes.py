"""What a picture is made of. Each shape is one element of SVG.

x runs to the right and y down, in units of the game's choice: on a board, the cell in row r and
column c is the unit square whose top left corner is (c, r). Colours are `#rrggbb`, or None for
no paint. A stroke is centred on the shape's edge.
"""

from collections.abc import Sequence
from typing import Literal, NamedTuple

Point = tuple[float, float]

PAPER, INK = "#ffffff", "#22272e"
# How far a label's baseline lies below its `y`, in ems.
HALF_CAPITAL_HEIGHT = 0.35


class Rectangle(NamedTuple):
    x: float
    y: float
    width: float
    height: float
    fill: str | None
    stroke: str | None = None
    stroke_width: float = 0.0
    corner_radius: float = 0.0


class Circle(NamedTuple):
    x: float
    y: float
    radius: float
    fill: str | None
    stroke: str | None = None
    stroke_width: float = 0.0


class Polygon(NamedTuple):
    points: Sequence[Point]
    fill: str


class Line(NamedTuple):
    """A path through the points, with round ends and joins."""

    points: Sequence[Point]
    stroke: str
    stroke_width: float


class Label(NamedTuple):
    """One line of sans-serif text, `size` to the em, whose capitals are centred on `y`."""

    x: float
    y: float
    text: str
    size: float
    fill: str = INK
    anchor: Literal["start", "middle", "end"] = "middle"


Shape = Rectangle | Circle | Polygon | Line | Label


class Spot(NamedTuple):
    """A disc to point at. With a `reach`, pointing anywhere in that box will do."""

    x: float
    y: float
    radius: float = 0.5
    reach: Rectangle | None = None


class Seat(NamedTuple):
    name: str
    colour: str


class Picture(NamedTuple):
    """Shapes, painted in order. `frame` is the part that shows, and its fill is the background.

    Attributes:
        spots: By action, where it is played; for dice by die, and in the coin arena by seat.
        seats: How the picture tells the players apart.
    """

    frame: Rectangle
    shapes: Sequence[Shape]
    spots: Sequence[Spot] = ()
    seats: Sequence[Seat] = ()


def text_picture(text: str) -> Picture:
    """The first 20 lines of 60 characters, for a game that has no picture of its own."""
    columns, rows, advance = 60, 20, 0.6
    characters = [
        Label(advance * (column + 0.5), row + 0.5, character, 0.85)
        for row, line in enumerate(text.splitlines()[:rows])
        for column, character in enumerate(line[:columns])
        if not character.isspace()
    ]
    return Picture(Rectangle(-0.5, -0.5, advance * columns + 1, rows + 1, PAPER), characters)
