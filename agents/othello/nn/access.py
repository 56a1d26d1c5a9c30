"""The network's other inputs: 20 patterns that also show who can play on each empty square.

Whether a move is legal depends on discs far away, which no pattern of discs alone can see.
"""

import functools
from typing import Any, Protocol

import numpy as np

from plyground.agents.othello.nn.codes import code_reader
from plyground.agents.othello.nn.patterns import (
    INPUTS,
    SHAPES,
    SLOT_LENGTH,
    Layout,
    PatternReader,
    images,
    lay_out,
    layout,
    reader_fields,
    two_bit_digits,
)
from plyground.envs.arrays import Array, Words
from plyground.envs.compiled import lanes
from plyground.envs.compiled.kernel import kernel
from plyground.envs.othello.bitboards import moves

# Stored weights depend on this list and its order.
ACCESS_SHAPES = ("a1 b1 c1 a2 b2 a3", "b1 c1 d1 e1 f1 g1", "b2 c2 d2 e2 f2 g2", "b1 c1 d1 c2 d2")
ALL_INPUTS = INPUTS + 20
# An empty square's digit is 1 if the mover can play there, plus 2 if the other player can.
# The mover's disc is 4, and the other's 5.
ACCESS_STATES = 6
_read_access = code_reader(
    [image for shape in ACCESS_SHAPES for image in images(shape)], ACCESS_STATES, 32
)


@functools.cache
def access_layout() -> Layout:
    return lay_out(ACCESS_SHAPES, ACCESS_STATES, ())


@functools.cache
def all_rows() -> Array:
    """The table row of each code. Access patterns come after the inputs of `layout`."""
    rows = np.concatenate([layout().rows, layout().row_count + access_layout().rows])
    rows.flags.writeable = False
    return rows


def all_offsets() -> Words:
    """Where each input's codes start among all codes."""
    return np.concatenate([layout().offsets, len(layout().rows) + access_layout().offsets])


def row_count() -> int:
    return int(all_rows()[-1]) + 1


def _nearest_corners(squares: list[int]) -> tuple[int, ...]:
    rows, columns = np.divmod(squares, 8)
    corners = ((0, 0), (0, 7), (7, 7), (7, 0))
    distances = [np.hypot(rows - row, columns - column).min() for row, column in corners]
    return tuple(np.flatnonzero(np.isclose(distances, min(distances))).tolist())


# An input counts for the corners that are nearest to it: one, those of a side or a diagonal, or
# all. Corners are numbered round the board.
REGIONS = ((0,), (1,), (2,), (3,), (0, 1), (1, 2), (2, 3), (0, 3), (0, 2), (1, 3), (0, 1, 2, 3))
REGION_OF = np.array(
    [REGIONS.index(_nearest_corners(image)) for shape in SHAPES for image in images(shape)]
    + [len(REGIONS) - 1] * 2
    + [REGIONS.index(_nearest_corners(image)) for shape in ACCESS_SHAPES for image in images(shape)]
)
# In this order, a region's two patterns of one shape are added to each other first. So every
# symmetry gives the same sum, even one that overflows.
_BY_REGION = np.lexsort((-np.arange(ALL_INPUTS), REGION_OF))
_REGION_STARTS = np.searchsorted(REGION_OF[_BY_REGION], np.arange(len(REGIONS)))


class AccessReader(PatternReader):
    """Reads all the inputs."""

    @kernel
    def read_into(self, slot: int, own: int, other: int) -> None:
        own_moves, other_moves = moves(own, other), moves(other, own)
        self._read_discs(slot, own, other, own_moves, other_moves)
        discs = lanes.spread_bits(own | other)
        digits = two_bit_digits(own_moves | other, other_moves) + discs * lanes.repeat(4, discs)
        offsets = lanes.load(self.offsets, INPUTS, 32)
        self._place(SLOT_LENGTH * slot, INPUTS, _read_access(digits), offsets)


def make_access_reader() -> AccessReader:
    return AccessReader(**reader_fields(all_offsets()))


class RowSource(Protocol):
    """Where `sum_by_corner` finds rows. It passes `item` on unread."""

    def row(self, item: Any, index: int) -> lanes.Lanes:
        """The row that input `index` picks."""

    def add(self, left: lanes.Lanes, right: lanes.Lanes) -> lanes.Lanes:
        """Add within a region."""

    def widen(self, total: lanes.Lanes) -> lanes.Lanes:
        """Make a region's sum ready to be added to the others."""


@kernel(inline=True)
def sum_by_corner(source: RowSource, item: Any) -> tuple[lanes.Lanes, ...]:
    """The sum of all of a position's rows, and then of those that count for each corner."""
    shared = source.widen(_sum_two(source, item, _REGION_STARTS[10]))
    falling = source.widen(_sum_five(source, item, _REGION_STARTS[8]))
    rising = source.widen(_sum_five(source, item, _REGION_STARTS[9]))
    top, right = _sum_seven(source, item, 4), _sum_seven(source, item, 5)
    bottom, left = _sum_seven(source, item, 6), _sum_seven(source, item, 7)
    a1 = _sum_seven(source, item, 0) + top + left + falling + shared
    h8 = _sum_seven(source, item, 2) + bottom + right
    h1, a8 = _sum_seven(source, item, 1), _sum_seven(source, item, 3)
    whole = a1 + h1 + h8 + a8 + rising
    h1 += top + right + rising + shared
    a8 += bottom + left + rising + shared
    return whole, a1, h1, h8 + falling + shared, a8


# These sums are written out, because LLVM unrolls a loop here only in part.
@kernel(inline=True)
def _sum_seven(source: RowSource, item: Any, region: int) -> lanes.Lanes:
    """A corner or a side."""
    first = _REGION_STARTS[region]
    five, two = _sum_five(source, item, first), _sum_two(source, item, first + 5)
    return source.widen(source.add(five, two))


@kernel(inline=True)
def _sum_five(source: RowSource, item: Any, first: int) -> lanes.Lanes:
    four = source.add(_sum_two(source, item, first), _sum_two(source, item, first + 2))
    return source.add(four, source.row(item, _BY_REGION[first + 4]))


@kernel(inline=True)
def _sum_two(source: RowSource, item: Any, first: int) -> lanes.Lanes:
    return source.add(source.row(item, _BY_REGION[first]), source.row(item, _BY_REGION[first + 1]))
