"""Alpha-beta below the root: fail-soft principal variation search, for any zero-sum game."""

import math
from typing import Any

import numpy as np

from plyground.agents.evaluators.evaluator import Evaluator
from plyground.agents.search.budget import MAX_DEPTH
from plyground.agents.search.depth_first import DepthFirstSearch, depth_first_fields
from plyground.agents.search.ordering import FIRST_PRIORITY, ranked, sorted_until
from plyground.agents.search.sharing import DEPTH_TO_CLAIM
from plyground.agents.search.transpositions import (
    MISSING,
    SURE,
    TranspositionTable,
    make_table,
    table_bits,
)
from plyground.envs.arrays import Words
from plyground.envs.board_rules import PASS, Position
from plyground.envs.compiled.kernel import kernel
from plyground.envs.compiled.streams import random_word

_NULL_WINDOW = 1e-6

# Nearer the leaves, sorting children by their evaluation costs more than it saves.
_DEPTH_TO_EVALUATE_CHILDREN = 3
_PRIORITY_PER_VALUE, _MOST_PRIORITY = 1024.0, FIRST_PRIORITY / 2
_HISTORY_WEIGHT = 16


class NegamaxSearch(DepthFirstSearch):
    """A search built on `negamax`.

    Attributes:
        history: (side, action) how often each move has cut a search off.
        killers: By ply, the last move that did, in a space that `is_wide`.
    """

    table: TranspositionTable
    uses_table: bool
    uses_ordering: bool
    history: Words
    killers: Words

    @kernel
    def begin_search(self) -> None:
        self.table.forget()
        self.history[:] = 0
        self.killers[: len(self.killers) * self.space.is_wide] = MISSING
        self.evaluator.begin(random_word(self.space.stream))

    @kernel(inline=True)
    def scout_ceiling(self, floor: float, beta: float) -> float:
        """With good ordering a later move is seldom better, and that is cheaper to show."""
        ceiling = floor + _NULL_WINDOW
        is_narrower = beta - floor > 2 * _NULL_WINDOW and (self.space.is_board or ceiling > floor)
        return ceiling if self.uses_ordering and is_narrower else beta


def negamax_fields(
    fields: dict[str, Any], evaluator: Evaluator, table: bool = True, ordering: bool = True
) -> dict[str, Any]:
    """The fields of a `NegamaxSearch`, given those of a `Search`."""
    space = fields["space"]
    return {
        **fields,
        **depth_first_fields(space, evaluator),
        "table": make_table(table_bits(fields["budget"]) if table else 1, space.is_board),
        "uses_table": table,
        "uses_ordering": ordering,
        "history": np.zeros((2, space.width + 1), np.int64),
        "killers": np.zeros(MAX_DEPTH + 1, np.int64),
    }


@kernel(inline=True)
def _list_moves(
    search: NegamaxSearch, position: Position, legal: int, depth: int, ply: int, favourite: int
) -> int:
    """Fill `search.moves[ply]`, with the best move first, and return how many there are."""
    space, moves = search.space, search.moves[ply]
    if legal == 0:
        moves[0] = ranked(PASS, 0)
        return 1
    evaluates = search.evaluator.orders_moves and depth >= _DEPTH_TO_EVALUATE_CHILDREN
    count, best = 0, ranked(0, -2 * FIRST_PRIORITY)
    history, is_ordered = search.history[space.searcher(ply)], search.uses_ordering
    while legal:
        action, legal = space.first(position, legal), space.rest(legal)
        if not is_ordered:
            priority = random_word(space.stream) >> 32
        elif action == favourite:
            priority = FIRST_PRIORITY
        elif evaluates and search.budget.spend():
            priority = _evaluated_priority(search, space.play(position, action), ply + 1)
        else:
            priority = _HISTORY_WEIGHT * history[action]
            priority += space.order_hint(position, action)
        item = ranked(action, priority)
        moves[count], best = min(item, best), max(item, best)
        count += 1
    moves[0] = best
    return count


@kernel
def _evaluated_priority(search: NegamaxSearch, child: Position, ply: int) -> int:
    space = search.space
    if space.is_over(child):
        value = space.final_value(child)
    else:
        value = search.evaluator.leaf_value(space, child, ply)
    priority = _PRIORITY_PER_VALUE * space.lift(ply, value)
    return int(priority if space.is_board else min(max(priority, -_MOST_PRIORITY), _MOST_PRIORITY))


@kernel(inline=True)
def _try_killer(search: NegamaxSearch, position: Position, ply: int) -> float:
    """Listing hundreds of moves costs more than trying the one that is likely to be enough."""
    space, action = search.space, search.killers[ply]
    if action == MISSING or not space.allows(position, action) or not search.budget.spend():
        return -math.inf
    return space.lift(ply + 1, search.leaf(space.play(position, action), ply + 1))


@kernel
def negamax(
    search: NegamaxSearch, position: Position, depth: int, ply: int, low: float, high: float
) -> float:
    """Minimax's value of the move into `position` if it is inside the window, and else a bound.

    The caller has paid for this node. The result means nothing once the budget is exhausted.
    """
    space, table = search.space, search.table
    search.line_ends[ply] = ply
    alpha, beta = space.window(ply, low, high)
    if depth == 1 and space.is_wide and search.uses_ordering:
        value = _try_killer(search, position, ply)
        if value >= beta:
            return space.lift_bound(ply, value, low, high)
    if depth == 0:
        return space.lift(ply, search.leaf(position, ply))
    legal = space.legal(position)
    if legal == 0 and not space.can_pass(position):
        return space.lift(ply, space.final_value(position))

    # The ply is in the key: evaluators may treat the two players differently, and an entry of
    # the same ply and depth is from this very iteration, so it gives exactly minimax's value.
    tabled = search.uses_table and depth > 1
    key = space.key(position) ^ ply if tabled else 0
    index = table.find(key) if tabled else MISSING
    favourite = MISSING
    if index != MISSING:
        entry = table.entries[index]
        if entry["depth"] == depth and table.settles(index, alpha, beta):
            # Another thread may have consulted the evaluator for it.
            if table.is_shared and not entry["bound"] & SURE:
                search.guessed = True
            return space.lift_bound(ply, np.float64(entry["value"]), low, high)
        favourite = int(np.int64(entry["action"]))

    guessed_before = table.is_shared and search.guessed
    if table.is_shared:
        search.guessed = False
    count = _list_moves(search, position, legal, depth, ply, favourite)
    best, best_action, height = -math.inf, PASS, depth - DEPTH_TO_CLAIM
    search.line_ends[ply + 1], moves = ply + 1, search.moves[ply]
    for taken in range(count):
        if not search.budget.spend():
            return 0.0
        last = sorted_until(space, taken, count) if taken else 1
        action = table.claims.take(space, position, moves, taken, last, height)
        child = space.play(position, action)
        if depth == 1:
            value = space.lift(ply + 1, search.leaf(child, ply + 1))
        else:
            floor = max(alpha, best)
            ceiling = search.scout_ceiling(floor, beta) if taken else beta
            value = negamax(search, child, depth - 1, ply + 1, floor, ceiling)
            if ceiling <= value < beta:
                value = negamax(search, child, depth - 1, ply + 1, floor, beta)
            if search.budget.exhausted:
                return 0.0
        if value > best:
            best, best_action = value, action
            if value >= beta or space.is_enough(value):
                search.history[space.searcher(ply), action] += depth * depth
                if space.is_wide:
                    search.killers[ply] = action
                if not space.has_scores:
                    search.extend_line(ply, action)
                break
            if value > alpha:
                search.extend_line(ply, action)
    if table.is_shared:
        table.vouch(not search.guessed)
        search.guessed |= guessed_before
    if tabled:
        table.store(key, depth, best, alpha, beta, best_action)
    return space.lift_bound(ply, best, low, high)
