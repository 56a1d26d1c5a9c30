"""The same fitting in torch, for a GPU."""

from collections.abc import Sequence

import numpy as np
import torch
from torch.nn import functional

from plyground.agents.othello.nn.access import ALL_INPUTS, REGION_OF, REGIONS
from plyground.agents.othello.nn.weights import BLOCK
from plyground.agents.othello.training.learner import HUBER_DISCS, Draw, Learner
from plyground.agents.othello.training.model import (
    BIAS_SCALE,
    DISCS_PER_UNIT,
    Model,
    all_fragment_rows,
)
from plyground.agents.othello.training.step import (
    FRAGMENT_PACE,
    LEAST_SQUARE,
    MOMENTUM_KEPT,
    SQUARES_KEPT,
)
from plyground.envs.device.batch import read_device


class TorchLearner(Learner):
    """The model goes to the device for each `fit`. The CPU's threads still read the boards."""

    def __init__(
        self, model: Model, batch_size: int, weight_decay: float, threads: int, device: str
    ) -> None:
        super().__init__(model, batch_size, weight_decay, threads)
        self._device = read_device(device)
        counts = [[corner in REGIONS[region] for region in REGION_OF] for corner in range(4)]
        self._corners = torch.tensor(counts, dtype=torch.float32, device=self._device)
        self._fragments_of = torch.tensor(all_fragment_rows(), device=self._device).long()

    def _take_steps(self, draw: Draw, rates: Sequence[float]) -> list[float]:
        arrays, losses = vars(self.model), []
        # Rows come first here, so that one index picks all of a row's blocks.
        tensors = {
            name: torch.tensor(array).to(self._device).transpose(0, 1).contiguous()
            for name, array in arrays.items()
        }
        for (batch, labels), rate in zip(self._read(draw, len(rates)), rates, strict=True):
            rows, slots = (
                torch.from_numpy(each.view(np.int32)).to(self._device).long()
                for each in (batch.rows, batch.slots)
            )
            targets = torch.from_numpy(labels).to(self._device)
            losses.append(self._step(tensors, rows[slots[: len(labels)]], targets, rate))
        for name, array in arrays.items():
            array[:] = tensors[name].transpose(0, 1).cpu().numpy()
        return [loss.item() for loss in losses]

    def _step(
        self,
        tensors: dict[str, torch.Tensor],
        picks: torch.Tensor,
        labels: torch.Tensor,
        rate: float,
    ) -> torch.Tensor:
        rows, row_places = picks.unique(return_inverse=True)
        fragments, fragment_places = self._fragments_of[rows].unique(return_inverse=True)
        own = tensors["own_rows"][rows].flatten(1).requires_grad_()
        shared = tensors["fragments"][fragments].flatten(1).requires_grad_()
        table = own + functional.embedding(fragment_places, shared).sum(1)
        values = self._values_of(functional.embedding(row_places, table))
        loss = functional.huber_loss(values, labels, reduction="sum", delta=HUBER_DISCS)
        gradients = torch.autograd.grad(loss / DISCS_PER_UNIT**2, (own, shared))
        of_own, of_shared = (each.unflatten(1, (-1, BLOCK)) for each in gradients)

        pace = _pace(tensors["own_squares"], rows, of_own, rate)
        tensors["own_rows"][rows] -= pace * (of_own + self.weight_decay * tensors["own_rows"][rows])
        momentum = torch.lerp(of_shared, tensors["momentum"][fragments], MOMENTUM_KEPT)
        tensors["momentum"][fragments] = momentum
        pace = _pace(tensors["fragment_squares"], fragments, of_shared, FRAGMENT_PACE * rate)
        tensors["fragments"][fragments] -= pace * momentum
        return loss.detach() / len(labels)

    def _values_of(self, picked: torch.Tensor) -> torch.Tensor:
        inputs = picked[:, :ALL_INPUTS]
        linear, of_whole, of_corners, bias = picked[:, ALL_INPUTS:].unbind(1)
        whole, corners = inputs.sum(1), (self._corners @ inputs).relu().square().sum(1)
        terms = linear * whole + of_whole * whole.relu().square() + of_corners * corners
        return DISCS_PER_UNIT * (terms + BIAS_SCALE * bias).sum(1)


def _pace(
    squares: torch.Tensor, rows: torch.Tensor, gradient: torch.Tensor, rate: float
) -> torch.Tensor:
    squares[rows] = torch.lerp(gradient.square().mean(-1), squares[rows], SQUARES_KEPT)
    return rate * (squares[rows] + LEAST_SQUARE).rsqrt()[..., None]
