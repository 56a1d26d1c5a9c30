"""Far from the end, the pattern network guides the solver. It cannot change an exact score.

Most of a proof's cost is settled by which of several good moves it uses, so moves are sorted by an
estimate of that cost. And a selective solve, which trusts the network where it is far from the
`bar`, cheaply finds the likely score and moves for the exact one.
"""

import math

import numpy as np

from plyground.agents.othello.endgame.last_four import BELOW_ANY_SCORE
from plyground.agents.othello.endgame.near_end import EDGES, ceiling, more_stable
from plyground.agents.othello.endgame.solver import (
    MOST_UNGUIDED_EMPTIES,
    Endgame,
    empty_squares,
    endgame_fields,
    make_unguided_endgame,
)
from plyground.agents.othello.nn.evaluator import make_network
from plyground.agents.othello.nn.network import PatternNetwork
from plyground.agents.search.budget import Budget
from plyground.agents.search.ordering import ACTION_BITS, FIRST_PRIORITY, ranked, take_best
from plyground.agents.search.transpositions import MISSING, TranspositionTable, make_table
from plyground.envs.arrays import Floats
from plyground.envs.board_game import BoardGame
from plyground.envs.board_rules import PASS
from plyground.envs.compiled.bits import count_bits, lowest_index, without_lowest
from plyground.envs.compiled.kernel import kernel
from plyground.envs.othello.bitboards import CORNERS, neighbours
from plyground.envs.othello.rules import Discs

# Discs: at each level, how far from the bar the network is taken at its word. These hold at the
# usual number of empty squares, and grow with more.
_MARGINS, _USUAL_EMPTIES = (5.0, 9.0, 14.0, math.inf), 16
# The larger a solve, the more a wrong guess at its score costs beside the search for a better one.
_CAUTION_PER_EMPTY, _EMPTIES_FOR_CAUTION, _MOST_CAUTION = 0.2, 22, 1.6
_LEVELS = len(_MARGINS)
EXACT = _LEVELS - 1
# With fewer empty squares, a level costs too large a part of the exact solve to be worth it.
_EMPTIES_FOR_LEVEL = (13, 17, 21, 0)

_NEAR_EMPTIES, _EMPTIES_TO_CLAIM = 11, 13
# The network guides this many squares more close to the bar, and as many fewer far above it.
_SHIFTED_EMPTIES, _CLOSE_DISCS, _FAR_DISCS = 2, 8.0, 26.0
_NO_MOVE = 0xFF

# A cost is the logarithm of a proof's size, less a constant for each number of empty squares. It
# falls with the mover's lead over the bar, most of all while that is small enough to be an error.
_COST_PER_DISC, _COST_PER_DOUBTFUL_DISC, _DOUBTFUL_DISCS = -0.025, -0.11, 6.0
_COST_PER_USEFUL_DISC, _USEFUL_DISCS = -0.055, 14.0
_COST_OF_REPLIES = 0.95 * np.log1p(np.arange(64.0))
_COST_PER_EDGE_REPLY, _COST_PER_POTENTIAL_REPLY = 0.075, 0.06
_PRIORITY_PER_COST, _SET_ASIDE = -256, 1 << 30
# This far below the bar, a position will fail, and the order of its moves matters little.
_DISCS_TO_SORT, _DISCS_TO_LOOK_AHEAD = 16.0, 6.0
# Looking ahead pays for a proof of this size, counted in empty squares.
_SIZE_TO_LOOK_AHEAD, _SIZE_PER_DEPTH, _SIZE_PER_COST, _SIZE_SAVED_BY_GUESSING = 20, 4, 1.5, 3
_MOST_DEPTH = 3
_FIRST_BEAM, _BEAM = 0.8, 0.12


class Prover(Endgame):
    """
    Attributes:
        values: (empties, action) the network's value of each move, for the player who makes it.
        level: How little to take on trust, up to `EXACT`.
        caution: Widens every level's margin.
        guesses: Counts what was taken on trust. A result that adds none is exact at any level.
    """

    network: PatternNetwork
    table: TranspositionTable
    values: Floats
    level: int = EXACT
    caution: float = 1.0
    guesses: int = 0

    @kernel(inline=True)
    def forget(self) -> None:
        self.table.forget()
        self.near.forget()

    @kernel(inline=True)
    def estimate(self, position: Discs) -> float:
        return self.network.advantage(position.own, position.other)

    @kernel
    def score(self, position: Discs, allowed: int, guess: float) -> int:
        """Improve the guess, taking less and less on trust."""
        surplus = max(empty_squares(position) - _EMPTIES_FOR_CAUTION, 0)
        self.caution = min(1 + _CAUTION_PER_EMPTY * surplus, _MOST_CAUTION)
        for level in range(_LEVELS):
            if empty_squares(position) >= _EMPTIES_FOR_LEVEL[level]:
                self.level = level
                guess = float(self.close_in(position, allowed, guess, -64, 64, True))
        return int(guess)

    @kernel(inline=True)
    def test(self, position: Discs, allowed: int, bar: int, is_root: bool) -> int:
        return _prove(self, position, allowed, bar, float(bar), 0, is_root)


@kernel
def _prove(
    prover: Prover, position: Discs, legal: int, bar: int, guess: float, stable: int, is_root: bool
) -> int:
    """A root takes no short cuts, so that it finds a move; `legal` may then leave some out."""
    rules, table = prover.rules, prover.table
    own, other = position
    empties = empty_squares(position)
    shift = (guess - bar > _FAR_DISCS) - (abs(guess - bar) < _CLOSE_DISCS)
    if empties <= _NEAR_EMPTIES + _SHIFTED_EMPTIES * shift and not is_root:
        return prover.near.test(own, other, legal, bar, stable)
    if not prover.budget.spend():
        return 0
    if legal == 0:
        if not rules.can_pass(position):
            return rules.score(position)
        passed = rules.swap_sides(position)
        value = -_prove(prover, passed, rules.legal(passed), -bar, -guess, stable, False)
        prover.action = PASS
        return value
    stable = more_stable(own, other, bar, stable)
    if ceiling(other, stable) < bar and not is_root:
        return ceiling(other, stable)

    key, favourite, guesses = rules.key(position), _NO_MOVE, prover.guesses
    index = table.find(key)
    if index != MISSING:
        if not is_root and _settles(prover, index, bar):
            return int(np.float64(table.entries[index]["value"]))
        favourite = int(np.int64(table.entries[index]["action"]))

    best, best_action, count = BELOW_ANY_SCORE, PASS, 0
    if empties - 1 > _NEAR_EMPTIES:
        best, best_action, legal = _look_up_children(prover, position, legal, bar)
    listed, values = prover.moves[empties], prover.values[empties]
    margin = math.inf if is_root else _MARGINS[prover.level] * prover.caution
    margin *= (1 + empties / _USUAL_EMPTIES) / 2
    if best <= bar and legal:
        count = _sort_moves(prover, position, legal, bar, guess, margin, favourite)
        if count == 0:
            prover.guesses += 1
            return bar + 1

    height = empties - _EMPTIES_TO_CLAIM
    for taken in range(count):
        action = table.claims.take(rules, position, listed, taken, count, height)
        if values[action] + margin < bar:
            prover.guesses += 1
            value = bar - 1
        else:
            child = rules.play(position, action)
            value = -_prove(prover, child, rules.legal(child), -bar, -values[action], stable, False)
        if prover.budget.exhausted:
            return 0
        if value > best:
            best, best_action = value, action
            if best > bar:
                break
    level = EXACT if prover.guesses == guesses else prover.level
    # Where every move fell short, the bounds are too loose to say which was best.
    favourite = best_action if best > bar else favourite
    table.store(key, _LEVELS * empties + level, best, bar, bar, favourite)
    prover.action = best_action
    return best


@kernel(inline=True)
def _settles(prover: Prover, index: int, bar: int) -> bool:
    level = prover.table.entries[index]["depth"] % _LEVELS
    if level < prover.level or not prover.table.settles(index, bar, bar):
        return False
    prover.guesses += level != EXACT
    return True


@kernel(inline=True)
def _look_up_children(
    prover: Prover, position: Discs, legal: int, bar: int
) -> tuple[int, int, int]:
    """The best bound and move among those that the table settles, and the moves that it leaves."""
    rules, table = prover.rules, prover.table
    waiting = legal
    while waiting:
        table.prefetch(rules.key(rules.play(position, lowest_index(waiting))))
        waiting = without_lowest(waiting)
    best, best_action, waiting = BELOW_ANY_SCORE, PASS, legal
    while waiting and best <= bar:
        action = lowest_index(waiting)
        waiting = without_lowest(waiting)
        index = table.find(rules.key(rules.play(position, action)))
        if index != MISSING and _settles(prover, index, -bar):
            legal ^= 1 << action
            value = -int(np.float64(table.entries[index]["value"]))
            if value > best:
                best, best_action = value, action
    return best, best_action, legal


@kernel
def _sort_moves(
    prover: Prover,
    position: Discs,
    legal: int,
    bar: int,
    guess: float,
    margin: float,
    favourite: int,
) -> int:
    """Fill `moves` and `values`. Returns their number, or 0 if one clears the bar by `margin`."""
    empties = empty_squares(position)
    listed, values = prover.moves[empties], prover.values[empties]
    if prover.level == EXACT and guess < bar - _DISCS_TO_SORT:
        count = count_bits(legal)
        for slot in range(count):
            listed[slot], values[lowest_index(legal)] = lowest_index(legal), guess
            legal = without_lowest(legal)
        return count

    count, top = _list_moves(prover, position, legal, bar, margin)
    if top - margin > bar:
        return 0
    take_best(listed, 0, count)
    size = empties + _SIZE_PER_COST * _cost_of(listed[0])
    size -= 0 if prover.level == EXACT else _SIZE_SAVED_BY_GUESSING
    depth = min(int((size - _SIZE_TO_LOOK_AHEAD) / _SIZE_PER_DEPTH + 1), _MOST_DEPTH)
    if depth > 0 and count > 1 and top > bar - _DISCS_TO_LOOK_AHEAD:
        take_best(listed, 1, count)
        if _cost_of(listed[1]) <= _cost_of(listed[0]) + _FIRST_BEAM:
            _look_ahead(prover, position, count, bar, depth, _FIRST_BEAM)
    for slot in range(count):
        if listed[slot] & 0xFF == favourite:
            listed[slot] = ranked(favourite, FIRST_PRIORITY)
    return count


@kernel(inline=True)
def _cost_of(item: int) -> float:
    return (item >> ACTION_BITS) / _PRIORITY_PER_COST


@kernel(inline=True)
def _cost_of_lead(lead: float) -> float:
    cost = _COST_PER_DISC * lead + _COST_PER_USEFUL_DISC * min(lead, _USEFUL_DISCS)
    return cost + _COST_PER_DOUBTFUL_DISC * min(lead, _DOUBTFUL_DISCS)


@kernel
def _list_moves(
    prover: Prover, position: Discs, legal: int, bar: int, margin: float
) -> tuple[int, float]:
    """Rank moves by their own value and replies. Returns their number, and the highest value.

    It stops at a move that clears the bar by `margin`.
    """
    network, empties = prover.network, empty_squares(position)
    listed, values = prover.moves[empties], prover.values[empties]
    network.prepare_moves(position, legal, 0)
    count, top = 0, -math.inf
    while legal and top - margin <= bar:
        prover.budget.spend()
        action = lowest_index(legal)
        legal = without_lowest(legal)
        theirs, mine, replies = network.reader.position(count)
        values[action] = value = -network.judge(count)
        cost = _cost_of_lead(value - bar) + _COST_OF_REPLIES[count_bits(replies)]
        cost += _COST_PER_EDGE_REPLY * (count_bits(replies & EDGES) + count_bits(replies & CORNERS))
        cost += _COST_PER_POTENTIAL_REPLY * count_bits(neighbours(mine) & ~(theirs | mine))
        listed[count] = ranked(action, int(_PRIORITY_PER_COST * cost))
        count, top = count + 1, max(top, value)
    return count, top


@kernel
def _look_ahead(
    prover: Prover, position: Discs, count: int, bar: int, depth: int, beam: float
) -> float:
    """Rank the listed moves again, `depth` pairs of plies deeper, and return the least cost.

    A move costs the sum, over all replies, of the cheapest answer. Only the moves that seem to be
    within `beam` of the cheapest are looked into.
    """
    rules, listed = prover.rules, prover.moves[empty_squares(position)]
    take_best(listed, 0, count)
    if depth == 0 or prover.budget.exhausted:
        return _cost_of(listed[0])
    least, widest = math.inf, _cost_of(listed[0]) + beam
    for taken in range(count):
        action = take_best(listed, taken, count)
        if _cost_of(listed[taken]) > widest:
            listed[taken] -= _SET_ASIDE
            continue
        child, cost = rules.play(position, action), _cost_of(listed[taken])
        replies, total = rules.legal(child), 0.0
        while replies and (total == 0 or cost < least + _BEAM):
            answering = rules.play(child, lowest_index(replies))
            replies = without_lowest(replies)
            answers = rules.legal(answering)
            if answers:
                found, _ = _list_moves(prover, answering, answers, bar, math.inf)
                total += math.exp(_look_ahead(prover, answering, found, bar, depth - 1, _BEAM))
            else:
                value = prover.network.advantage(answering.own, answering.other)
                total += math.exp(_cost_of_lead(value - bar))
            cost = math.log(total)
        listed[taken] = ranked(action, int(_PRIORITY_PER_COST * cost))
        least = min(least, cost)
    return least


def make_endgame(
    game: BoardGame, budget: Budget, empties: int, network: PatternNetwork | None = None
) -> Endgame:
    """The solver for at most this many empty squares. By default the shipped network guides it."""
    if empties <= MOST_UNGUIDED_EMPTIES:
        return make_unguided_endgame(budget, empties)
    return Prover(
        **endgame_fields(budget, empties),
        network=network or make_network(game),
        table=make_table(min(empties - 3, 22)),
        values=np.zeros((65, 64)),
    )
