"""Othello's selective search: alpha-beta over the pattern network, with ProbCut.

A node is cut when its evaluation, or a shallow search of it, lies outside the window by more than
a deeper search is likely to move it. Values are whole parts of a disc, and a pass costs no depth.
"""

from typing import Any

import numpy as np

from plyground.agents.othello.endgame.solver import Endgame, empty_squares, make_unguided_endgame
from plyground.agents.othello.nn.network import PatternNetwork
from plyground.agents.othello.nn.recent_values import (
    PARTS_PER_DISC,
    RecentValues,
    make_recent_values,
)
from plyground.agents.othello.probcut.margins import (
    EXACT_SURPLUS,
    NEVER,
    PROBE,
    SOLVED_BEYOND_DEPTH,
    STATIC,
    make_margins,
    probe_depth,
)
from plyground.agents.search.depth_first import DepthFirstSearch, depth_first_fields
from plyground.agents.search.ordering import FIRST_PRIORITY, ranked, take_best
from plyground.agents.search.sharing import DEPTH_TO_CLAIM
from plyground.agents.search.transpositions import (
    MISSING,
    TranspositionTable,
    make_table,
    table_bits,
)
from plyground.envs.arrays import Words
from plyground.envs.board_rules import PASS
from plyground.envs.compiled.bits import count_bits, lowest_index, without_lowest
from plyground.envs.compiled.kernel import kernel
from plyground.envs.compiled.streams import random_below
from plyground.envs.othello.rules import Discs, OthelloRules

_INFINITY = 100 * PARTS_PER_DISC
_ASPIRATION = 2 * PARTS_PER_DISC
_DEPTH_TO_PROBE = _DEPTH_TO_COUNT_REPLIES = 3
_CUT_OFF = -1
_HISTORY_WEIGHT = 16
# In sorting moves, each reply counts as this many parts of a disc.
_REPLY_PENALTY = 40
_PLIES_AN_ITERATION = 2
_MOST_SOLVED_EMPTIES = 9
_MOST_RECENT_BITS = 14


class SelectiveSearch(DepthFirstSearch):
    """
    Attributes:
        allowed: The root's moves.
        statics: (ply, action) each listed child's evaluation, for the player who moves there.
        history: (side, action) how often each move has cut off a last ply.
        tie_break: Scrambles the order of moves that are valued alike.
    """

    rules: OthelloRules
    evaluator: PatternNetwork
    endgame: Endgame
    table: TranspositionTable
    margins: Words
    statics: Words
    history: Words
    recent: RecentValues
    allowed: int = 0
    tie_break: int = 0

    @kernel
    def search(self, position: Discs, allowed: int) -> None:
        self.table.forget()
        self.endgame.forget()
        self.history[:] = 0
        self.allowed, self.tie_break = allowed, random_below(self.space.stream, 64)
        empties = empty_squares(position)
        exact_depth = max(empties - SOLVED_BEYOND_DEPTH + EXACT_SURPLUS, 2)
        last = min(self.budget.max_depth, exact_depth)
        # Only a search that may be stopped needs a move at once.
        depth = 1 if self.budget.can_run_out() else 1 + (last - 1) % _PLIES_AN_ITERATION
        value = static = self.static_value(position)
        while depth <= last:
            value = self._search_around(position, static, depth, value)
            if self.budget.exhausted:
                return
            self.report(value / PARTS_PER_DISC)
            self.result.depth = empties if depth == exact_depth else min(depth, empties)
            self.result.proven = depth == exact_depth
            depth += (last - depth) % _PLIES_AN_ITERATION or _PLIES_AN_ITERATION

    @kernel(inline=True)
    def _search_around(self, position: Discs, static: int, depth: int, guess: int) -> int:
        """Search in a window round the guess, and open each side that the value falls beyond."""
        alpha, beta = guess - _ASPIRATION, guess + _ASPIRATION
        if depth <= 2:
            alpha, beta = -_INFINITY, _INFINITY
        while True:
            value = _search(self, position, static, depth, 0, alpha, beta)
            if alpha < value < beta or self.budget.exhausted:
                return value
            alpha, beta = (-_INFINITY, beta) if value <= alpha else (alpha, _INFINITY)

    @kernel(inline=True)
    def static_value(self, position: Discs) -> int:
        return int(PARTS_PER_DISC * self.evaluator.advantage(position.own, position.other))

    @kernel(inline=True)
    def child_value(self, parent: Discs, action: int) -> int:
        return self.recent.of_child(parent, self.rules.play(parent, action), action)


@kernel
def _search(
    search: SelectiveSearch,
    position: Discs,
    static: int,
    depth: int,
    ply: int,
    alpha: int,
    beta: int,
) -> int:
    """The likely value for the mover if it is inside the window, and else a likely bound on it."""
    rules, table, empties = search.rules, search.table, empty_squares(position)
    search.line_ends[ply] = ply
    margin = search.margins[empties, depth, STATIC] if ply else NEVER
    if static - margin >= beta:
        return static - margin
    if static + margin <= alpha:
        return static + margin

    legal = rules.legal(position) if ply else search.allowed
    if legal == 0:
        if not rules.can_pass(position):
            return PARTS_PER_DISC * rules.score(position)
        value = -_search(search, rules.swap_sides(position), -static, depth, ply + 1, -beta, -alpha)
        search.extend_line(ply, PASS)
        return value
    if ply and empties <= min(depth + SOLVED_BEYOND_DEPTH, _MOST_SOLVED_EMPTIES):
        return _solve(search.endgame, position, legal, alpha, beta)
    if depth == 1:
        return _search_last_ply(search, position, legal, ply, beta)

    key, favourite = rules.key(position), MISSING
    index = table.find(key)
    if index != MISSING:
        entry = table.entries[index]
        if ply and entry["depth"] >= depth and table.settles(index, alpha, beta):
            return int(entry["value"])
        favourite = int(np.int64(entry["action"]))

    margin = search.margins[empties, depth, PROBE]
    if ply and depth >= _DEPTH_TO_PROBE and margin != NEVER:
        # The evaluation tells which side of the window is worth a probe.
        shallow, high, low = probe_depth(depth), beta + margin, alpha - margin
        if static >= beta:
            if _search(search, position, static, shallow, ply, high - 1, high) >= high:
                return beta
        elif static <= alpha:
            probed = _search(search, position, static, shallow, ply, low, low + 1)
            if probed <= low:
                return alpha
        search.line_ends[ply] = ply

    # A child that is evaluated this high would be cut off as soon as it was tried.
    enough = beta + search.margins[empties - 1, depth - 1, STATIC] if ply else NEVER
    count = _list_moves(search, position, legal, depth, ply, favourite, enough)
    if search.budget.exhausted:
        return 0
    if count == _CUT_OFF:
        return beta
    best, best_action, height = -_INFINITY, PASS, depth - DEPTH_TO_CLAIM
    for taken in range(count):
        action = table.claims.take(rules, position, search.moves[ply], taken, count, height)
        child, guess = rules.play(position, action), search.statics[ply, action]
        floor = max(alpha, best)
        ceiling = floor + 1 if taken else beta
        value = -_search(search, child, guess, depth - 1, ply + 1, -ceiling, -floor)
        if ceiling <= value < beta:
            value = -_search(search, child, guess, depth - 1, ply + 1, -beta, -floor)
        if search.budget.exhausted:
            return 0
        if value > best:
            best, best_action = value, action
            if value > alpha:
                search.extend_line(ply, action)
                if ply == 0:
                    search.report(value / PARTS_PER_DISC)
            if value >= beta:
                break
    # Where every move fell short, the bounds are too loose to say which was best.
    if best <= alpha and favourite != MISSING:
        best_action = favourite
    table.store(key, depth, best, alpha, beta, best_action)
    return best


@kernel
def _list_moves(
    search: SelectiveSearch,
    position: Discs,
    legal: int,
    depth: int,
    ply: int,
    favourite: int,
    enough: int,
) -> int:
    """Evaluate each child, fill `search.moves[ply]`, and return their number or `_CUT_OFF`."""
    search.recent.change_parent()
    count = 0
    while legal and search.budget.spend():
        action = lowest_index(legal)
        legal = without_lowest(legal)
        search.statics[ply, action] = static = search.child_value(position, action)
        if -static >= enough:
            return _CUT_OFF
        if depth >= _DEPTH_TO_COUNT_REPLIES:
            replies = search.rules.legal(search.rules.play(position, action))
            static += _REPLY_PENALTY * count_bits(replies)
        priority = -64 * static + (action ^ search.tie_break)
        search.moves[ply, count] = ranked(
            action, FIRST_PRIORITY if action == favourite else priority
        )
        count += 1
    return count


@kernel
def _search_last_ply(
    search: SelectiveSearch, position: Discs, legal: int, ply: int, beta: int
) -> int:
    moves, history, count = search.moves[ply], search.history[ply & 1], 0
    while legal:
        action = lowest_index(legal)
        legal = without_lowest(legal)
        priority = _HISTORY_WEIGHT * history[action] + search.rules.order_hint(position, action)
        moves[count] = ranked(action, priority)
        count += 1
    search.recent.change_parent()
    search.line_ends[ply] = ply + 1
    best = -_INFINITY
    for taken in range(count):
        if best >= beta or not search.budget.spend():
            break
        action = take_best(moves, taken, count)
        value = -search.child_value(position, action)
        if value > best:
            best, search.lines[ply, ply] = value, action
    if best > -_INFINITY:
        history[search.lines[ply, ply]] += 1
    return best


@kernel(inline=True)
def _solve(endgame: Endgame, position: Discs, legal: int, alpha: int, beta: int) -> int:
    low, high = alpha // PARTS_PER_DISC, -(-beta // PARTS_PER_DISC)
    return PARTS_PER_DISC * endgame.bound(position, legal, low, high)


def make_selective_search(
    fields: dict[str, Any], network: PatternNetwork, deviations: float
) -> SelectiveSearch:
    """`deviations` is the width of the margins: fewer search deeper, and err more often."""
    budget, fields = fields["budget"], fields | depth_first_fields(fields["space"], network)
    return SelectiveSearch(
        **fields,
        rules=fields["space"].rules,
        endgame=make_unguided_endgame(budget, _MOST_SOLVED_EMPTIES),
        table=make_table(max(table_bits(budget) - 3, 8)),
        margins=make_margins(deviations),
        statics=np.zeros_like(fields["moves"]),
        recent=make_recent_values(network, min(table_bits(budget) + 1, _MOST_RECENT_BITS)),
        history=np.zeros((2, PASS), np.int64),
    )
