"""What a player sees in a position at a glance: quiet moves, safe moves, regions of empties."""

from typing import NamedTuple

from plyground.envs.compiled.bits import count_bits, lowest_bit, lowest_index, without_lowest
from plyground.envs.compiled.kernel import kernel
from plyground.envs.othello.bitboards import CORNERS, flips, moves, neighbours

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
