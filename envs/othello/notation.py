"""Othello as people write it: moves in any case and spacing, numbered or not, and diagrams."""

import re

import numpy as np

from plyground.envs.arrays import Array
from plyground.support.errors import PlygroundError

PASS_WORDS = ("pass", "pa", "ps", "p", "--")

# Numbers and punctuation fall between the matches. In "1.f52.d6" the 2 is a move's number.
_WORD = re.compile(
    r"pass|p[as]?(?![a-z])|p[as](?=[a-h]\d|p[as])|[a-h] ?[1-8](?=\d+\.)|[^\W\d_]+ ?\d*"
)
_BLACK, _WHITE, _MARKS = "x*b", "ow", r"[-.x*bow]"
_SIDE = r"(black|white|[x*bow])(?:to(?:move|play))?"
_SMALLEST_BOARD = 16


def split_moves(text: str) -> list[str]:
    return [word.replace(" ", "") for word in _WORD.findall(text.lower())]


def read_diagram(text: str, size: int) -> tuple[Array, int] | None:
    """What the mover observes, and its seat; or None if the text is no diagram.

    A `;` or `%` starts a comment, in which test suites keep each move's score.
    """
    diagram, *comment = re.split("[;%]", "".join(text.lower().split()), maxsplit=1)
    if not re.match(f"{_MARKS}{{{_SMALLEST_BOARD}}}", diagram):
        return None
    found = re.fullmatch(f"({_MARKS}{{{size * size}}}){_SIDE}", diagram)
    if found is None:
        raise PlygroundError(
            f"a diagram has {size * size} squares of X, O and -, and then the side to move; "
            f"this one has {len(diagram)} marks in all"
        )
    if re.search(f"[-.xo]{{{size * size}}}[xo]", "".join(comment)):
        raise PlygroundError("that is several positions: give one line at a time")
    squares = np.array(list(found[1])).reshape(size, size)
    discs = [np.isin(squares, list(_BLACK)), np.isin(squares, list(_WHITE))]
    seat = int(found[2][0] in _WHITE)
    return np.dstack([discs[seat], discs[1 - seat]]), seat
