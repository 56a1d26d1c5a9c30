"""Othello's selective search: alpha-beta over the pattern network, with ProbCut.

A node is cut when its evaluation, or a shallow search of it, lies outside the window by more than
a deeper search is likely to move it. Late moves are searched less deeply, unless they turn out
well. Values are whole parts of a disc, and a pass costs no depth.
"""

from typing import Any, ClassVar

import numpy as np

from plyground.agents.othello.endgame.solver import Endgame, empty_squares, make_unguided_endgame
from plyground.agents.othello.nn.network import PatternNetwork
from plyground.agents.othello.nn.recent_values import (
    INFINITY,
    PARTS_PER_DISC,
    RecentValues,
    make_recent_values,
)
from plyground.agents.othello.probcut.margins import (
    EXACT_SURPLUS,
    NEVER,
    PROBE,
    REDUCED_SURPLUS,
    SOLVED_BEYOND_DEPTH,
    STATIC,
    boldness,
    make_margins,
    probe_depth,
    reduction,
)
from plyground.agents.search.budget import UNLIMITED
from plyground.agents.search.depth_first import DepthFirstSearch, depth_first_fields
from plyground.agents.search.ordering import FIRST_PRIORITY, ranked
from plyground.agents.search.sharing import DEPTH_TO_CLAIM
from plyground.agents.search.transpositions import (
    EXACT,
    LOWER,
    MISSING,
    OLDEST,
    TranspositionTable,
    make_table,
    table_bits,
)
from plyground.envs.arrays import Words
from plyground.envs.board_rules import PASS
from plyground.envs.compiled.bits import lowest_index, without_lowest
from plyground.envs.compiled.kernel import kernel
from plyground.envs.compiled.streams import random_below
from plyground.envs.othello.rules import Discs, OthelloRules

_ASPIRATION = PARTS_PER_DISC
_DEPTH_TO_PROBE, _DEPTH_TO_REDUCE, _UNREDUCED_MOVES = 4, 3, 2
_MOST_SOLVED_EMPTIES = 9


class SelectiveSearch(DepthFirstSearch):
    """Against a clock, it keeps its table from move to move. Otherwise each search starts afresh.

    Attributes:
        statics: (ply, action) the evaluation of each move, for the player who makes it.
        allowed, favourite: The root's moves, and the one to try first.
        memory: How many searches old an entry of the table may be.
        tie_break: Scrambles the order of moves that are valued alike.
    """

    quick_empties: ClassVar[int] = 18

    rules: OthelloRules
    evaluator: PatternNetwork
    endgame: Endgame
    table: TranspositionTable
    margins: Words
    boldness: float
    statics: Words
    recent: RecentValues
    allowed: int = 0
    favourite: int = MISSING
    memory: int = 0
    tie_break: int = 0

    @kernel
    def search(self, position: Discs, allowed: int) -> None:
        budget, result = self.budget, self.result
        self.table.forget()
        self.endgame.forget()
        self.memory = 0 if budget.max_nanoseconds == UNLIMITED else OLDEST
        self.allowed, self.tie_break = allowed, random_below(self.space.stream, 64)
        self.favourite = self._stored_move(position, 0)
        empties = empty_squares(position)
        exact_depth = max(empties - SOLVED_BEYOND_DEPTH + EXACT_SURPLUS, 2)
        last = min(budget.max_depth, exact_depth)
        value = static = int(PARTS_PER_DISC * self.evaluator.advantage(*position))
        # Only a search that may be stopped needs a move at every depth.
        stride = 1 if budget.can_run_out() else 2
        for depth in range(1 + (last - 1) % stride, last + 1, stride):
            value = self._search_around(position, static, depth, value)
            if budget.exhausted:
                break
            result.value, result.proven = value / PARTS_PER_DISC, depth == exact_depth
            result.depth = empties if result.proven else min(depth, empties)

    @kernel
    def announce(self, position: Discs, action: int, value: int, depth: int) -> None:
        """Make a move the result so far, with the line that the table has after it."""
        result = self.result
        earlier_length = result.length if action == result.line[0] else 1
        result.choose(action, value / PARTS_PER_DISC)
        if depth > 1 or self.favourite == MISSING:
            self.favourite = action
        while result.length < depth:
            position = self.rules.play(position, action)
            action = self._stored_move(position, result.length)
            # Where the solver takes over, the table holds only an early iteration's guesses.
            if action == MISSING or empty_squares(position) <= _MOST_SOLVED_EMPTIES:
                break
            result.extend(action)
        # A move that has only beaten the window has no new line yet.
        if result.length == 1:
            result.length = earlier_length

    @kernel(inline=True)
    def _search_around(self, position: Discs, static: int, depth: int, guess: int) -> int:
        """Search in a window round the guess, and open each side that the value falls beyond."""
        alpha, beta = guess - _ASPIRATION, guess + _ASPIRATION
        if depth <= 2:
            alpha, beta = -INFINITY, INFINITY
        while True:
            value = _search(self, position, static, depth, 0, alpha, beta)
            if alpha < value < beta or self.budget.exhausted:
                return value
            alpha, beta = (-INFINITY, beta) if value <= alpha else (alpha, INFINITY)

    @kernel
    def _stored_move(self, position: Discs, ply: int) -> int:
        """The best move that the table knows, or `MISSING`."""
        legal = self.rules.legal(position)
        if legal == 0:
            return PASS if self.rules.can_pass(position) else MISSING
        index = self.table.recall(_for_ply(self.rules.key(position), ply), self.memory)
        if index == MISSING or not self.table.entries[index]["bound"] & LOWER:
            return MISSING
        action = int(np.int64(self.table.entries[index]["action"]))
        return action if legal >> action & 1 else MISSING

    @kernel(inline=True)
    def margin(self, empties: int, depth: int, kind: int, is_principal: bool) -> int:
        """It is half as wide again on the principal variation."""
        margin = self.margins[np.uint64(empties), np.uint64(depth), kind]
        return int(margin + is_principal * (margin >> 1))


@kernel(inline=True)
def _for_ply(key: int, ply: int) -> int:
    """So what an agent learnt in one seat gives it no head start in a pair's other game."""
    return key ^ (ply & 1)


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
    rules, table, budget = search.rules, search.table, search.budget
    empties, is_principal = empty_squares(position), beta - alpha > 1
    margin = search.margin(empties, depth, STATIC, is_principal) if ply else NEVER
    if static - margin >= beta:
        return static - margin
    if static + margin <= alpha:
        return static + margin

    key = rules.key(position)
    search.recent.prefetch(key)
    if depth > 1:
        table.prefetch(key)
    legal = rules.legal(position)
    if legal == 0:
        if not rules.can_pass(position):
            return PARTS_PER_DISC * rules.score(position)
        return -_search(search, rules.swap_sides(position), -static, depth, ply + 1, -beta, -alpha)
    if ply and empties <= min(depth + SOLVED_BEYOND_DEPTH, _MOST_SOLVED_EMPTIES):
        return _solve(search.endgame, position, legal, alpha, beta)
    if ply and depth == 1:
        return _evaluate_moves(search, position, key, legal, ply, beta)

    favourite = search.favourite
    reduces = depth < empties - SOLVED_BEYOND_DEPTH + REDUCED_SURPLUS
    if ply:
        index, favourite = table.recall(_for_ply(key, ply), search.memory), MISSING
        if index != MISSING:
            entry = table.entries[index]
            is_exact = entry["bound"] & EXACT == EXACT
            if entry["depth"] >= depth and (is_exact or table.settles(index, alpha, beta)):
                return int(entry["value"])
            favourite = int(np.int64(entry["action"]))
        margin = search.margin(empties, depth, PROBE, is_principal)
        if depth >= _DEPTH_TO_PROBE and margin < NEVER:
            # The evaluation tells which side of the window is worth a probe.
            shallow, high, low = probe_depth(depth), beta + margin, alpha - margin - margin // 4
            if static >= beta:
                if _search(search, position, static, shallow, ply, high - 1, high) >= high:
                    return beta
            elif static <= alpha:
                probed = _search(search, position, static, shallow, ply, low, low + 1)
                if probed <= low:
                    return alpha
            # A position that no earlier iteration thought worth a search seldom matters.
            if reduces and favourite == MISSING:
                depth -= int(search.boldness)

    # A move that is evaluated this far outside the window would be cut as soon as it was tried.
    margin = search.margin(empties - 1, depth - 1, STATIC, is_principal) if depth > 1 else 0
    enough = beta + margin if ply else NEVER
    if _evaluate_moves(search, position, key, legal, ply, enough) >= enough or budget.exhausted:
        return beta
    moves, statics = search.moves[ply], search.statics[ply]
    waiting, count, best, best_action = legal if ply else search.allowed, 0, -INFINITY, PASS
    while waiting:
        action = lowest_index(waiting)
        waiting, hope = without_lowest(waiting), statics[action] + margin
        priority = 64 * statics[action] + (action ^ search.tie_break)
        moves[count] = ranked(action, priority + FIRST_PRIORITY * (action == favourite))
        count += hope > alpha
        best = max(best, hope if hope <= alpha else best)

    for taken in range(count):
        action = table.claims.take(rules, position, moves, taken, count, depth - DEPTH_TO_CLAIM)
        child, value, floor = rules.play(position, action), statics[action], max(alpha, best)
        if depth > 1:
            guess, ceiling, less = -value, floor + 1 if taken else beta, 0
            if reduces and depth >= _DEPTH_TO_REDUCE and taken >= _UNREDUCED_MOVES:
                less = reduction(search.boldness, depth, floor - value, is_principal)
            if less:
                value = -_search(search, child, guess, depth - 1 - less, ply + 1, -ceiling, -floor)
            if not less or value > floor:
                value = -_search(search, child, guess, depth - 1, ply + 1, -ceiling, -floor)
            if ceiling <= value < beta:
                value = -_search(search, child, guess, depth - 1, ply + 1, -beta, -floor)
            if budget.exhausted:
                return 0
        if value > best:
            best, best_action = value, action
            if value > alpha and ply == 0:
                search.announce(position, action, value, depth)
            if value >= beta:
                break
    # The root may have left moves out.
    if ply:
        # Where every move fell short, the bounds are too loose to say which was best.
        best_action = favourite if best <= alpha and favourite != MISSING else best_action
        table.store(_for_ply(key, ply), depth, best, alpha, beta, best_action)
    return int(best)


@kernel
def _evaluate_moves(
    search: SelectiveSearch, position: Discs, key: int, legal: int, ply: int, enough: int
) -> int:
    network, values = search.evaluator, search.statics[ply]
    return search.recent.fill(network, search.budget, position, key, legal, enough, values)


@kernel(inline=True)
def _solve(endgame: Endgame, position: Discs, legal: int, alpha: int, beta: int) -> int:
    low, high = alpha // PARTS_PER_DISC, -(-beta // PARTS_PER_DISC)
    return PARTS_PER_DISC * endgame.bound(position, legal, low, high)


def make_selective_search(
    fields: dict[str, Any], network: PatternNetwork, deviations: float
) -> SelectiveSearch:
    """`deviations` is the width of the margins: fewer search deeper, and err more often."""
    budget, fields = fields["budget"], fields | depth_first_fields(fields["space"], network)
    bits = table_bits(budget)
    return SelectiveSearch(
        **fields,
        rules=fields["space"].rules,
        endgame=make_unguided_endgame(budget, _MOST_SOLVED_EMPTIES),
        # A match with quick moves plays several games at once, and each needs room.
        table=make_table(max(bits - 1, 8 if budget.max_nanoseconds == UNLIMITED else 15)),
        margins=make_margins(deviations),
        boldness=boldness(deviations),
        statics=np.zeros_like(fields["moves"]),
        recent=make_recent_values(min(max(bits - 2, 10), 16)),
    )
