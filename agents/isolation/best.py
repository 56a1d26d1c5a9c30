"""Isolation's `best`: a short alpha-beta for a guess, and then an attempt to prove a win.

A knight changes colour with every move, so one player always has first pick of the squares that
both can reach: the first player if the two start on one colour, and otherwise the second.

Asking only who wins is so much cheaper than asking for a value that the proof succeeds several
moves before alpha-beta sees the end. There is no table: knights seldom transpose.
"""

import math

import numpy as np

from plyground.agents.isolation.evaluators import Reach, make_reach
from plyground.agents.search.alphabeta import AlphaBeta
from plyground.agents.search.best import DEFAULT_SECONDS, seconds_a_move
from plyground.agents.search.budget import Budget, make_budget
from plyground.agents.search.negamax import negamax_fields
from plyground.agents.search.ordering import FIRST_PRIORITY, ranked, take_best
from plyground.agents.search.searcher import Search, Searcher, search_fields
from plyground.envs.arrays import Words
from plyground.envs.compiled.bits import count_bits, lowest_bit, lowest_index, without_lowest, word
from plyground.envs.compiled.kernel import kernel
from plyground.envs.compiled.objects import Compiled
from plyground.envs.isolation.game import Isolation
from plyground.envs.isolation.rules import MAX_SQUARES, UNPLACED, IsolationRules, Knights


class Placement(Compiled):
    """
    Attributes:
        light: A bitboard of the squares of one colour.
        centre: A bitboard of one square. On 7 x 7 it leaves the fewest winning replies.
    """

    rules: IsolationRules
    light: int
    centre: int

    @kernel
    def favoured(self, position: Knights, allowed: int) -> int:
        """The `allowed` moves that are worth a search: all of them once the piece is placed."""
        own, other, blocked = position
        if own != UNPLACED:
            return allowed
        if other == UNPLACED:
            return allowed & self.centre or allowed
        opposite = ~self.light if self.light >> other & 1 else self.light
        # On 7 x 7 the other colour loses only a knight's move from a piece in the centre.
        return allowed & opposite & ~self.rules.moves(other, blocked) or allowed


def make_placement(rules: IsolationRules) -> Placement:
    width, height = rules.width, rules.height
    light = (square for square in range(width * height) if sum(divmod(square, width)) % 2)
    return Placement(
        rules=rules,
        light=word(sum(1 << square for square in light)),
        centre=word(1 << width * (height // 2) + width // 2),
    )


# Before a proof, the guess gets this share of the budget.
_GUESS_SHARE = 1 / 8
_DENIAL_PRIORITY = 3
# A proof with this many blank squares takes about this many nodes, and each further one more.
_PROOF_BLANKS, _PROOF_NODES, _PROOF_GROWTH = 38, 15_000, 1.5
_NANOSECONDS_A_NODE = 30


class ProofSearch(Search):
    """
    Attributes:
        guesser: Shares this search's space, budget and result.
        moves: (blanks, slot) the moves being tried.
        proof_blanks: With more blank squares than this, no proof is attempted.
    """

    rules: IsolationRules
    reach: Reach
    placement: Placement
    guesser: AlphaBeta
    moves: Words
    proof_blanks: int

    @kernel
    def search(self, position: Knights, allowed: int) -> None:
        proves = self.rules.blanks(position) <= self.proof_blanks
        separated = self._are_separated(position)
        self.budget.allow(_GUESS_SHARE if proves or separated else 1.0)
        favoured = self.placement.favoured(position, allowed)
        self.guesser.search(position, favoured)
        self.budget.allow(1.0)
        value, win = self.result.value, self.rules.win_bonus
        decided = value >= win or (value <= -win and favoured == allowed)
        if separated:
            self._walk_longest_path(position, allowed)
        elif proves and not decided:
            self._prove(position, allowed)
        # A guess that only the favoured moves lose proves nothing.
        self.result.proven = decided or ((separated or proves) and not self.budget.exhausted)

    @kernel(inline=True)
    def _are_separated(self, position: Knights) -> bool:
        own, other, blocked = position
        region = self.reach.jumps.region(self.rules.moves(own, blocked), blocked)
        return region & self.rules.moves(other, blocked) == 0

    @kernel
    def _walk_longest_path(self, position: Knights, allowed: int) -> None:
        _, other, blocked = position
        longest, action = _longest(self, allowed, blocked, 0)
        if longest == 0:
            return
        self.result.choose(action, self.result.value)
        others, _ = _longest(self, self.rules.moves(other, blocked), blocked, 0)
        if not self.budget.exhausted:
            wins = longest > others
            plies = 2 * others + 1 if wins else 2 * longest
            value = self.rules.win_bonus + 1 + self.rules.blanks(position) - plies
            self.result.choose(action, value if wins else -value)
            self.result.depth = plies

    @kernel
    def _prove(self, position: Knights, allowed: int) -> None:
        """Choose the first move, from the guess on, that is not proven to lose."""
        rules, budget, result = self.rules, self.budget, self.result
        moves, count = self.moves[rules.blanks(position)], 0
        guess = result.line[0]
        while allowed:
            action = lowest_index(allowed)
            allowed = without_lowest(allowed)
            room = self.reach.room(action, position.blocked)
            moves[count] = ranked(action, FIRST_PRIORITY if action == guess else room)
            count += 1
        for taken in range(count):
            action, nodes_before = take_best(moves, taken, count), budget.nodes
            loses = _wins(self, rules.play(position, action))
            if budget.exhausted:
                if action != guess:
                    result.choose(action, result.value)
                return
            if not loses:
                result.choose(action, rules.win_bonus)
                return
            moves[taken] = ranked(action, budget.nodes - nodes_before)
        # All is lost, so play the move whose refutation was the hardest to find.
        result.choose(take_best(moves, 0, count), -rules.win_bonus)


@kernel
def _wins(search: ProofSearch, position: Knights) -> bool:
    """Whether the mover wins. It means nothing once the budget is exhausted."""
    rules = search.rules
    own, other, blocked = position
    legal, replies = rules.moves(own, blocked), rules.moves(other, blocked)
    if legal == 0 or not search.budget.spend():
        return False
    if without_lowest(replies) == 0 and replies & ~legal == 0:
        return True
    blanks = rules.blanks(position)
    moves, count = search.moves[blanks], 0
    while legal:
        action = lowest_index(legal)
        legal = without_lowest(legal)
        onward = rules.moves(action, blocked)
        # A square loses if it has no way on, or only one that the other can take.
        if without_lowest(onward) == 0 and onward & ~replies == 0:
            continue
        priority = count_bits(search.reach.jumps.spread(onward) & ~blocked)
        priority += _DENIAL_PRIORITY * (replies >> action & 1)
        moves[count] = ranked(action, priority)
        count += 1
    for taken in range(count):
        if not _wins(search, rules.play(position, take_best(moves, taken, count))):
            return True
        if search.budget.exhausted:
            break
    return False


@kernel
def _longest(search: ProofSearch, moves: int, blocked: int, known: int) -> tuple[int, int]:
    """The length and first move of the longest path, or 0 if none is longer than `known`."""
    longest = first = 0
    room = count_bits(search.reach.jumps.region(moves, blocked))
    while moves and room > max(longest, known) and search.budget.spend():
        square, after = lowest_index(moves), blocked | lowest_bit(moves)
        onward, _ = _longest(
            search, search.rules.moves(square, after), after, max(longest, known) - 1
        )
        if 1 + onward > max(longest, known):
            longest, first = 1 + onward, square
        moves = without_lowest(moves)
    return longest, first


def make_proof_search(game: Isolation, budget: Budget) -> Searcher:
    shared, reach = search_fields(game, budget), make_reach(game)
    nodes = max(min(budget.max_nodes, budget.max_nanoseconds / _NANOSECONDS_A_NODE), 1)
    search = ProofSearch(
        **shared,
        rules=game.rules,
        reach=reach,
        placement=make_placement(game.rules),
        guesser=AlphaBeta(**negamax_fields(shared, reach, table=False)),
        moves=np.zeros((MAX_SQUARES + 1, MAX_SQUARES), np.int64),
        proof_blanks=_PROOF_BLANKS + round(math.log(nodes / _PROOF_NODES, _PROOF_GROWTH)),
    )
    return Searcher(game, search)


def make_best(
    game: Isolation,
    *,
    time: float = DEFAULT_SECONDS,
    clock: float | None = None,
    book: str | bool = False,
) -> Searcher:
    """Proves who wins as early as it can, and plays its longest path once cut off."""
    budget = make_budget(None, None, seconds_a_move(game, time, clock))
    return make_proof_search(game, budget).with_book(book).with_clock(clock)
