"""The network's first inputs: 46 patterns of discs, the two players' mobility, and the empties.

Each input picks one row of a table. Patterns that are images of each other share their rows,
and so do the mirror images of one pattern, so the network values all eight symmetries alike.
"""

import functools
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from plyground.envs.arrays import Array, Words, aligned_array
from plyground.envs.compiled import lanes
from plyground.envs.compiled.bits import count_bits
from plyground.envs.compiled.kernel import kernel
from plyground.envs.compiled.objects import Compiled
from plyground.envs.othello.bitboards import moves
from plyground.envs.othello.game import Othello

# Stored weights depend on this list and its order.
SHAPES = (
    "a1 b1 c1 a2 b2 c2 a3 b3 c3",
    "a1 b1 c1 d1 e1 a2 b2 a3 a4 a5",
    "a1 b1 c1 d1 e1 f1 g1 h1 b2 g2",
    "a1 c1 d1 e1 f1 h1 c2 d2 e2 f2",
    "a2 b2 c2 d2 e2 f2 g2 h2",
    "a3 b3 c3 d3 e3 f3 g3 h3",
    "a4 b4 c4 d4 e4 f4 g4 h4",
    "a1 b2 c3 d4 e5 f6 g7 h8",
    "b1 c2 d3 e4 f5 g6 h7",
    "c1 d2 e3 f4 g5 h6",
    "d1 e2 f3 g4 h5",
    "e1 f2 g3 h4",
)
PATTERNS = 46
INPUTS = 48
_MOBILITY_INPUT, _EMPTIES_INPUT = PATTERNS, PATTERNS + 1
MOBILITY_LEVELS = 32
# A search waits on memory, and a row of this many 16-bit numbers costs it one cache line.
ROW_LENGTH = 32


class Layout(NamedTuple):
    """Where each input finds its row.

    Attributes:
        contributions: (rank, byte, input) what a rank's discs add to each pattern's base-3 code.
        offsets: (input,) where each input's codes start among all codes.
        rows: (all codes,) the table row of each code; mirror images have the same one.
    """

    contributions: Array
    offsets: Words
    rows: Array

    @property
    def row_count(self) -> int:
        return int(self.rows[-1]) + 1


def read_squares(shape: str) -> list[int]:
    return [Othello().parse_action(name) for name in shape.split()]


def images(shape: str) -> list[list[int]]:
    """The squares of each of a shape's patterns, from the lowest digit up."""
    turned = Othello().symmetries[:, read_squares(shape)].tolist()
    return list({frozenset(image): image for image in reversed(turned)}.values())


def lay_out(shapes: Sequence[str], base: int, counters: Sequence[int], lane_count: int) -> Layout:
    """For patterns with `base` states a square, and then inputs with `counters` values each."""
    place_values = np.zeros((64, lane_count), np.int64)
    offsets: list[int] = []
    representatives: list[Array] = []
    for shape in shapes:
        start = sum(map(len, representatives))
        for image in images(shape):
            place_values[image, len(offsets)] = base ** np.arange(len(image))
            offsets.append(start)
        representatives.append(start + _least_mirror_codes(read_squares(shape), base))
    for size in counters:
        offsets.append(sum(map(len, representatives)))
        representatives.append(offsets[-1] + np.arange(size))
    least = np.concatenate(representatives)
    rows = (np.cumsum(least == np.arange(len(least))) - 1)[least].astype(np.int32)
    discs_of_byte = np.arange(256)[:, None] >> np.arange(8) & 1
    contributions = aligned_array((8, 256, lane_count), np.uint16)
    contributions[:] = discs_of_byte @ place_values.reshape(8, 8, lane_count)
    arrays = Layout(contributions, np.array(offsets), rows)
    for array in arrays:
        array.flags.writeable = False
    return arrays


@functools.cache
def layout() -> Layout:
    return lay_out(SHAPES, 3, (MOBILITY_LEVELS**2, 65), INPUTS)


def _least_mirror_codes(squares: list[int], base: int) -> Array:
    """For each code of a pattern, the least among its images on the same squares."""
    codes = np.arange(base ** len(squares)).reshape((base,) * len(squares)).T
    turned = Othello().symmetries[:, squares].tolist()
    orders = [[squares.index(s) for s in image] for image in turned if set(image) == set(squares)]
    least: Array = np.min([codes.transpose(order).T.ravel() for order in orders], axis=0)
    return least


class PatternReader(Compiled):
    """Reads a position's inputs into `starts`. A digit is 1 for the mover, and 2 for the other.

    Attributes:
        starts: Each input's place among all codes, times `ROW_LENGTH`. Working these out in
            one vector leaves a sum of rows two instructions a row.
        parent_codes: The patterns of the position last entered, as its waiting player sees them.
    """

    contributions: Array
    offsets: Array
    starts: Array
    parent_codes: Array
    own_moves: int = 0
    other_moves: int = 0

    @kernel(inline=True)
    def read(self, own: int, other: int) -> None:
        self._place(self._patterns(own, other), own, other)

    @kernel(inline=True)
    def enter(self, own: int, other: int) -> None:
        """Prepare `read_child` for this position's children."""
        lanes.store(self.parent_codes, 0, self._patterns(other, own))

    @kernel(inline=True)
    def read_child(self, own: int, other: int, flipped: int, square: int) -> None:
        """`read` in half the sums."""
        self._place(self._child_patterns(flipped, square), own, other)

    @kernel(inline=True)
    def _child_patterns(self, flipped: int, square: int) -> lanes.Lanes:
        """A flip raises a digit from 1 to 2, and the move from 0 to 2."""
        placed = self._rank(1 << square, square >> 3)
        return lanes.load(self.parent_codes, 0, INPUTS) + self._digits(flipped) + placed + placed

    @kernel(inline=True)
    def start(self, index: int) -> int:
        return int(np.int64(self.starts[index]))

    @kernel(inline=True)
    def code(self, index: int) -> int:
        """An input's place among all codes, after `read`."""
        return self.start(index) // ROW_LENGTH

    @kernel(inline=True)
    def _place(self, codes: lanes.Lanes, own: int, other: int) -> None:
        places = lanes.to_uint32(codes) + lanes.load(self.offsets, 0, INPUTS)
        lanes.store(self.starts, 0, places * lanes.repeat(ROW_LENGTH, places))
        self.own_moves, self.other_moves = moves(own, other), moves(other, own)
        own_level = min(count_bits(self.own_moves), MOBILITY_LEVELS - 1)
        other_level = min(count_bits(self.other_moves), MOBILITY_LEVELS - 1)
        self._set(_MOBILITY_INPUT, MOBILITY_LEVELS * own_level + other_level)
        self._set(_EMPTIES_INPUT, 64 - count_bits(own | other))

    @kernel(inline=True)
    def _set(self, index: int, code: int) -> None:
        self.starts[index] = ROW_LENGTH * (np.int64(self.offsets[index]) + code)

    @kernel(inline=True)
    def _patterns(self, own: int, other: int) -> lanes.Lanes:
        other_digits = self._digits(other)
        return self._digits(own) + other_digits + other_digits

    @kernel(inline=True)
    def _digits(self, discs: int) -> lanes.Lanes:
        """Every pattern's code at once, with a digit of 1 for each of `discs`."""
        digits = self._rank(discs, 0)
        for rank in range(1, 8):
            digits += self._rank(discs, rank)
        return digits

    @kernel(inline=True)
    def _rank(self, discs: int, rank: int) -> lanes.Lanes:
        byte = (discs >> 8 * rank) & 0xFF
        return lanes.load(self.contributions, (256 * rank + byte) * INPUTS, INPUTS)


def make_reader() -> PatternReader:
    contributions, offsets, _ = layout()
    return PatternReader(
        contributions=contributions,
        offsets=offsets.astype(np.uint32),
        starts=np.zeros(INPUTS, np.uint32),
        parent_codes=np.zeros(INPUTS, np.uint16),
    )


def table_rows(boards: Words) -> Array:
    """Shape (positions, INPUTS): the rows that each (own, other) pair of bitboards picks."""
    picked = np.empty((len(boards), INPUTS), np.int32)
    _fill_rows(make_reader(), layout().rows, np.ascontiguousarray(boards, np.int64), picked)
    return picked


@kernel
def _fill_rows(reader: PatternReader, rows: Array, boards: Words, picked: Array) -> None:
    for position in range(len(boards)):
        reader.read(boards[position, 0], boards[position, 1])
        for index in range(INPUTS):
            picked[position, index] = rows[reader.code(index)]
