"""The dice game's picture. Dice that would turn over are orange, and each shows what it pays."""

from collections.abc import Sequence

from plyground.envs.drawing.boards import MUTED, SEAT_COLOURS, framed
from plyground.envs.drawing.shapes import INK, PAPER, Circle, Label, Picture, Rectangle, Shape, Spot

_TURNED = "#fdf1e6"
# The places of a face's pips on a 3 x 3 grid.
_PIPS: dict[float, str] = {1: "4", 2: "26", 3: "246", 4: "0268", 5: "02468", 6: "023568"}


def draw(shown: Sequence[float], values: Sequence[float], caption: str) -> Picture:
    width = max(len(shown), 3)
    has_pips = all(value in _PIPS for value in values)
    shapes: list[Shape] = []
    spots = [Spot(die + 0.5 + (width - len(shown)) / 2, 0.5, 0.46) for die in range(len(shown))]
    for (x, y, _, _), value in zip(spots, shown, strict=True):
        turns = shown.count(value) > 1
        fill, edge = (_TURNED, SEAT_COLOURS[1]) if turns else (PAPER, INK)
        shapes.append(Rectangle(x - 0.4, y - 0.4, 0.8, 0.8, fill, edge, 0.025, 0.13))
        if has_pips:
            places = (divmod(int(place), 3) for place in _PIPS[value])
            shapes += [
                Circle(x + 0.21 * (column - 1), y + 0.21 * (row - 1), 0.068, INK)
                for row, column in places
            ]
        else:
            shapes.append(Label(x, y, f"{value:g}", min(0.45, 1.1 / len(f"{value:g}"))))
        pays = f"pays {values[-1 - values.index(value)] if turns else value:g}"
        size = min(width / 27, 1.6 / len(pays))
        shapes.append(Label(x, 0.95 + width / 27, pays, size, edge if turns else MUTED))
    return framed(width, 1 + width / 20, shapes, caption)._replace(spots=spots)
