"""Othello's moves and flips on bitboards. Bit `8 * row + column` is a square; bit 0 is a1.

The four lines through a square are the four lanes of one vector: a left shift steps up each
line, and a right shift steps down it.
"""

import numpy as np

from plyground.envs.arrays import Words
from plyground.envs.compiled import lanes
from plyground.envs.compiled.bits import count_bits, shift_right, swap_bytes, word
from plyground.envs.compiled.kernel import kernel
from plyground.envs.compiled.streams import combine

FILE_A, FILE_H = 0x0101010101010101, word(0x8080808080808080)
RANK_1, RANK_8 = 0xFF, word(0xFF << 56)
CORNERS = (FILE_A | FILE_H) & (RANK_1 | RANK_8)

_DIRECTIONS = ((0, 1), (1, 0), (1, 1), (1, -1))
STEPS = np.array([8 * rows + columns for rows, columns in _DIRECTIONS], np.int64)

# A disc on file a or h is never flipped sideways, so leaving those out stops a shift from wrapping.
_INNER_FILES = 0x7E7E7E7E7E7E7E7E
_FLIPPABLE = np.array([_INNER_FILES if columns else -1 for _, columns in _DIRECTIONS], np.int64)


def _ray(square: int, rows: int, columns: int) -> int:
    cells = ((square // 8 + step * rows, square % 8 + step * columns) for step in range(1, 8))
    return word(sum(1 << 8 * row + column for row, column in cells if 0 <= row < 8 > column >= 0))


# Shape (square, up or down, line): the squares from there to the edge.
RAYS = np.array(
    [
        [
            [_ray(square, way * rows, way * columns) for rows, columns in _DIRECTIONS]
            for way in (1, -1)
        ]
        for square in range(64)
    ],
    np.int64,
)


@kernel(inline=True)
def moves(own: int, other: int) -> int:
    """The empty squares at the end of a run of `other` that starts next to `own`."""
    step = lanes.load(STEPS, 0, 4)
    double_step = step + step
    starts = lanes.repeat(own, step)
    flippable = lanes.repeat(other, step) & lanes.load(_FLIPPABLE, 0, 4)
    # Runs grow by one disc twice and then by two discs twice, which reaches the longest: six.
    up = flippable & (starts << step)
    down = flippable & (starts >> step)
    up |= flippable & (up << step)
    down |= flippable & (down >> step)
    pairs_up = flippable & (flippable << step)
    pairs_down = pairs_up >> step
    up |= pairs_up & (up << double_step)
    down |= pairs_down & (down >> double_step)
    up |= pairs_up & (up << double_step)
    down |= pairs_down & (down >> double_step)
    ends: int = lanes.union((up << step) | (down >> step))
    return ends & ~(own | other)


@kernel(inline=True)
def flips(own: int, other: int, square: int) -> int:
    """The discs that turn over when `own` plays on `square`: none if the move is illegal."""
    step = lanes.load(STEPS, 0, 4)
    owns, gaps = lanes.repeat(own, step), lanes.repeat(~other, step)

    # Going up, subtracting 1 sets every bit below the first square that is not the other's.
    ray = lanes.load(RAYS, 8 * square, 4)
    stops = gaps & ray
    below = stops - lanes.repeat(1, step)
    up = lanes.where_nonzero(stops & ~below & owns, below & ray & ~stops)

    # Going down, smear that first square over all those beyond it.
    ray = lanes.load(RAYS, 8 * square + 4, 4)
    beyond = gaps & ray
    double_step = step + step
    beyond |= beyond >> step
    beyond |= beyond >> double_step
    beyond |= beyond >> (double_step + double_step)
    run = ray & ~beyond
    down = lanes.where_nonzero((run >> step) & owns & ray, run)
    flipped: int = lanes.union(up | down)
    return flipped


@kernel(inline=True)
def neighbours(discs: int) -> int:
    """The squares that touch one of `discs`."""
    row = discs | ((discs << 1) & ~FILE_A) | ((discs >> 1) & ~FILE_H)
    return row | (row << 8) | ((row >> 8) & ~RANK_8)


@kernel(inline=True)
def final_score(own: int, other: int) -> int:
    """The difference in discs, with the empty squares given to the winner."""
    own_discs, other_discs = count_bits(own), count_bits(other)
    if own_discs == other_discs:
        return 0
    return 64 - 2 * other_discs if own_discs > other_discs else 2 * own_discs - 64


@kernel(inline=True)
def _exchange(discs: int, places: int, lower: int) -> int:
    """Swap each bit of `lower` with the one `places` above it."""
    differing = (discs ^ shift_right(discs, places)) & lower
    return discs ^ differing ^ (differing << places)


@kernel(inline=True)
def mirror_files(discs: int) -> int:
    discs = _exchange(discs, 1, 0x5555555555555555)
    discs = _exchange(discs, 2, 0x3333333333333333)
    return _exchange(discs, 4, 0x0F0F0F0F0F0F0F0F)


@kernel(inline=True)
def transpose(discs: int) -> int:
    """Swap the two blocks off the diagonal: in the board, in each 4 x 4, and in each 2 x 2."""
    discs = _exchange(discs, 28, 0x00000000F0F0F0F0)
    discs = _exchange(discs, 14, 0x0000CCCC0000CCCC)
    return _exchange(discs, 7, 0x00AA00AA00AA00AA)


@kernel(inline=True)
def face_move(own: int, other: int, square: int) -> tuple[int, int, int]:
    """The image of a position and a move in which the move lies in the triangle a1, d1, d4."""
    row, column = square >> 3, square & 7
    if column > 3:
        own, other, column = mirror_files(own), mirror_files(other), 7 - column
    if row > 3:
        own, other, row = swap_bytes(own), swap_bytes(other), 7 - row
    turned = transpose(own), transpose(other)
    # A move on the diagonal has two such images, and the lesser stands for both.
    if row > column or (row == column and turned < (own, other)):
        return turned[0], turned[1], 8 * column + row
    return own, other, 8 * row + column


def position_keys(boards: Words) -> Words:
    """A 64-bit hash of each (own, other) pair, which its eight symmetries share."""
    keys = np.empty(len(boards), np.int64)
    _fill_keys(np.ascontiguousarray(boards), keys)
    return keys


@kernel
def _fill_keys(boards: Words, keys: Words) -> None:
    for row in range(len(boards)):
        own, other = boards[row, 0], boards[row, 1]
        least = combine(own, other)
        # Two reflections in turn pass through all eight images.
        for _ in range(4):
            own, other = transpose(own), transpose(other)
            least = min(least, combine(own, other))
            own, other = swap_bytes(own), swap_bytes(other)
            least = min(least, combine(own, other))
        keys[row] = least
