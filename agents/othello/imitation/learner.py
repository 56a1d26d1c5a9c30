"""Fitting the imitation model."""

from typing import Any

import numpy as np
import torch
from torch.nn import functional

from plyground.agents.othello.imitation.examples import Batch, list_candidates
from plyground.agents.othello.imitation.model import DISCS_PER_UNIT, ImitationModel
from plyground.agents.othello.imitation.move_inputs import MoveReader
from plyground.agents.othello.imitation.value import EMPTIES_PER_PHASE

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
        self.optimiser = torch.optim.AdamW(groups, betas=(0.9, 0.995), weight_decay=0, fused=True)

    def step(self, batch: Batch, rate: float, *, reads_replies: bool) -> float:
        """Learn from a batch. Returns its mean cross-entropy of the moves played."""
        for group, pace in zip(
            self.optimiser.param_groups, (_TABLE_PACE, _TABLE_PACE, 1), strict=True
        ):
            group["lr"] = pace * rate
        reader, starts = self.model.begin_step(), range(0, len(batch.moves), _PART)
        reader.lookahead.reads_replies = reads_replies
        loss = sum(self._fit(reader, batch.take(slice(start, start + _PART))) for start in starts)
        self.model.end_step()
        self.optimiser.step()
        return loss / len(batch.moves)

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
