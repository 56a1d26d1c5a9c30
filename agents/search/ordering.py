"""Lists of moves to try best first. An item holds a priority above an action."""

from plyground.agents.spaces.space import Space
from plyground.envs.arrays import Words
from plyground.envs.compiled.kernel import kernel

ACTION_BITS = 20
FIRST_PRIORITY = 1 << 39
_SORTED = 12


@kernel(inline=True)
def ranked(action: int, priority: int) -> int:
    return priority << ACTION_BITS | action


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
    return int(best & (1 << ACTION_BITS) - 1)


@kernel(inline=True)
def move_to_front(moves: Words, index: int) -> None:
    for earlier in range(index, 0, -1):
        moves[earlier], moves[earlier - 1] = moves[earlier - 1], moves[earlier]


@kernel(inline=True)
def sorted_until(space: Space, taken: int, count: int) -> int:
    """The `count` for `take_best`. Among hundreds of moves, sorting pays only for the first few."""
    return count if space.is_board or taken < _SORTED else taken + 1
