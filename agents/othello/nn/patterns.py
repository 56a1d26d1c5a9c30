"""The network's first inputs: 46 patterns of discs, the two players' mobility, and the empties.

Each input picks one row of a table. Patterns that are images of each other share their rows,
and so do the mirror images of one pattern, so the network values all eight symmetries alike.
"""

import functools
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from plyground.agents.othello.nn.codes import code_reader
from plyground.envs.arrays import Array, Words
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
# A reader holds this many positions, one for each move, and has this much room for each.
SLOTS, SLOT_LENGTH = 64, 80


class Layout(NamedTuple):
    """Where each input finds its row.

    Attributes:
        offsets: (input,) where each input's codes start among all codes.
        rows: (all codes,) the table row of each code; mirror images have the same one.
    """

    offsets: Words
    rows: Array

    @property
    def row_count(self) -> int:
        return int(self.rows[-1]) + 1


def read_squares(shape: str) -> list[int]:
    return [Othello().parse_action(name) for name in shape.split()]


@functools.cache
def images(shape: str) -> list[list[int]]:
    """The squares of each of a shape's patterns, from the lowest digit up."""
    turned = Othello().symmetries[:, read_squares(shape)].tolist()
    return list({frozenset(image): image for image in reversed(turned)}.values())


def lay_out(shapes: Sequence[str], base: int, counters: Sequence[int]) -> Layout:
    """For patterns with `base` states a square, and then inputs with `counters` values each."""
    offsets: list[int] = []
    representatives: list[Array] = []
    for shape in shapes:
        start = sum(map(len, representatives))
        offsets += [start] * len(images(shape))
        representatives.append(start + _least_mirror_codes(read_squares(shape), base))
    for size in counters:
        offsets.append(sum(map(len, representatives)))
        representatives.append(offsets[-1] + np.arange(size))
    least = np.concatenate(representatives)
    rows = (np.cumsum(least == np.arange(len(least))) - 1)[least].astype(np.int32)
    arrays = Layout(np.array(offsets), rows)
    for array in arrays:
        array.flags.writeable = False
    return arrays


@functools.cache
def layout() -> Layout:
    return lay_out(SHAPES, 3, (MOBILITY_LEVELS**2, 65))


def _least_mirror_codes(squares: list[int], base: int) -> Array:
    """For each code of a pattern, the least among its images on the same squares."""
    codes = np.arange(base ** len(squares)).reshape((base,) * len(squares)).T
    turned = Othello().symmetries[:, squares].tolist()
    orders = [[squares.index(s) for s in image] for image in turned if set(image) == set(squares)]
    least: Array = np.min([codes.transpose(order).T.ravel() for order in orders], axis=0)
    return least


_PATTERNS = [image for shape in SHAPES for image in images(shape)]
_read_first, _read_last = code_reader(_PATTERNS[:32], 3, 32), code_reader(_PATTERNS[32:], 3, 16)


@kernel(inline=True)
def two_bit_digits(ones: int, twos: int) -> lanes.Lanes:
    high = lanes.spread_bits(twos)
    return lanes.spread_bits(ones) + high + high


class PatternReader(Compiled):
    """Reads a position's inputs into `starts`. A digit is 1 for the mover, and 2 for the other.

    Attributes:
        starts: By slot, each input's place among all codes, times `ROW_LENGTH`. Working these out
            in one vector leaves a sum of rows two instructions a row.
        positions: By slot, what `position` gives.
    """

    offsets: Array
    starts: Array
    positions: Words

    @kernel(inline=True)
    def read(self, own: int, other: int) -> None:
        self.read_into(0, own, other)

    @kernel
    def read_into(self, slot: int, own: int, other: int) -> None:
        self._read_discs(slot, own, other, moves(own, other), moves(other, own))

    @kernel(inline=True)
    def position(self, slot: int) -> tuple[int, int, int]:
        """The mover's discs, the other's, and the mover's legal moves."""
        kept = self.positions[np.uint64(slot)]
        return kept[0], kept[1], kept[2]

    @kernel(inline=True)
    def start(self, slot: int, index: int) -> int:
        return int(np.int64(self.starts[np.uint64(SLOT_LENGTH * slot) + np.uint64(index)]))

    @kernel(inline=True)
    def code(self, index: int) -> int:
        """An input's place among all codes, after `read`."""
        return self.start(0, index) // ROW_LENGTH

    @kernel(inline=True)
    def _read_discs(
        self, slot: int, own: int, other: int, own_moves: int, other_moves: int
    ) -> None:
        digits, first = two_bit_digits(own, other), SLOT_LENGTH * slot
        self._place(first, 0, _read_first(digits), lanes.load(self.offsets, 0, 32))
        self._place(first, 32, _read_last(digits), lanes.load(self.offsets, 32, 16))
        own_level = min(count_bits(own_moves), MOBILITY_LEVELS - 1)
        other_level = min(count_bits(other_moves), MOBILITY_LEVELS - 1)
        self._set(first, _MOBILITY_INPUT, MOBILITY_LEVELS * own_level + other_level)
        self._set(first, _EMPTIES_INPUT, 64 - count_bits(own | other))
        kept = self.positions[np.uint64(slot)]
        kept[0], kept[1], kept[2] = own, other, own_moves

    @kernel(inline=True)
    def _place(self, first: int, index: int, codes: lanes.Lanes, offsets: lanes.Lanes) -> None:
        lanes.store(self.starts, first + index, (codes + offsets) * lanes.repeat(ROW_LENGTH, codes))

    @kernel(inline=True)
    def _set(self, first: int, index: int, code: int) -> None:
        self.starts[first + index] = ROW_LENGTH * (np.int64(self.offsets[index]) + code)


def reader_fields(offsets: Words) -> dict[str, Array]:
    return {
        "offsets": np.pad(offsets, (0, SLOT_LENGTH - len(offsets))).astype(np.uint32),
        "starts": np.zeros(SLOTS * SLOT_LENGTH, np.uint32),
        "positions": np.zeros((SLOTS, 3), np.int64),
    }


def make_reader() -> PatternReader:
    return PatternReader(**reader_fields(layout().offsets))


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
