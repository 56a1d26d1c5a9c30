"""The values of a position and of its moves, and what a move lost, as the page is told them."""

from typing import Any

from plyground.agents.analysis import (
    RESULTS,
    AgentPool,
    Analyser,
    SolvingAnalyser,
    Value,
    make_analyser,
)
from plyground.agents.review.moves import review_last
from plyground.envs.playthrough import Playthrough
from plyground.support.errors import PlygroundError
from plyground.web.view import is_duel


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


def review_move(playthrough: Playthrough, pool: AgentPool, effort: float) -> dict[str, Any]:
    """The last step. In a duel it also gives the graph's points before and after."""
    if not playthrough.moves:
        raise PlygroundError("there is no move to review")
    game, moves = playthrough.game, review_last(playthrough, pool, effort)
    analyser = make_analyser(playthrough, pool, effort)
    answer = {**_unit(analyser), "moves": [move.to_dict(game) for move in moves]}
    if len(moves) == 1 and is_duel(game):
        [move] = moves
        # A lone legal move loses exactly 0 even where its value is an estimate.
        is_alone = len(playthrough.state.legal_actions()) == 1
        exact = analyser.compare(move.player, move.action).exact if is_alone else move.exact
        for key, value in (("before", move.best_value), ("after", move.value)):
            answer[key] = {"amount": 0.0 - value if move.player else value, "exact": exact}
    # An estimate of a win or a loss may be the very opposite, and so is worth waiting for.
    is_doubtful = analyser.unit == RESULTS and not all(move.exact for move in moves)
    return answer | {"can_prove_more": is_doubtful and _has_solver(analyser)}


def _has_solver(analyser: Analyser) -> bool:
    return isinstance(analyser, SolvingAnalyser) and analyser.review_nodes() > 0


def _unit(analyser: Analyser) -> dict[str, Any]:
    return {"unit": analyser.unit, "won_or_lost": analyser.unit == RESULTS}


def _describe(value: Value) -> dict[str, Any]:
    return {"value": value.value, "amount": value.amount, "text": value.text, "exact": value.exact}
