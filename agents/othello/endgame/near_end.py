"""The last dozen squares or so, where a solve spends most of its time.

Scores are even, so a search asks whether one is above or below an odd number, the `bar`. It
returns a bound on the score that lies on the same side. `stable` holds discs of either player
that are already known never to flip.
"""

import numpy as np

from plyground.agents.othello.endgame.last_four import (
    BELOW_ANY_SCORE,
    best_of_four,
    lone_squares,
    solve_few,
)
from plyground.agents.othello.endgame.stability import exposed_squares, grow_stable
from plyground.agents.search.budget import Budget
from plyground.agents.search.ordering import ranked, take_best
from plyground.envs.arrays import Words, aligned_array
from plyground.envs.compiled.bits import (
    count_bits,
    lowest_bit,
    lowest_index,
    prefetch,
    shift_right,
    without_lowest,
    word,
    wrapping_multiply,
)
from plyground.envs.compiled.kernel import kernel
from plyground.envs.compiled.objects import Compiled
from plyground.envs.othello.bitboards import (
    CORNERS,
    FILE_A,
    FILE_H,
    RANK_1,
    RANK_8,
    final_score,
    flips,
    moves,
)
from plyground.envs.othello.rules import Discs, OthelloRules

# A position that is tested here has no more empty squares than this.
_MOST_EMPTIES = 15
# The cache is small, and its entries are prefetched, since the network crowds it out.
_CACHE_BITS = 14
_OWN, _OTHER, _LOW, _HIGH, _FIELDS = range(5)
_OWN_HASH, _OTHER_HASH = word(0x9E3779B97F4A7C15), word(0xBF58476D1CE4E5B9)
_SLACK_PER_AGE = 256

EDGES = FILE_A | FILE_H | RANK_1 | RANK_8
_REPLY, _EDGE_REPLY, _CORNER_REPLY, _LONE_REPLY, _LONE_MOVE = 256, 60, 200, 130, 80
# Stable discs are counted if one disc in `_SPARE` is to spare for each empty square.
_SPARE, _STABILITY_ROUNDS = 20, 3


class NearEnd(Compiled):
    """Positions with three squares left or fewer are not counted as nodes.

    Attributes:
        cache: (entry, field) bounds on the scores of recent positions, widened by `slack`.
        slack: Grows with `forget`, which leaves older bounds too wide to settle anything.
        moves: (empties, slot) the moves being tried.
        children: (empties, action, 2) what each of them flips, and the replies to it.
    """

    rules: OthelloRules
    budget: Budget
    cache: Words
    moves: Words
    children: Words
    slack: int = _SLACK_PER_AGE

    @kernel(inline=True)
    def forget(self) -> None:
        self.slack += _SLACK_PER_AGE

    @kernel(inline=True)
    def test(self, own: int, other: int, legal: int, bar: int, stable: int) -> int:
        if count_bits(~(own | other)) > 4:
            return _test_sorted(self, own, other, legal, bar, stable)
        return solve_few(own, other, legal, bar)

    @kernel(inline=True)
    def priority(self, position: Discs, action: int, replies: int) -> int:
        """Fewest replies first: those moves tend to be good, and their trees are small."""
        lone = lone_squares(~(position.own | position.other))
        priority = self.rules.order_hint(position, action) + _LONE_MOVE * (lone >> action & 1)
        priority -= _REPLY * count_bits(replies) + _CORNER_REPLY * count_bits(replies & CORNERS)
        priority -= _EDGE_REPLY * count_bits(replies & EDGES)
        return priority - _LONE_REPLY * count_bits(replies & lone)


def make_near_end(budget: Budget) -> NearEnd:
    return NearEnd(
        rules=OthelloRules(),
        budget=budget,
        cache=aligned_array((1 << _CACHE_BITS, _FIELDS), np.int64),
        moves=np.zeros((_MOST_EMPTIES + 1, _MOST_EMPTIES), np.int64),
        children=np.zeros((_MOST_EMPTIES + 1, 64, 2), np.int64),
    )


@kernel(inline=True)
def more_stable(own: int, other: int, bar: int, stable: int) -> int:
    """Add more of the other's discs to `stable`, if enough of them might keep the score down."""
    empty = ~(own | other)
    # A cut-off needs (64 - bar) / 2 of them, and each empty square unsettles some.
    if 2 * count_bits(other) * _SPARE < (64 - bar) * (_SPARE + count_bits(empty)):
        return stable
    exposed, grown = exposed_squares(empty), stable & other
    for _ in range(_STABILITY_ROUNDS):
        grown = grow_stable(other, exposed, grown)
    return stable | grown


@kernel(inline=True)
def ceiling(other: int, stable: int) -> int:
    return 64 - 2 * count_bits(other & stable)


@kernel(inline=True)
def _slot(own: int, other: int) -> int:
    hashed = wrapping_multiply(own, _OWN_HASH) ^ wrapping_multiply(other, _OTHER_HASH)
    return shift_right(hashed, 64 - _CACHE_BITS)


@kernel
def _test_sorted(near: NearEnd, own: int, other: int, legal: int, bar: int, stable: int) -> int:
    if not near.budget.spend():
        return 0
    stable = more_stable(own, other, bar, stable)
    if ceiling(other, stable) < bar:
        return ceiling(other, stable)
    if legal == 0:
        legal = moves(other, own)
        if legal == 0:
            return final_score(own, other)
        return -_test_sorted(near, other, own, legal, -bar, stable)

    entry = near.cache[_slot(own, other)]
    low, high = entry[_LOW] - near.slack, entry[_HIGH] + near.slack
    if (entry[_OWN] == own) & (entry[_OTHER] == other) & ((low > bar) | (high < bar)):
        return int(low if low > bar else high)

    empties = count_bits(~(own | other))
    listed, children, count = near.moves[empties], near.children[empties], 0
    best = BELOW_ANY_SCORE
    for taken in range(count_bits(legal)):
        while legal:
            action, move = lowest_index(legal), lowest_bit(legal)
            legal ^= move
            flipped = flips(own, other, action)
            theirs, mine = other ^ flipped, own | flipped | move
            if empties > 5:
                prefetch(near.cache, _FIELDS * _slot(theirs, mine))
            replies = moves(theirs, mine)
            children[action, 0], children[action, 1] = flipped, replies
            listed[count] = ranked(action, near.priority(Discs(own, other), action, replies))
            count += 1
            # The rest are unlikely to beat a move that leaves one reply, so they can wait.
            if without_lowest(replies) == 0:
                break
        action = take_best(listed, taken, count) & 63
        flipped, replies = children[action, 0], children[action, 1]
        theirs, mine = other ^ flipped, own | flipped | 1 << action
        if empties > 5:
            best = max(best, -_test_sorted(near, theirs, mine, replies, -bar, stable))
        else:
            best = max(best, -_test_four(near.budget, theirs, mine, replies, -bar, stable))
        if best > bar:
            break
    if not near.budget.exhausted:
        low, high = (best, 64) if best > bar else (-64, best)
        entry[_OWN], entry[_OTHER] = own, other
        entry[_LOW], entry[_HIGH] = low + near.slack, high - near.slack
    return best


@kernel(inline=True)
def _test_four(budget: Budget, own: int, other: int, legal: int, bar: int, stable: int) -> int:
    budget.spend()
    most = ceiling(other, more_stable(own, other, bar, stable))
    if most < bar:
        return most
    sign = 1
    if legal == 0:
        own, other, legal, bar, sign = other, own, moves(other, own), -bar, -1
    return sign * best_of_four(own, other, legal, bar) if legal else final_score(other, own)
