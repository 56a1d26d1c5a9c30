"""Lists of moves to try best first. An item is `priority << 8 | action`."""

from plyground.envs.arrays import Words
from plyground.envs.compiled.kernel import kernel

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
