"""Fitting the pattern model to labelled positions."""

import math
from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np
import torch

from plyground.agents.othello.training.model import PatternModel, count_empties
from plyground.agents.othello.training.self_play import Positions
from plyground.envs.arrays import Array
from plyground.support.errors import PlygroundError

# Beyond this many discs an error counts linearly, so one wild label cannot dominate a batch.
_HUBER_DISCS = 12.0
# Most rows are seen seldom, and at the full rate they would learn their few labels by heart.
_OWN_ROWS_PACE = 0.5
_EMPTIES_PER_REPORTED_PHASE = 10
_VALIDATION_BATCH = 1 << 15


class DivergedError(PlygroundError):
    """The loss or the weights are no longer finite."""


class Learner:
    """The model with its optimiser."""

    def __init__(self, width: int, seed: int, weight_decay: float, device: torch.device) -> None:
        self.model = PatternModel(width, seed).to(device)
        others = [each for each in self.model.parameters() if each is not self.model.own_rows]
        groups: list[dict[str, Any]] = [
            {"params": [self.model.own_rows], "weight_decay": weight_decay, "pace": _OWN_ROWS_PACE},
            {"params": others, "pace": 1.0},
        ]
        self._optimiser = torch.optim.AdamW(groups, weight_decay=0.0, fused=True)

    def fit(self, batches: Iterable[tuple[Positions, float]]) -> float:
        """Take a step for each batch and its learning rate. Returns the mean loss."""
        # Adam's averages for rare rows decay into denormal numbers, which are very slow.
        torch.set_flush_denormal(True)
        try:
            losses = [self._step(batch, rate) for batch, rate in batches]
        finally:
            torch.set_flush_denormal(False)
        if not all(parameter.isfinite().all() for parameter in self.model.parameters()):
            raise DivergedError("the weights are not finite")
        return sum(losses) / max(len(losses), 1)

    def _step(self, batch: Positions, rate: float) -> float:
        for group in self._optimiser.param_groups:
            group["lr"] = group["pace"] * rate
        loss = _loss(self.model(batch.boards), batch.values)
        if not math.isfinite(loss.item()):
            raise DivergedError(f"the loss is {loss.item()}")
        self._optimiser.zero_grad()
        loss.backward()
        self._optimiser.step()
        return loss.item()

    @torch.no_grad()
    def validate(self, positions: Positions) -> dict[str, float]:
        """The loss, and the mean error in discs: over all positions, and by their empties."""
        if not len(positions):
            return {}
        chunks = np.array_split(positions.boards, -(-len(positions) // _VALIDATION_BATCH))
        predicted = torch.cat([self.model(chunk) for chunk in chunks]).cpu()
        errors = np.abs(predicted.numpy() - positions.values)
        scalars = {
            "loss/validation": _loss(predicted, positions.values).item(),
            "error/all": float(errors.mean()),
        }
        span = _EMPTIES_PER_REPORTED_PHASE
        phases = (count_empties(positions.boards) - 1) // span
        for phase in np.unique(phases):
            name = f"error/empties_{span * phase + 1:02}-{span * phase + span}"
            scalars[name] = float(errors[phases == phase].mean())
        return scalars

    def tensors(self) -> dict[str, Array]:
        """All that `restore` needs to go on exactly."""
        tensors = {}
        for name, parameter in self.model.named_parameters():
            tensors[name] = parameter.detach()
            for key, blank in _blank_state(parameter).items():
                tensors[f"{name}.{key}"] = self._optimiser.state[parameter].get(key, blank)
        return {name: tensor.cpu().numpy() for name, tensor in tensors.items()}

    @torch.no_grad()
    def restore(self, tensors: Mapping[str, Array]) -> None:
        for name, parameter in self.model.named_parameters():
            parameter.copy_(torch.tensor(tensors[name]))
            self._optimiser.state[parameter] = {
                key: blank.copy_(torch.tensor(tensors[f"{name}.{key}"]))
                for key, blank in _blank_state(parameter).items()
            }


def _blank_state(parameter: torch.Tensor) -> dict[str, torch.Tensor]:
    return {
        "step": parameter.new_zeros(()),
        "exp_avg": torch.zeros_like(parameter),
        "exp_avg_sq": torch.zeros_like(parameter),
    }


def _loss(predicted: torch.Tensor, values: Array) -> torch.Tensor:
    labels = torch.from_numpy(values).to(predicted.device)
    return torch.nn.functional.huber_loss(predicted, labels, delta=_HUBER_DISCS)


def find_device(name: str) -> torch.device:
    """The torch device of this name, if this machine can compute on it."""
    try:
        device = torch.device(name)
        torch.ones(1, device=device).item()
    except (RuntimeError, AssertionError, ImportError) as error:
        cause = str(error).splitlines()[0].split(". ")[0]
        raise PlygroundError(f"torch cannot use the device {name!r}: {cause}") from None
    return device
