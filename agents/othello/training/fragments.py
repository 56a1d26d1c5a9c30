"""Fragments of patterns, through which a rare row learns from the common rows that resemble it.

In training, a row of the table is its own parameters plus those of its fragments. The sum is
what is stored, so a search pays nothing for them.
"""

import functools

import numpy as np

from plyground.agents.othello.nn.patterns import MOBILITY_LEVELS, SHAPES, layout
from plyground.envs.arrays import Array
from plyground.envs.othello.game import Othello

# Two for each of `SHAPES`. Each also counts in its mirror image within the pattern.
_FRAGMENTS = (
    ("a1 b1 c1 a2 b2 c2", "a1 b1 a2 b2"),
    ("a1 b1 c1 d1 e1 b2", "a1 b1 c1"),
    ("a1 b1 c1 d1 b2", "b1 c1 d1 e1 f1 g1"),
    ("c1 d1 e1 c2 d2 e2", "a1 c1 c2"),
    ("a2 b2 c2 d2 e2", "a2 b2 c2"),
    ("a3 b3 c3 d3 e3", "a3 b3 c3"),
    ("a4 b4 c4 d4 e4", "a4 b4 c4"),
    ("a1 b2 c3 d4 e5", "a1 b2 c3"),
    ("b1 c2 d3 e4 f5", "b1 c2 d3"),
    ("c1 d2 e3 f4", "c1 d2"),
    ("d1 e2 f3", "d1"),
    ("e1 f2", "e1"),
)
_PER_ROW = 4


@functools.cache
def fragment_rows() -> Array:
    """Shape (table rows, 4): each row's fragments, as rows of a table of their own."""
    game, (_, offsets, rows) = Othello(), layout()
    starts = np.unique(offsets)
    found = np.empty((len(rows), _PER_ROW), np.int32)
    used = 0
    for shape, fragments, start in zip(SHAPES, _FRAGMENTS, starts, strict=False):
        squares = [game.parse_action(name) for name in shape.split()]
        mirror = _mirror(game.symmetries, squares)
        codes = np.arange(3 ** len(squares))
        for index, fragment in enumerate(fragments):
            chosen = [game.parse_action(name) for name in fragment.split()]
            for side, image in enumerate((chosen, [mirror[square] for square in chosen])):
                digits = [codes // 3 ** squares.index(square) % 3 for square in image]
                found[start + codes, 2 * index + side] = used + 3 ** np.arange(len(image)) @ digits
            used += 3 ** len(chosen)
    # Mobility splits into each player's, and the empties share one row, which acts as a bias.
    own_moves, other_moves = np.divmod(np.arange(starts[-1] - starts[-2]), MOBILITY_LEVELS)
    found[starts[-2] :] = used + 2 * MOBILITY_LEVELS
    found[starts[-2] : starts[-1], :2] = used + np.c_[own_moves, MOBILITY_LEVELS + other_moves]
    _, first_codes = np.unique(rows, return_index=True)
    return found[first_codes]


def _mirror(symmetries: Array, squares: list[int]) -> list[int]:
    """The symmetry that turns a pattern over onto its own squares."""
    maps: list[list[int]] = symmetries.tolist()
    images = ((each, [each[square] for square in squares]) for each in maps)
    return next(each for each, image in images if image != squares and set(image) == set(squares))
