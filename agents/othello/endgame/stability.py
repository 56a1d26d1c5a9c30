"""Stable discs, which can never be flipped."""

import numpy as np

from plyground.envs.compiled import lanes
from plyground.envs.compiled.bits import word
from plyground.envs.compiled.kernel import kernel
from plyground.envs.othello.bitboards import RAYS, STEPS


def _with_room(way: int, line: int, distance: int) -> int:
    """The squares from which a line goes on for at least `distance` more."""
    lengths = [bin(int(ray) % 2**64).count("1") for ray in RAYS[:, way, line]]
    return word(sum(1 << square for square, length in enumerate(lengths) if length >= distance))


# Shape (distance 1, 2 or 4; up or down; line).
_ROOM = np.array(
    [[[_with_room(way, line, far) for line in range(4)] for way in (0, 1)] for far in (1, 2, 4)]
)
_LINE_ENDS = ~(_ROOM[0, 0] & _ROOM[0, 1])


@kernel(inline=True)
def exposed_squares(empty: int) -> lanes.Lanes:
    """For each of the four lines: the squares inside a line that has an empty square."""
    step = lanes.load(STEPS, 0, 4)
    open_lines, reach = lanes.repeat(empty, step), step
    for doubling in range(3):
        room_up = lanes.load(_ROOM, 8 * doubling, 4)
        room_down = lanes.load(_ROOM, 8 * doubling + 4, 4)
        open_lines |= ((open_lines & room_up) << reach) | ((open_lines & room_down) >> reach)
        reach += reach
    return open_lines & ~lanes.load(_LINE_ENDS, 0, 4)


@kernel(inline=True)
def grow_stable(discs: int, exposed: lanes.Lanes, stable: int) -> int:
    """Those of `discs` that touch one of their `stable` ones on every line that exposes them."""
    step = lanes.load(STEPS, 0, 4)
    known = lanes.repeat(stable, step)
    # A shift that wraps round the board lands on the end of a line, which is safe anyway.
    flippable: int = lanes.union(exposed & ~((known << step) | (known >> step)))
    return discs & ~flippable


@kernel
def stable_discs(discs: int, empty: int) -> int:
    """Those of `discs` that, on each line, fill it, end it or touch another stable one."""
    exposed, stable = exposed_squares(empty), 0
    while True:
        grown = grow_stable(discs, exposed, stable)
        if grown == stable:
            return stable
        stable = grown
