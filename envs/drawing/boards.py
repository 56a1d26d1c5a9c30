"""What the games' pictures share: colours, the margins of a board, and its caption."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import product

import numpy as np

from plyground.envs.arrays import Array
from plyground.envs.drawing.shapes import PAPER, Label, Line, Picture, Point, Rectangle, Shape, Spot

# Blue and orange stay distinct to colour-blind readers.
SEAT_COLOURS = ("#1f6fb5", "#e0701f")
MUTED, RULE, SLATE = "#6b7480", "#d5dae0", "#4a535e"


def centres(plane: Array) -> list[Point]:
    """The middle of each cell that is not zero."""
    return [(column + 0.5, row + 0.5) for row, column in np.argwhere(plane).tolist()]


def squares(rows: int, columns: int) -> list[Spot]:
    return [Spot(column + 0.5, row + 0.5) for row in range(rows) for column in range(columns)]


def winning_lines(stones: Array, length: int) -> Iterator[list[Point]]:
    """The centres of each straight run of `length` stones."""
    taken = dict.fromkeys(centres(stones))
    for (x, y), (across, down) in product(taken, [(1, 0), (0, 1), (1, 1), (1, -1)]):
        line = [(x + step * across, y + step * down) for step in range(length)]
        if all(point in taken for point in line):
            yield line


def inner_grid(rows: int, columns: int, colour: str, thickness: float) -> list[Shape]:
    across = [Line([(0, row), (columns, row)], colour, thickness) for row in range(1, rows)]
    down = [Line([(column, 0), (column, rows)], colour, thickness) for column in range(1, columns)]
    return [*across, *down]


def framed(
    width: float,
    height: float,
    shapes: Iterable[Shape],
    caption: str,
    files: Sequence[str] = (),
    ranks: bool = False,
) -> Picture:
    """Shapes in a box from (0, 0), with a caption below. Text has one size, whatever the box."""
    em = max(width, height) / 24
    side = (1.9 if ranks else 0.9) * em
    top = (1.9 if files else 0.9) * em
    # A narrow board leaves room for its caption.
    full_width = max(width + 2 * side, 12 * em)
    size = min(0.85 * em, 0.6)
    labels = [Label(at + 0.5, -0.9 * em, file, size, MUTED) for at, file in enumerate(files)]
    if ranks:
        labels += [
            Label(-0.95 * em, at + 0.5, str(at + 1), size, MUTED) for at in range(int(height))
        ]
    labels.append(Label(width / 2, height + 1.3 * em, caption, em))
    frame = Rectangle((width - full_width) / 2, -top, full_width, top + height + 2.6 * em, PAPER)
    return Picture(frame, [*shapes, *labels])
