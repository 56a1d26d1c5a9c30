"""The pattern network as searches run it, with its table in small integers."""

from typing import ClassVar

import numpy as np

from plyground.agents.othello.evaluators import OthelloEvaluator
from plyground.agents.othello.nn.access import all_rows, make_access_reader, sum_by_corner
from plyground.agents.othello.nn.patterns import ROW_LENGTH, PatternReader
from plyground.agents.othello.nn.weights import (
    CORNERS,
    EMPTIES_PER_PHASE,
    LINEAR,
    PHASES,
    WHOLE,
    Weights,
)
from plyground.envs.arrays import Array, aligned_array
from plyground.envs.compiled import lanes
from plyground.envs.compiled.bits import (
    count_bits,
    lowest_bit,
    lowest_index,
    prefetch,
    without_lowest,
)
from plyground.envs.compiled.kernel import kernel
from plyground.envs.othello.bitboards import final_score, flips
from plyground.envs.othello.rules import Discs

# A row of this many bytes fills a cache line, as one of `ROW_LENGTH` 16-bit numbers does.
_WIDE_ROW = 2 * ROW_LENGTH
# This leaves room in a byte for the other rows of a region.
_LARGEST_ENTRY = 76
_BEND_SHIFT = 5
_BEND_DIVISOR = 2 ** (16 - 2 * _BEND_SHIFT)
# With this, 32 bits hold any value under 1,024 discs.
_LEAST_UNIT = 2.0**-21
# The first inputs are the longest patterns, whose rows are seldom in the processor's cache.
_RARE_INPUTS = 16


class PatternNetwork(OthelloEvaluator):
    """Predicts the final difference in discs.

    Attributes:
        table: (block, code, 64) bytes, with a row for every code so that mirrors need no look-up.
        heads: (block, phase, 3, 64) 16-bit numbers.
        unit: The discs that one unit of a head's product is worth.
    """

    spacing: ClassVar[int] = _WIDE_ROW // ROW_LENGTH
    grain: ClassVar[float] = 0.25
    selective_search: ClassVar[str] = (
        "plyground.agents.othello.probcut.search:make_selective_search"
    )

    reader: PatternReader
    table: Array
    heads: Array
    biases: Array
    unit: float

    @kernel
    def advantage(self, own: int, other: int) -> float:
        self.reader.read(own, other)
        return self.judge(0)

    @kernel
    def prepare_moves(self, position: Discs, legal: int, slot: int) -> None:
        """Read the position after each move, into the slots from this one on, for `judge`.

        Reading them all first lets their rows arrive from memory meanwhile.
        """
        own, other = position
        while legal:
            flipped = flips(own, other, lowest_index(legal))
            self.reader.read_into(slot, other ^ flipped, own | flipped | lowest_bit(legal))
            for index in range(_RARE_INPUTS):
                prefetch(self.table, self.spacing * self.reader.start(slot, index))
            legal, slot = without_lowest(legal), slot + 1

    @kernel(inline=True)
    def judge(self, slot: int) -> float:
        """`advantage` of the position that was read into the slot."""
        own, other, legal = self.reader.position(slot)
        if legal == 0:
            return self._after_pass(slot, own, other)
        return self._predict(slot, 64 - count_bits(own | other))

    @kernel
    def _after_pass(self, slot: int, own: int, other: int) -> float:
        """The model learns only from positions with a move to make."""
        self.reader.read_into(slot, other, own)
        if self.reader.position(slot)[2] == 0:
            return float(final_score(own, other))
        return -self._predict(slot, 64 - count_bits(own | other))

    @kernel
    def _predict(self, slot: int, empties: int) -> float:
        phase = min(empties // EMPTIES_PER_PHASE, PHASES - 1)
        value = np.float64(self.biases[phase])
        # Ahead of a loop, even of one turn, LLVM copies all the starts to the stack.
        if len(self.table) == 1:
            value += self._block_value(slot, 0, phase)
        else:
            for block in range(len(self.table)):
                value += self._block_value(slot, block, phase)
        return min(max(value, -64.0), 64.0)

    @kernel(inline=True)
    def row(self, place: tuple[int, int], index: int) -> lanes.Lanes:
        slot, block = place
        return lanes.load(
            self.table[block], self.spacing * self.reader.start(slot, index), _WIDE_ROW
        )

    @kernel(inline=True)
    def add(self, left: lanes.Lanes, right: lanes.Lanes) -> lanes.Lanes:
        """Adding bytes is far faster than widening each row, and a region's seldom overflow."""
        return lanes.saturating_add(left, right)

    @kernel(inline=True)
    def widen(self, total: lanes.Lanes) -> lanes.Lanes:
        return lanes.to_int16(total)

    @kernel(inline=True)
    def _block_value(self, slot: int, block: int, phase: int) -> np.float64:
        whole, a1, h1, h8, a8 = sum_by_corner(self, (slot, block))
        heads = self.heads[block, phase]
        # Negated, since LLVM multiplies lanes more slowly if it knows that they are positive.
        corners = lanes.repeat(0, whole) - _bend(a1) - _bend(h1) - _bend(h8) - _bend(a8)
        value = lanes.pair_products(whole, self._head(heads[LINEAR]))
        value += lanes.pair_products(_bend(whole), self._head(heads[WHOLE]))
        value -= lanes.pair_products(corners, self._head(heads[CORNERS]))
        return np.float64(self.unit * lanes.integer_sum(value))

    @kernel(inline=True)
    def _head(self, head: Array) -> lanes.Lanes:
        return lanes.load(head, 0, _WIDE_ROW)


class NarrowNetwork(PatternNetwork):
    """The same with rows of 32, so that two share a cache line."""

    spacing: ClassVar[int] = 1

    @kernel(inline=True)
    def row(self, place: tuple[int, int], index: int) -> lanes.Lanes:
        slot, block = place
        return lanes.load(self.table[block], self.reader.start(slot, index), ROW_LENGTH)

    @kernel(inline=True)
    def _head(self, head: Array) -> lanes.Lanes:
        return lanes.load(head, 0, ROW_LENGTH)


@kernel(inline=True)
def _bend(total: lanes.Lanes) -> lanes.Lanes:
    """`relu(total)² // _BEND_DIVISOR`. That of eleven regions' bytes still fits in 15 bits."""
    positive = lanes.positive_part(total) << lanes.repeat(_BEND_SHIFT, total)
    return lanes.high_product(positive, positive)


def round_network(weights: Weights) -> PatternNetwork:
    """Scale each column of the table to the range of a byte, and round it."""
    is_narrow = weights.table.shape[1] <= ROW_LENGTH
    length = ROW_LENGTH if is_narrow else _WIDE_ROW
    padding = (0, -weights.table.shape[1] % length)
    extremes = np.maximum(weights.table.max(axis=0), -weights.table.min(axis=0))
    units = np.maximum(extremes, 1e-12) / _LARGEST_ENTRY
    scaled = weights.table / units
    rounded = np.pad(np.rint(scaled, out=scaled).astype(np.int8), ((0, 0), padding))
    heads = weights.heads * np.stack([units, *[_BEND_DIVISOR * units * units] * 2])
    unit = max(float(np.abs(heads).max()) / np.iinfo(np.int16).max, _LEAST_UNIT)
    heads = np.pad(np.rint(heads / unit), ((0, 0), (0, 0), padding))
    return (NarrowNetwork if is_narrow else PatternNetwork)(
        reader=make_access_reader(),
        table=row_for_each_code(rounded, all_rows(), length),
        heads=by_block(heads.astype(np.int16), length),
        biases=weights.biases.astype(np.float32),
        unit=unit,
    )


def row_for_each_code(rounded: Array, rows: Array, length: int) -> Array:
    blocks = rounded.shape[1] // length
    table = aligned_array((blocks, len(rows), length), rounded.dtype.type)
    for block, columns in zip(table, np.split(rounded, blocks, axis=1), strict=True):
        np.take(columns, rows, axis=0, out=block, mode="clip")
    table.flags.writeable = False
    return table


def by_block(heads: Array, length: int) -> Array:
    blocked = heads.reshape(*heads.shape[:2], -1, length).transpose(2, 0, 1, 3)
    aligned = aligned_array(blocked.shape, heads.dtype.type)
    aligned[:] = blocked
    return aligned
