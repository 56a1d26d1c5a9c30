"""One step of the optimiser, in kernels that touch only the rows that its batch picks.

Each of those rows gets a slot in a compact table, which first holds its value and then its
gradient. Work is cut by block of columns, and then by position or by group of rows. Every sum
keeps its order however the work is cut, so the result does not depend on the threads.
"""

import numpy as np

from plyground.agents.othello.nn.access import (
    ALL_INPUTS,
    REGION_OF,
    REGIONS,
    AccessReader,
    all_rows,
    make_access_reader,
    row_count,
    sum_by_corner,
)
from plyground.agents.othello.nn.weights import (
    BLOCK,
    CORNERS,
    EMPTIES_PER_PHASE,
    LINEAR,
    PHASES,
    WHOLE,
)
from plyground.agents.othello.training.fragments import PER_ROW
from plyground.agents.othello.training.model import (
    BIAS,
    BIAS_SCALE,
    HEADS,
    PICKS,
    Model,
    all_fragment_rows,
    groups,
    whole_row,
)
from plyground.envs.arrays import Array, Words, aligned_array
from plyground.envs.compiled import lanes
from plyground.envs.compiled.bits import count_bits, prefetch
from plyground.envs.compiled.kernel import kernel
from plyground.envs.compiled.lanes import positive_part as relu
from plyground.envs.compiled.objects import Compiled

# RMSprop, with one mean square for each block of a row. It has no correction for starting at zero,
# so a rare row takes long steps at first, as under AdaGrad.
SQUARES_KEPT, LEAST_SQUARE = 0.999, 1.5e-5
FRAGMENT_PACE, MOMENTUM_KEPT = 0.5, 0.9

_PICK, _ROW, _FRAGMENT = range(3)
_SUMS = 5
_AHEAD = 12
_HEAD_TERMS = len(REGIONS)
# Which of a position's terms is the gradient of each row that it picks.
_TERM_OF = np.r_[REGION_OF, _HEAD_TERMS + np.arange(HEADS)]


class Batch(Compiled):
    """The rows that some positions pick. A group's slots start at the number of its first row.

    Attributes:
        slots: (position, PICKS)
        rows: (slot,) the row in each.
        ends: (group,) where its slots end.
    """

    reader: AccessReader
    row_of_code: Array
    groups: Words
    first_head: int
    slots: Array
    rows: Array
    ends: Words
    slot_of: Array

    @kernel
    def read(self, boards: Words) -> None:
        reader, slots, slot_of, rows = self.reader, self.slots, self.slot_of, self.rows
        for item in range(len(boards)):
            own, other = boards[item, 0], boards[item, 1]
            reader.read(own, other)
            for index in range(ALL_INPUTS):
                slots[item, index] = self.row_of_code[np.uint32(reader.code(index))]
            phase = min((64 - count_bits(own | other)) // EMPTIES_PER_PHASE, PHASES - 1)
            for head in range(HEADS):
                slots[item, ALL_INPUTS + head] = self.first_head + HEADS * phase + head
        slot_of[:] = 0
        for item in range(len(boards)):
            for pick in range(PICKS):
                slot_of[slots[item, pick]] = 1
        for group in range(len(self.ends)):
            slot = self.groups[group, _ROW]
            for row in range(slot, self.groups[group + 1, _ROW]):
                is_picked = slot_of[np.uint32(row)]
                slot_of[np.uint32(row)], rows[np.uint32(slot)] = slot, row
                slot += is_picked
            self.ends[group] = slot
        for item in range(len(boards)):
            for pick in range(PICKS):
                slots[item, pick] = slot_of[slots[item, pick]]


def make_batch(size: int) -> Batch:
    return Batch(
        reader=make_access_reader(),
        row_of_code=all_rows(),
        groups=groups(),
        first_head=row_count(),
        slots=np.zeros((size, PICKS), np.uint32),
        rows=np.zeros(len(all_fragment_rows()) + _AHEAD, np.uint32),
        ends=np.zeros(len(groups()) - 1, np.int64),
        slot_of=np.zeros(len(all_fragment_rows()), np.uint32),
    )


class Block(Compiled):
    """One block of a `Model`, with its scratch space.

    Attributes:
        compact: (slot, BLOCK)
        heads: (slot less `first_head`, BLOCK) a copy that outlasts the gradient's taking its place.
        sums: (position, 5, BLOCK) what `sum_by_corner` gave.
        terms: (group, term, BLOCK) for the thread that starts at that group.
    """

    own_rows: Array
    fragments: Array
    own_squares: Array
    fragment_squares: Array
    momentum: Array
    fragments_of: Array
    compact: Array
    heads: Array
    sums: Array
    terms: Array
    gradients: Array
    is_touched: Array

    @kernel
    def load(self, batch: Batch, first_group: int, last_group: int) -> None:
        """Put these groups' picked rows in their slots."""
        for group in range(first_group, last_group):
            for slot in range(batch.groups[group, _ROW], batch.ends[group]):
                prefetch(self.own_rows, BLOCK * batch.rows[slot + _AHEAD])
                row = whole_row(self.own_rows, self.fragments, self.fragments_of, batch.rows[slot])
                lanes.store(self.compact, BLOCK * slot, row)

    @kernel(inline=True)
    def row(self, slots: Array, index: int) -> lanes.Lanes:
        return lanes.load(self.compact, BLOCK * slots[index], BLOCK)

    @kernel(inline=True)
    def add(self, left: lanes.Lanes, right: lanes.Lanes) -> lanes.Lanes:
        return left + right

    @kernel(inline=True)
    def widen(self, total: lanes.Lanes) -> lanes.Lanes:
        return total

    @kernel
    def forward(self, batch: Batch, first: int, last: int, values: Array) -> None:
        """This block's part of the values of positions `first` to `last`."""
        if first == 0:
            for slot in range(batch.first_head, batch.ends[-1]):
                head = lanes.load(self.compact, BLOCK * slot, BLOCK)
                lanes.store(self.heads, BLOCK * (slot - batch.first_head), head)
        for item in range(first, last):
            slots, sums = batch.slots[item], self.sums[item]
            whole, a1, h1, h8, a8 = sum_by_corner(self, slots)
            for index, total in enumerate((whole, a1, h1, h8, a8)):
                lanes.store(sums, BLOCK * index, total)
            corners = _bend(a1) + _bend(h1) + _bend(h8) + _bend(a8)
            value = whole * self.row(slots, ALL_INPUTS + LINEAR)
            value += _bend(whole) * self.row(slots, ALL_INPUTS + WHOLE)
            value += corners * self.row(slots, ALL_INPUTS + CORNERS)
            value += _times(self.row(slots, ALL_INPUTS + BIAS), BIAS_SCALE)
            values[item] = lanes.float_sum(value)

    @kernel
    def backward(self, batch: Batch, first_group: int, last_group: int, slopes: Array) -> None:
        """Put these groups' gradients in their slots, given the loss's slope in each value."""
        compact, terms = self.compact, self.terms[first_group]
        zeros = lanes.repeat(0, lanes.load(compact, 0, BLOCK))
        for group in range(first_group, last_group):
            for slot in range(batch.groups[group, _ROW], batch.ends[group]):
                lanes.store(compact, BLOCK * slot, zeros)
        picks = range(batch.groups[first_group, _PICK], batch.groups[last_group, _PICK])
        for item in range(len(slopes)):
            slots, following = batch.slots[item], batch.slots[min(item + 1, len(slopes) - 1)]
            self._fill_terms(terms, item, slots[ALL_INPUTS] - batch.first_head, slopes[item])
            for pick in picks:
                index = np.uint32(pick)
                prefetch(compact, BLOCK * following[index])
                _add(compact, slots[index], lanes.load(terms, BLOCK * _TERM_OF[index], BLOCK))

    @kernel(inline=True)
    def _fill_terms(self, terms: Array, item: int, first_head: int, slope: float) -> None:
        sums, heads = self.sums[item], self.heads[first_head:]
        whole = lanes.load(sums, 0, BLOCK)
        of_all = _times(lanes.load(heads, BLOCK * LINEAR, BLOCK), slope)
        of_all += _times(lanes.load(heads, BLOCK * WHOLE, BLOCK), 2 * slope) * relu(whole)
        of_corner = _times(lanes.load(heads, BLOCK * CORNERS, BLOCK), 2 * slope)
        a1, h1 = relu(lanes.load(sums, BLOCK, BLOCK)), relu(lanes.load(sums, 2 * BLOCK, BLOCK))
        h8 = relu(lanes.load(sums, 3 * BLOCK, BLOCK))
        a8 = relu(lanes.load(sums, 4 * BLOCK, BLOCK))
        # In the order of `REGIONS`.
        pairs = a1 + h1, h1 + h8, h8 + a8, a1 + a8, a1 + h8, h1 + a8
        for region, total in enumerate((a1, h1, h8, a8, *pairs, a1 + h1 + h8 + a8)):
            lanes.store(terms, BLOCK * region, of_all + of_corner * total)
        corners = a1 * a1 + h1 * h1 + h8 * h8 + a8 * a8
        for head, feature in enumerate(
            (whole, _bend(whole), corners, lanes.repeat(BIAS_SCALE, a1))
        ):
            lanes.store(terms, BLOCK * (_HEAD_TERMS + head), _times(feature, slope))

    @kernel
    def update(
        self, batch: Batch, first_group: int, last_group: int, rate: float, decay: float
    ) -> None:
        """Move these groups' picked rows, and their fragments, against their gradients."""
        own_rows, gradients = self.own_rows, self.gradients
        for group in range(first_group, last_group):
            for slot in range(batch.groups[group, _ROW], batch.ends[group]):
                prefetch(own_rows, BLOCK * batch.rows[slot + _AHEAD])
                row, gradient = batch.rows[slot], lanes.load(self.compact, BLOCK * slot, BLOCK)
                for index in range(PER_ROW):
                    fragment = self.fragments_of[row, index]
                    _add(gradients, fragment, gradient)
                    self.is_touched[fragment] = True
                pace = _pace(self.own_squares, row, gradient, rate)
                gradient += _times(lanes.load(own_rows, BLOCK * row, BLOCK), decay)
                _add(own_rows, row, _times(gradient, -pace))
            for fragment in range(
                batch.groups[group, _FRAGMENT], batch.groups[group + 1, _FRAGMENT]
            ):
                if self.is_touched[fragment]:
                    self._update_fragment(fragment, FRAGMENT_PACE * rate)

    @kernel(inline=True)
    def _update_fragment(self, fragment: int, rate: float) -> None:
        gradient = lanes.load(self.gradients, BLOCK * fragment, BLOCK)
        lanes.store(self.gradients, BLOCK * fragment, lanes.repeat(0, gradient))
        self.is_touched[fragment] = False
        kept = _times(lanes.load(self.momentum, BLOCK * fragment, BLOCK), MOMENTUM_KEPT)
        momentum = kept + _times(gradient, 1 - MOMENTUM_KEPT)
        lanes.store(self.momentum, BLOCK * fragment, momentum)
        pace = _pace(self.fragment_squares, fragment, gradient, rate)
        _add(self.fragments, fragment, _times(momentum, -pace))


@kernel(inline=True)
def _pace(squares: Array, row: int, gradient: lanes.Lanes, rate: float) -> np.float32:
    fresh = np.float32((1 - SQUARES_KEPT) / BLOCK) * lanes.float_sum(gradient * gradient)
    squares[row] = square = np.float32(SQUARES_KEPT) * squares[row] + fresh
    return np.float32(np.float32(rate) / np.sqrt(square + np.float32(LEAST_SQUARE)))


@kernel(inline=True)
def _add(table: Array, row: int, term: lanes.Lanes) -> None:
    lanes.store(table, BLOCK * row, lanes.load(table, BLOCK * row, BLOCK) + term)


@kernel(inline=True)
def _times(vector: lanes.Lanes, factor: float | np.float32) -> lanes.Lanes:
    return vector * lanes.repeat(np.float32(factor), vector)


@kernel(inline=True)
def _bend(total: lanes.Lanes) -> lanes.Lanes:
    return relu(total) * relu(total)


def make_blocks(model: Model, batch_size: int) -> list[Block]:
    def zeros(*shape: int) -> Array:
        array = aligned_array((*shape, BLOCK), np.float32)
        array.fill(0)
        return array

    _, rows, fragments = groups()[-1]
    return [
        Block(
            **{name: array[block] for name, array in vars(model).items()},
            fragments_of=all_fragment_rows().view(np.uint32),
            compact=zeros(rows),
            heads=zeros(PHASES * HEADS),
            sums=zeros(batch_size, _SUMS),
            terms=zeros(len(groups()), _HEAD_TERMS + HEADS),
            gradients=zeros(fragments),
            is_touched=np.zeros(fragments, bool),
        )
        for block in range(len(model.own_rows))
    ]
