"""In training, a row of the table is its own parameters plus those of four fragments.

A fragment is a few of the pattern's squares, so a rare row learns from the common ones that
resemble it. The sum is what is stored, and a search pays nothing for this.
"""

import functools
from collections.abc import Sequence

import numpy as np

from plyground.agents.othello.nn.access import ACCESS_SHAPES, ACCESS_STATES, access_layout
from plyground.agents.othello.nn.patterns import MOBILITY_LEVELS, SHAPES, layout, read_squares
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
# The last of `ACCESS_SHAPES` has no mirror image, and so has four.
_ACCESS_FRAGMENTS = (
    ("a1 b1 c1 b2", "a1 b1"),
    ("b1 c1 d1 e1", "b1 c1"),
    ("b2 c2 d2", "c2 d2"),
    ("c1 d1 c2 d2", "b1 c1 c2", "c1 d1", "c2 d2"),
)
PER_ROW = 4


@functools.cache
def fragment_rows() -> Array:
    """Shape (rows of `layout`, 4): each row's fragments, as rows of a table of their own."""
    patterns = _of_each_code(SHAPES, _FRAGMENTS, 3)
    # Mobility splits into each player's, and the empties share one row, which acts as a bias.
    counters = np.full((len(layout().rows) - len(patterns), PER_ROW), 2 * MOBILITY_LEVELS)
    own_moves, other_moves = np.divmod(np.arange(MOBILITY_LEVELS**2), MOBILITY_LEVELS)
    counters[: len(own_moves), :2] = np.c_[own_moves, MOBILITY_LEVELS + other_moves]
    return _of_each_row(np.concatenate([patterns, patterns.max() + 1 + counters]), layout().rows)


def access_fragment_rows() -> Array:
    """The same for `access_layout`."""
    of_codes = _of_each_code(ACCESS_SHAPES, _ACCESS_FRAGMENTS, ACCESS_STATES)
    return _of_each_row(of_codes, access_layout().rows)


def _of_each_row(of_codes: Array, rows: Array) -> Array:
    _, first_codes = np.unique(rows, return_index=True)
    return of_codes[first_codes].astype(np.int32)


def _of_each_code(shapes: Sequence[str], fragments: Sequence[Sequence[str]], base: int) -> Array:
    found, used = [], 0
    for shape, its_fragments in zip(shapes, fragments, strict=True):
        squares, columns = read_squares(shape), []
        codes = np.arange(base ** len(squares))
        for chosen in map(read_squares, its_fragments):
            for mirror in _mirrors(squares):
                digits = [codes // base ** squares.index(mirror[each]) % base for each in chosen]
                columns.append(used + base ** np.arange(len(chosen)) @ digits)
            used += base ** len(chosen)
        found.append(np.stack(columns, axis=1))
    return np.concatenate(found)


def _mirrors(squares: list[int]) -> list[dict[int, int]]:
    """The ways to lay a pattern on its own squares: as it is, and perhaps turned over."""
    turned = [squares, *Othello().symmetries[:, squares].tolist()]
    alike = dict.fromkeys(tuple(image) for image in turned if set(image) == set(squares))
    return [dict(zip(squares, image, strict=True)) for image in alike]
