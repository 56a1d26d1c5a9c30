"""Fitting the imitation model, and measuring how often it names the move that was played."""

from typing import Any

import numpy as np
import torch
from torch.nn import functional

from plyground.agents.othello.archive.games import Turns
from plyground.agents.othello.imitation.examples import Batch, list_candidates
from plyground.agents.othello.imitation.model import DISCS_PER_UNIT, ImitationModel
from plyground.agents.othello.imitation.move_inputs import MoveReader
from plyground.agents.othello.imitation.predictor import Predictor, log_chances
from plyground.agents.othello.imitation.value import EMPTIES_PER_PHASE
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


# The layers of this many positions' moves fit the processor's cache.
_PART = 512
# Beside the choice of move, the value learns the game's result, and to explain the choice alone.
_RESULT_WEIGHT, _VALUE_CHOICE_WEIGHT = 0.1, 0.1
_VALUE_SHARPNESS = 3.0
_ILLEGAL = -1e4
# Adam would move a row that is seen once as far as any. An epsilon near such a row's gradient,
# summed over a batch, holds it back.
_TABLE_PACE, _TABLE_EPSILON = 0.6, 0.01


class ImitationLearner:
    """The model with its optimiser."""

    def __init__(self, seed: int, weight_decay: float) -> None:
        self.model = ImitationModel(seed)
        named = dict(self.model.named_parameters())
        tables = [named.pop("own_rows"), named.pop("moves")]
        groups: list[dict[str, Any]] = [
            {"params": tables, "weight_decay": weight_decay, "eps": _TABLE_EPSILON},
            {"params": [named.pop("fragments")]},
            {"params": list(named.values())},
        ]
        self._optimiser = torch.optim.AdamW(groups, betas=(0.9, 0.995), weight_decay=0, fused=True)

    def step(self, batch: Batch, rate: float, *, reads_replies: bool) -> float:
        """Learn from a batch. Returns its mean cross-entropy of the moves played."""
        for group, pace in zip(
            self._optimiser.param_groups, (_TABLE_PACE, _TABLE_PACE, 1), strict=True
        ):
            group["lr"] = pace * rate
        reader, starts = self.model.begin_step(), range(0, len(batch.moves), _PART)
        reader.lookahead.reads_replies = reads_replies
        loss = sum(self._fit(reader, batch.take(slice(start, start + _PART))) for start in starts)
        self.model.end_step()
        self._optimiser.step()
        return loss / len(batch.moves)

    def state(self) -> dict[str, Array]:
        """Views of all that training depends on. Writing into them restores a checkpoint."""
        views = {}
        for name, parameter in self.model.named_parameters():
            moments = self._optimiser.state[parameter]
            if not moments:
                moments["step"] = torch.zeros(())
                moments["exp_avg"], moments["exp_avg_sq"] = torch.zeros(2, *parameter.shape)
            views[name] = parameter.detach().numpy()
            views |= {f"{name}.{key}": moment.numpy() for key, moment in moments.items()}
        return views

    def _fit(self, reader: MoveReader, batch: Batch) -> float:
        """Add the gradient of the summed losses of a part of a batch."""
        candidates = list_candidates(reader, batch.boards)
        discs = np.bitwise_count(np.bitwise_or.reduce(batch.boards.view(np.uint64), axis=1))
        phases, styles, played = (
            torch.from_numpy(column.astype(np.int64))
            for column in ((63 - discs) // EMPTIES_PER_PHASE, batch.styles, batch.moves)
        )
        cells = torch.from_numpy(64 * candidates.parents + candidates.squares)
        blank = torch.full((64 * len(played),), _ILLEGAL)
        scores, values = self.model(candidates, phases, styles)
        scores, values = (
            blank.index_copy(0, cells, each).view(-1, 64) for each in (scores, -values)
        )

        choice = functional.cross_entropy(scores, played, reduction="sum")
        sharpness = _VALUE_SHARPNESS * self.model.value_sharpness.exp()[phases, None]
        value_choice = functional.cross_entropy(sharpness * values, played, reduction="sum")
        results = torch.from_numpy(batch.results) / DISCS_PER_UNIT
        known = ~results.isnan()
        predicted = values.gather(1, played[:, None])[known, 0]
        result = functional.huber_loss(predicted, results[known], reduction="sum")
        (choice + _VALUE_CHOICE_WEIGHT * value_choice + _RESULT_WEIGHT * result).backward()
        self.model.collect()
        return choice.item()
