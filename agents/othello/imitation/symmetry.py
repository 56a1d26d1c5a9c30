"""Turning bitboards over."""

import numpy as np

from plyground.envs.arrays import Words
from plyground.envs.compiled.bits import shift_right, swap_bytes
from plyground.envs.compiled.kernel import kernel
from plyground.envs.compiled.streams import combine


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
