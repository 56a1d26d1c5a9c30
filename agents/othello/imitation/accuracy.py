"""How often a predictor names the move that was played."""

from typing import Any

import numpy as np

from plyground.agents.othello.archive.games import Turns
from plyground.agents.othello.imitation.predictor import Predictor, log_chances
from plyground.envs.arrays import Array, Words
from plyground.envs.othello.bitboards import position_keys

_MOVES_PER_PHASE = 10
_POSITIONS_AT_ONCE = 1 << 14
_Z_95 = 1.959964


def is_unseen(turns: Turns, seen: Words) -> Array:
    """Whether no symmetry of each position is among the sorted keys `seen`."""
    keys = position_keys(turns.boards)
    return np.asarray(np.searchsorted(seen, keys) == np.searchsorted(seen, keys, side="right"))


def measure(predictor: Predictor, turns: Turns, seen: Words) -> dict[str, dict[str, Any]]:
    """By `all` and `unseen`, then by `overall`, `with_choice` and phase. None is left empty."""
    ranks, losses, has_choice = (np.empty(len(turns), kind) for kind in (int, float, bool))
    for start in range(0, len(turns), _POSITIONS_AT_ONCE):
        part = slice(start, start + _POSITIONS_AT_ONCE)
        table, played = log_chances(predictor, turns.boards[part]), turns.moves[part, None]
        chance = np.take_along_axis(table, played, axis=1)
        # Among equals the agent plays the first.
        ranks[part] = ((table > chance) | (table == chance) & (np.arange(64) < played)).sum(axis=1)
        losses[part], has_choice[part] = -chance[:, 0], np.isfinite(table).sum(axis=1) > 1

    groups = {"overall": np.ones(len(turns), bool), "with_choice": has_choice}
    for first in range(0, 60, _MOVES_PER_PHASE):
        last = first + _MOVES_PER_PHASE
        groups[f"moves_{first + 1:02}-{last}"] = (turns.plies >= first) & (turns.plies < last)
    return {
        kind: {
            name: _summary(ranks[rows], losses[rows], turns.games[rows])
            for name, group in groups.items()
            if (rows := group & chosen).any()
        }
        for kind, chosen in (("all", groups["overall"]), ("unseen", is_unseen(turns, seen)))
    }


def _summary(ranks: Array, losses: Array, games: Array) -> dict[str, float]:
    """`margin` is half the 95% interval of `top1`, with a game as the unit of sampling."""
    hits = ranks == 0
    surplus = np.bincount(games, hits - hits.mean())
    return {
        "positions": len(ranks),
        "top1": float(hits.mean()),
        "top3": float((ranks < 3).mean()),
        "margin": float(_Z_95 * np.linalg.norm(surplus) / len(ranks)),
        "loss": float(losses.mean()),
    }
