"""Lists of moves to try best first. An item is `priority << 8 | action`."""

from plyground.envs.arrays import Words
from plyground.envs.board_rules import PASS
from plyground.envs.compiled.bits import count_bits
from plyground.envs.compiled.kernel import kernel
from plyground.envs.compiled.streams import random_index

FIRST_PRIORITY = 1 << 50


@kernel(inline=True)
def ranked(action: int, priority: int) -> int:
    return priority << 8 | action


@kernel(inline=True)
def take_best(moves: Words, taken: int, count: int) -> int:
    """Swap the best of `moves[taken:count]` to the front of that range, and return its action.

    Most nodes are cut off after a move or two, so sorting them all would be wasted.
    """
    best = moves[taken]
    for index in range(taken + 1, count):
        other = moves[index]
        moves[index] = min(best, other)
        best = max(best, other)
    moves[taken] = best
    return int(best & 0xFF)


@kernel
def shuffle_moves(moves: Words, allowed: int, stream: Words) -> int:
    """List plain actions in random order, so that the seed breaks ties. Returns the count."""
    count = count_bits(allowed)
    moves[0] = PASS
    for index in range(count):
        moves[index] = random_index(stream, allowed)
        allowed ^= 1 << moves[index]
    return max(count, 1)


@kernel(inline=True)
def move_to_front(moves: Words, index: int) -> None:
    for earlier in range(index, 0, -1):
        moves[earlier], moves[earlier - 1] = moves[earlier - 1], moves[earlier]
