"""Alpha-beta below the root: fail-soft principal variation search, for any board game."""

from typing import Any

import numpy as np

from plyground.agents.evaluators.evaluator import Evaluator
from plyground.agents.search.budget import Budget
from plyground.agents.search.depth_first import INFINITY, DepthFirstSearch, depth_first_fields
from plyground.agents.search.ordering import FIRST_PRIORITY, ranked
from plyground.agents.search.sharing import DEPTH_TO_CLAIM
from plyground.agents.search.transpositions import (
    MISSING,
    TranspositionTable,
    make_table,
    table_bits,
)
from plyground.envs.arrays import Words
from plyground.envs.board_rules import PASS, Position
from plyground.envs.compiled.bits import lowest_index, without_lowest
from plyground.envs.compiled.kernel import kernel
from plyground.envs.compiled.streams import random_word

NULL_WINDOW = 1e-6

# Nearer the leaves, sorting children by their evaluation costs more than it saves.
_DEPTH_TO_EVALUATE_CHILDREN = 3
_PRIORITY_PER_VALUE = 1024.0
_HISTORY_WEIGHT = 16


class NegamaxSearch(DepthFirstSearch):
    """A search built on `negamax`.

    Attributes:
        history: (side, action) how often each move has cut a search off.
    """

    table: TranspositionTable
    uses_table: bool
    uses_ordering: bool
    history: Words

    @kernel
    def begin_search(self) -> None:
        self.table.forget()
        self.history[:] = 0
        self.evaluator.begin(random_word(self.stream))


def negamax_fields(
    budget: Budget, evaluator: Evaluator, table: bool, ordering: bool
) -> dict[str, Any]:
    """The fields that `NegamaxSearch` adds to `Search`."""
    return depth_first_fields(evaluator) | {
        "table": make_table(table_bits(budget) if table else 1),
        "uses_table": table,
        "uses_ordering": ordering,
        "history": np.zeros((2, PASS + 1), np.int64),
    }


@kernel(inline=True)
def _list_moves(
    search: NegamaxSearch, position: Position, legal: int, depth: int, ply: int, favourite: int
) -> int:
    """Fill `search.moves[ply]`, and return how many there are."""
    rules, moves = search.rules, search.moves[ply]
    if legal == 0:
        moves[0] = ranked(PASS, 0)
        return 1
    evaluates = search.evaluator.orders_moves and depth >= _DEPTH_TO_EVALUATE_CHILDREN
    count = 0
    while legal:
        action = lowest_index(legal)
        legal = without_lowest(legal)
        if not search.uses_ordering:
            priority = random_word(search.stream) >> 32
        elif action == favourite:
            priority = FIRST_PRIORITY
        elif evaluates and search.budget.spend():
            priority = _evaluated_priority(search, rules.play(position, action), ply + 1)
        else:
            priority = _HISTORY_WEIGHT * search.history[ply & 1, action]
            priority += rules.order_hint(position, action)
        moves[count] = ranked(action, priority)
        count += 1
    return count


@kernel
def _evaluated_priority(search: NegamaxSearch, child: Position, ply: int) -> int:
    if search.rules.is_over(child):
        return int(-_PRIORITY_PER_VALUE * search.rules.final_value(child))
    return int(-_PRIORITY_PER_VALUE * search.evaluator.leaf_value(child, ply))


@kernel
def negamax(
    search: NegamaxSearch, position: Position, depth: int, ply: int, alpha: float, beta: float
) -> float:
    """Minimax's value for the mover if it is inside the window, and else a bound on it.

    The caller has paid for this node. The result means nothing once the budget is exhausted.
    """
    rules, table = search.rules, search.table
    search.line_ends[ply] = ply
    legal = rules.legal(position)
    if depth == 0 or (legal == 0 and not rules.can_pass(position)):
        return search.leaf(position, ply)

    # The ply is in the key: evaluators may treat the two players differently, and an entry of
    # the same ply and depth is from this very iteration, so it gives exactly minimax's value.
    tabled = search.uses_table and depth > 1
    key = rules.key(position) ^ ply if tabled else 0
    index = table.find(key) if tabled else MISSING
    favourite = MISSING
    if index != MISSING:
        entry = table.entries[index]
        if entry["depth"] == depth and table.settles(index, alpha, beta):
            # Another thread may have consulted the evaluator for it.
            if table.is_shared:
                search.guessed = True
            return np.float64(entry["value"])
        favourite = int(np.int64(entry["action"]))

    count = _list_moves(search, position, legal, depth, ply, favourite)
    best, best_action, height = -INFINITY, PASS, depth - DEPTH_TO_CLAIM
    for taken in range(count):
        if not search.budget.spend():
            return 0.0
        action = table.claims.take(rules, position, search.moves[ply], taken, count, height)
        child = rules.play(position, action)
        floor = max(alpha, best)
        if depth == 1:
            search.line_ends[ply + 1] = ply + 1
            value = -search.leaf(child, ply + 1)
        else:
            # With good ordering a later move is seldom better, and that is cheaper to show.
            scouts = taken > 0 and search.uses_ordering and beta - floor > 2 * NULL_WINDOW
            ceiling = floor + NULL_WINDOW if scouts else beta
            value = -negamax(search, child, depth - 1, ply + 1, -ceiling, -floor)
            if ceiling <= value < beta:
                value = -negamax(search, child, depth - 1, ply + 1, -beta, -floor)
            if search.budget.exhausted:
                return 0.0
        if value > best:
            best, best_action = value, action
            if value >= beta:
                search.history[ply & 1, action] += depth * depth
                break
            if value > alpha:
                search.extend_line(ply, action)
    if tabled:
        table.store(key, depth, best, alpha, beta, best_action)
    return best
