"""What the solver knows without its table: stable discs, and the last few moves."""

import numpy as np

from plyground.agents.search.budget import Budget
from plyground.envs.compiled import lanes
from plyground.envs.compiled.bits import count_bits, lowest_bit, lowest_index, without_lowest, word
from plyground.envs.compiled.kernel import kernel
from plyground.envs.othello.bitboards import RAYS, STEPS, final_score, flips, moves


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


BELOW_ANY_SCORE = -65

_QUADRANTS = [word(0x0F0F0F0F << shift) for shift in (0, 4, 32, 36)]
QUADRANT_OF = np.array([next(q for q in _QUADRANTS if q >> s & 1) for s in range(64)], np.int64)


@kernel(inline=True)
def odd_quadrants(empty: int) -> int:
    """The quadrants with an odd number of empty squares: who moves there first may move last."""
    odd = 0
    while empty:
        odd ^= QUADRANT_OF[lowest_index(empty)]
        empty = without_lowest(empty)
    return odd


@kernel(inline=True)
def _solve_one(own: int, other: int, square: int) -> int:
    # With one square left, the mover's 63-disc difference is odd, and the square decides the rest.
    difference = 2 * count_bits(own) - 63
    gained = count_bits(flips(own, other, square))
    if gained:
        return difference + 2 * gained + 1
    lost = count_bits(flips(other, own, square))
    if lost:
        return difference - 2 * lost - 1
    return difference + 1 if difference > 0 else difference - 1


@kernel(inline=True)
def _best_of_two(own: int, other: int, empty: int, beta: int) -> int:
    """The mover's best score with two squares left, or `BELOW_ANY_SCORE` without a move."""
    best = BELOW_ANY_SCORE
    square, last = lowest_index(empty), lowest_index(without_lowest(empty))
    for _ in range(2):
        flipped = flips(own, other, square)
        if flipped:
            best = max(best, -_solve_one(other ^ flipped, own | flipped | (1 << square), last))
            if best >= beta:
                break
        square, last = last, square
    return best


@kernel
def _solve_two(own: int, other: int, alpha: int, beta: int) -> int:
    empty = ~(own | other)
    best = _best_of_two(own, other, empty, beta)
    if best != BELOW_ANY_SCORE:
        return best
    best = _best_of_two(other, own, empty, -alpha)
    return final_score(own, other) if best == BELOW_ANY_SCORE else -best


@kernel
def solve_shallow(budget: Budget, own: int, other: int, alpha: int, beta: int, odd: int) -> int:
    """The fail-soft exact score, trying moves in `odd` quadrants first."""
    if not budget.spend():
        return 0
    legal = moves(own, other)
    if legal == 0:
        if moves(other, own) == 0:
            return final_score(own, other)
        return -solve_shallow(budget, other, own, -beta, -alpha, odd)
    two_will_be_left = count_bits(own | other) == 61
    best = BELOW_ANY_SCORE
    while legal:
        preferred = legal & odd
        move = lowest_bit(preferred if preferred else legal)
        legal ^= move
        square = lowest_index(move)
        flipped = flips(own, other, square)
        next_own, next_other = other ^ flipped, own | flipped | move
        if two_will_be_left:
            value = -_solve_two(next_own, next_other, -beta, -alpha)
        else:
            next_odd = odd ^ QUADRANT_OF[square]
            value = -solve_shallow(budget, next_own, next_other, -beta, -alpha, next_odd)
        if value >= beta:
            return value
        best = max(best, value)
        alpha = max(alpha, value)
    return best
