"""The values of a position and of its moves, and what a move lost, as the page is told them."""

import math
from typing import Any

from plyground.agents.analysis import (
    RESULTS,
    AgentPool,
    Analyser,
    Bounds,
    SolvingAnalyser,
    Value,
    make_analyser,
)
from plyground.agents.review.moves import is_duel, review_last
from plyground.envs.playthrough import Playthrough
from plyground.support.errors import PlygroundError


def value_position(analyser: Analyser) -> dict[str, Any]:
    return {"about": analyser.graph_title, **_unit(analyser), **_describe(analyser.position())}


def value_moves(analyser: Analyser, seat: int) -> dict[str, Any]:
    values = analyser.moves(seat)
    best = max(each.merit for each in values)
    moves = [
        {"action": action, "best": value.merit == best, **_describe(value)}
        for action, value in zip(analyser.state.legal_actions(seat), values, strict=True)
    ]
    more = not all(each.exact for each in values) and _has_solver(analyser)
    return {"about": analyser.about, **_unit(analyser), "moves": moves, "can_prove_more": more}


def review_move(
    playthrough: Playthrough, pool: AgentPool, effort: float, later: Bounds, opening: int
) -> dict[str, Any]:
    """The last step. In a duel it also gives the graph's points before and after."""
    if not playthrough.moves:
        raise PlygroundError("there is no move to review")
    game, moves = playthrough.game, review_last(playthrough, pool, effort, later, opening)
    analyser = make_analyser(playthrough, pool, effort)
    answer = {**_unit(analyser), "moves": [move.to_dict(game) for move in moves]}
    if is_duel(game):
        for move in moves:
            sign = -1 if move.player else 1
            answer["before"] = {"amount": sign * move.best_value + 0.0, "exact": move.before.exact}
            answer["after"] = {"amount": sign * move.value + 0.0, "exact": move.after.exact}
        # A forced pass changes nothing.
        proven = moves[0].before if moves else later
        limit = 1 if analyser.unit == RESULTS else math.inf
        if proven.low > -limit or proven.high < limit:
            answer["proven"] = [each if math.isfinite(each) else None for each in proven]
    # An estimate of a win or a loss may be the very opposite, and so is worth waiting for.
    is_doubtful = analyser.unit == RESULTS and not all(move.exact for move in moves)
    return answer | {"can_prove_more": is_doubtful and _has_solver(analyser)}


def _has_solver(analyser: Analyser) -> bool:
    return isinstance(analyser, SolvingAnalyser) and analyser.review_nodes() > 0


def _unit(analyser: Analyser) -> dict[str, Any]:
    return {"unit": analyser.unit, "won_or_lost": analyser.unit == RESULTS}


def _describe(value: Value) -> dict[str, Any]:
    return {"value": value.value, "amount": value.amount, "text": value.text, "exact": value.exact}
