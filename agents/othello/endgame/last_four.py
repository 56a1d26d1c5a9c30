"""The last four squares, with a kernel for each. `near_end.py` explains the `bar`."""

import numpy as np

from plyground.envs.compiled.bits import (
    count_bits,
    lowest_bit,
    lowest_index,
    shift_right,
    without_lowest,
    wrapping_multiply,
)
from plyground.envs.compiled.kernel import kernel
from plyground.envs.othello.bitboards import (
    FILE_A,
    FILE_H,
    RAYS,
    final_score,
    flips,
    moves,
)

BELOW_ANY_SCORE = -65


@kernel(inline=True)
def lone_squares(empty: int) -> int:
    """The empty squares that touch no other. Who fills one has the last move in its region."""
    beside = ((empty << 1) & ~FILE_A) | (shift_right(empty, 1) & ~FILE_H)
    row = empty | beside
    return empty & ~(beside | row << 8 | shift_right(row, 8))


@kernel
def solve_few(own: int, other: int, legal: int, bar: int) -> int:
    """Any position, with no short cut: for the rare ones that the kernels below leave out."""
    if legal == 0:
        legal = moves(other, own)
        return -solve_few(other, own, legal, -bar) if legal else final_score(own, other)
    best = BELOW_ANY_SCORE
    while legal and best <= bar:
        flipped = flips(own, other, lowest_index(legal))
        theirs, mine = other ^ flipped, own | flipped | lowest_bit(legal)
        best = max(best, -solve_few(theirs, mine, moves(theirs, mine), -bar))
        legal = without_lowest(legal)
    return best


@kernel(inline=True)
def best_of_four(own: int, other: int, legal: int, bar: int) -> int:
    lone, best = lone_squares(~(own | other)), BELOW_ANY_SCORE
    while legal and best <= bar:
        move = lowest_bit(legal & lone or legal)
        legal ^= move
        flipped = flips(own, other, lowest_index(move))
        best = max(best, -_test_three(other ^ flipped, own | flipped | move, -bar))
    return best


@kernel(inline=True)
def _test_three(own: int, other: int, bar: int) -> int:
    best = _best_of_three(own, other, bar)
    if best != BELOW_ANY_SCORE:
        return best
    best = _best_of_three(other, own, -bar)
    return final_score(own, other) if best == BELOW_ANY_SCORE else -best


@kernel
def _best_of_three(own: int, other: int, bar: int) -> int:
    """The mover's best, or `BELOW_ANY_SCORE` without a move."""
    empty = ~(own | other)
    first = lowest_index(lone_squares(empty) or empty)
    rest = empty ^ 1 << first
    second, third = lowest_index(rest), lowest_index(without_lowest(rest))
    # The three are worked out side by side, which is sooner done than listing the legal moves.
    flipped = flips(own, other, first)
    by_second, by_third = flips(own, other, second), flips(own, other, third)
    best = BELOW_ANY_SCORE
    for _ in range(3):
        if flipped:
            mine = own | flipped | 1 << first
            best = max(best, -_test_two(other ^ flipped, mine, second, third, -bar))
            if best > bar:
                break
        first, second, third, flipped, by_second = second, third, first, by_second, by_third
    return best


@kernel(inline=True)
def _test_two(own: int, other: int, first: int, second: int, bar: int) -> int:
    best = _best_of_two(own, other, first, second, bar)
    if best != BELOW_ANY_SCORE:
        return best
    best = _best_of_two(other, own, first, second, -bar)
    return final_score(own, other) if best == BELOW_ANY_SCORE else -best


@kernel(inline=True)
def _best_of_two(own: int, other: int, first: int, second: int, bar: int) -> int:
    best = BELOW_ANY_SCORE
    flipped, by_second = flips(own, other, first), flips(own, other, second)
    if flipped:
        best = -_test_one(other ^ flipped, second, -bar)
    if best <= bar and by_second:
        best = max(best, -_test_one(other ^ by_second, first, -bar))
    return best


@kernel(inline=True)
def _test_one(own: int, square: int, bar: int) -> int:
    # The difference on 63 squares is odd, and the last one decides the rest.
    difference = 2 * count_bits(own) - 63
    gained = _count_last_flips(own, square)
    if gained:
        return difference + 2 * gained + 1
    unfilled = difference + 1 if difference > 0 else difference - 1
    if unfilled < bar:
        return unfilled
    lost = _count_last_flips(~own, square)
    return difference - 2 * lost - 1 if lost else unfilled


def _line_flips(discs: int, place: int) -> int:
    """How many turn over when the owner of `discs` fills the last place of a line of eight."""
    before = [place - other - 1 for other in range(place) if discs >> other & 1]
    after = [other - place - 1 for other in range(place + 1, 8) if discs >> other & 1]
    return min(before, default=0) + min(after, default=0)


_LINE_FLIPS = np.array(
    [[_line_flips(discs, place) for place in range(8)] for discs in range(256)], np.uint8
)
_DIAGONALS = np.ascontiguousarray((RAYS[:, 0] | RAYS[:, 1])[:, 2:])
# A product with this gathers file a in the top byte, as one with `FILE_A` gathers a diagonal.
_GATHER_FILE = 0x0102040810204080


@kernel(inline=True)
def _count_last_flips(discs: int, square: int) -> int:
    """With one square left, one player's discs say where the other's are, so a table can count."""
    row, column = square >> 3 & 7, square & 7
    file = wrapping_multiply(discs >> column & FILE_A, _GATHER_FILE)
    count = np.int64(_LINE_FLIPS[discs >> 8 * row & 0xFF, column])
    count += _LINE_FLIPS[shift_right(file, 56), row]
    for way in range(2):
        diagonal = wrapping_multiply(discs & _DIAGONALS[square, way], FILE_A)
        count += _LINE_FLIPS[shift_right(diagonal, 56), column]
    return int(count)
