"""The inputs that describe a move. Each picks one row of a table.

The board is first turned so that the move lies in the triangle a1, d1, d4. All eight symmetries
of a move then have the same inputs. Stored weights depend on everything in this file.
"""

import functools
import math
from typing import NamedTuple

import numpy as np

from plyground.agents.othello.endgame.stability import stable_discs
from plyground.agents.othello.imitation.lookahead import SOLVED_EMPTIES, Lookahead, make_lookahead
from plyground.agents.othello.imitation.value import ImitationValue
from plyground.envs.arrays import Array
from plyground.envs.compiled import lanes
from plyground.envs.compiled.bits import count_bits, lowest_bit, lowest_index, without_lowest
from plyground.envs.compiled.kernel import kernel
from plyground.envs.compiled.objects import Compiled
from plyground.envs.othello.bitboards import CORNERS, face_move, flips, moves, neighbours

_MORE_THAN_ANY = 64


class Choices(NamedTuple):
    """One player's moves.

    Attributes:
        quiet: Those that flip no disc beside an empty square.
        safe: Those that open no corner to the other player.
        fewest_replies: The fewest moves that a safe one leaves the other player.
    """

    legal: int
    quiet: int
    safe: int
    fewest_replies: int


@kernel
def choices(own: int, other: int) -> Choices:
    empty, legal = ~(own | other), moves(own, other)
    closed_corners = CORNERS & ~moves(other, own)
    quiet, safe, fewest_replies, waiting = 0, 0, _MORE_THAN_ANY, legal
    while waiting:
        disc, flipped = lowest_bit(waiting), flips(own, other, lowest_index(waiting))
        replies = moves(other ^ flipped, own | flipped | disc)
        is_safe = replies & closed_corners == 0
        quiet |= disc * (flipped & neighbours(empty ^ disc) == 0)
        safe |= disc * is_safe
        fewest_replies = min(fewest_replies, count_bits(replies) if is_safe else _MORE_THAN_ANY)
        waiting = without_lowest(waiting)
    return Choices(legal, quiet, safe, fewest_replies)


@kernel(inline=True)
def region(seeds: int, empty: int) -> int:
    """The empty squares that are joined to `seeds`."""
    reached, before = seeds & empty, 0
    while reached != before:
        reached, before = neighbours(reached) & empty, reached
    return reached


@kernel
def odd_regions(empty: int, own_moves: int, other_moves: int) -> tuple[int, int, int]:
    """How many regions of odd size both players can enter, only the one, and only the other."""
    shared = own_alone = other_alone = 0
    while empty:
        squares = region(lowest_bit(empty), empty)
        empty ^= squares
        if count_bits(squares) & 1:
            shared += squares & own_moves != 0 and squares & other_moves != 0
            own_alone += squares & own_moves != 0 and squares & other_moves == 0
            other_alone += squares & own_moves == 0 and squares & other_moves != 0
    return shared, own_alone, other_alone


# As (rows, columns) from the move. Each is also taken in its three quarter turns.
_SURROUNDINGS = (
    ((0, 1), (0, 2), (0, 3), (0, 4), (0, 5)),
    ((1, 1), (2, 2), (3, 3), (4, 4), (5, 5)),
    ((0, 1), (1, 0), (1, 1), (1, 2), (2, 1)),
    ((-1, 0), (-1, 1), (0, 1), (1, 1), (1, 0)),
)
_LOCAL_INPUTS = 16
_MAPS, _PAIRS = 5, 21
MOVE_INPUTS = _LOCAL_INPUTS + 8 * _MAPS + _PAIRS
# A rank of a map has this many codes, and so has a pair of counts.
CODES, _LEVELS = 256, 16
_MOST_DISCS = 36.0
_TRIANGLE = [8 * row + column for row in range(3) for column in range(row, 4)]


class MoveReader(Compiled):
    """Reads a move's inputs into `rows`, after its `lookahead` has evaluated the moves.

    Attributes:
        place_values: (move, square, local input) what a disc adds to each base-3 code.
        first_rows: (move, local input)
    """

    lookahead: Lookahead
    place_values: Array
    first_rows: Array
    rows: Array
    filled: int = 0

    @kernel
    def read(self, own: int, other: int, square: int) -> None:
        self.filled = 0
        self._read_lookahead(square, 64 - count_bits(own | other))
        own, other, square = face_move(own, other, square)
        self._read_surroundings(own, other, square)

        disc, flipped = 1 << square, flips(own, other, square)
        my_earlier_moves, their_earlier_moves = moves(own, other), moves(other, own)
        own, other = own | flipped | disc, other ^ flipped
        mine, theirs = choices(own, other), choices(other, own)
        for squares in (own, other, mine.legal, theirs.legal, flipped):
            for rank in range(8):
                self._add((squares >> 8 * rank) & 0xFF)
        self._read_discs(own, other, disc, flipped)
        self._read_place(square, ~(own | other), mine, theirs, their_earlier_moves & disc != 0)
        self._read_changes(mine, my_earlier_moves & ~disc)
        self._read_changes(theirs, their_earlier_moves & ~disc)
        self._read_balance(mine, theirs)

    @kernel(inline=True)
    def _read_lookahead(self, square: int, empties: int) -> None:
        value, best = self.lookahead.values[square], self.lookahead.best
        stage = (
            empties // 2 if empties <= SOLVED_EMPTIES else SOLVED_EMPTIES // 2 + 1 + empties // 8
        )
        self._pair(stage, _level(best - value, _LEVELS - 1))
        self._pair(_signed_level(value), _signed_level(best))

    @kernel(inline=True)
    def _read_discs(self, own: int, other: int, disc: int, flipped: int) -> None:
        empty = ~(own | other)
        frontier, stable = neighbours(empty), stable_discs(own, empty)
        self._pair(count_bits(flipped), count_bits(empty) // 4)
        self._counts(flipped & frontier, flipped & neighbours(disc))
        self._counts(own & frontier, other & frontier)
        self._pair(count_bits(stable) // 3, count_bits(stable_discs(other, empty)) // 3)
        self._counts(stable & (flipped | disc), flipped & ~stable)

    @kernel(inline=True)
    def _read_place(
        self, square: int, empty: int, mine: Choices, theirs: Choices, was_contested: bool
    ) -> None:
        """The move's square, the region that it leaves, and the parity of all regions."""
        place, empties = 4 * (square >> 3) + (square & 7), count_bits(empty)
        beside = neighbours(1 << square) & empty
        around = region(beside, empty)
        access = 2 * (around & mine.legal != 0) + (around & theirs.legal != 0)
        shared, mine_alone, theirs_alone = odd_regions(empty, mine.legal, theirs.legal)
        self._pair(place, empties // 4)
        self._pair(place, 8 * was_contested + count_bits(beside))
        self._pair(count_bits(around), 8 * was_contested + 4 * (empties & 1) + access)
        self._counts(around & mine.safe, around & theirs.safe)
        self._pair(2 * shared + (empties & 1), 4 * min(mine_alone, 3) + min(theirs_alone, 3))

    @kernel(inline=True)
    def _read_changes(self, now: Choices, earlier: int) -> None:
        self._counts(now.legal & ~earlier, earlier & ~now.legal)
        self._counts(now.safe & ~earlier, now.quiet & ~earlier)

    @kernel(inline=True)
    def _read_balance(self, mine: Choices, theirs: Choices) -> None:
        self._counts(mine.safe, theirs.safe)
        self._counts(mine.quiet & mine.safe, theirs.quiet & theirs.safe)
        self._counts(mine.safe & ~theirs.legal, theirs.safe & ~mine.legal)
        self._counts(mine.legal & CORNERS, theirs.legal & CORNERS)
        self._pair(mine.fewest_replies, theirs.fewest_replies)

    @kernel(inline=True)
    def _read_surroundings(self, own: int, other: int, square: int) -> None:
        codes = lanes.load(self.first_rows, _LOCAL_INPUTS * square, _LOCAL_INPUTS)
        for cell in range(64):
            digit = np.int32((own >> cell & 1) + 2 * (other >> cell & 1))
            start = _LOCAL_INPUTS * (64 * square + cell)
            codes += lanes.repeat(digit, codes) * lanes.load(
                self.place_values, start, _LOCAL_INPUTS
            )
        lanes.store(self.rows, MOVE_INPUTS - _LOCAL_INPUTS, codes)

    @kernel(inline=True)
    def _add(self, code: int) -> None:
        self.rows[self.filled] = CODES * self.filled + code
        self.filled += 1

    @kernel(inline=True)
    def _pair(self, first: int, second: int) -> None:
        self._add(_LEVELS * min(first, _LEVELS - 1) + min(second, _LEVELS - 1))

    @kernel(inline=True)
    def _counts(self, first: int, second: int) -> None:
        self._pair(count_bits(first), count_bits(second))


@kernel(inline=True)
def _level(discs: float, highest: int) -> int:
    """Finer near zero, and 0 for zero alone. A value that is not a number gets 0 too."""
    return math.ceil(min(highest * math.sqrt(discs / _MOST_DISCS), highest)) if discs > 0 else 0


@kernel(inline=True)
def _signed_level(discs: float) -> int:
    middle = _LEVELS // 2 - 1
    return middle + _level(discs, middle) - _level(-discs, middle)


@functools.cache
def _surroundings() -> tuple[Array, Array, int]:
    place_values = np.zeros((32, 64, _LOCAL_INPUTS), np.int32)
    first_rows = np.zeros((32, _LOCAL_INPUTS), np.int32)
    used = CODES * (MOVE_INPUTS - _LOCAL_INPUTS)
    quarter_turn = np.array([[0, 1], [-1, 0]])
    shapes = [s @ np.linalg.matrix_power(quarter_turn, n) for s in _SURROUNDINGS for n in range(4)]
    for move in _TRIANGLE:
        for index, shape in enumerate(shapes):
            cells = shape + divmod(move, 8)
            squares = cells[((cells >= 0) & (cells < 8)).all(axis=1)] @ (8, 1)
            place_values[move, squares, index] = 3 ** np.arange(len(squares))
            first_rows[move, index] = used
            used += 3 ** len(squares)
    place_values.flags.writeable = first_rows.flags.writeable = False
    return place_values, first_rows, used


def move_row_count() -> int:
    return _surroundings()[2]


def make_move_reader(value: ImitationValue) -> MoveReader:
    place_values, first_rows, _ = _surroundings()
    rows = np.zeros(MOVE_INPUTS, np.int32)
    return MoveReader(
        lookahead=make_lookahead(value), place_values=place_values, first_rows=first_rows, rows=rows
    )
