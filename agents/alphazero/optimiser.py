"""AdamW, with Muon's steps for square layers and stacks of them, which learn faster so."""

from collections.abc import Iterable
from typing import Any

import torch
from torch import Tensor

# Keller Jordan's quintic, which moves every singular value toward 1.
_LINEAR, _CUBIC, _QUINTIC, _ITERATIONS = 3.4445, -4.775, 2.0315, 4
_MOMENTUM = 0.9
# The usual size of an entry of Adam's step, so that one learning rate serves both.
_STEP_SIZE = 0.2


class Optimiser(torch.optim.AdamW):
    def __init__(self, parameters: Iterable[Tensor], weight_decay: float) -> None:
        super().__init__(parameters, betas=(_MOMENTUM, 0.99), weight_decay=weight_decay, fused=True)

    @torch.no_grad()
    def step(self, closure: Any = None) -> Any:
        (group,) = self.param_groups
        for each in group["params"]:
            is_square = each.ndim in (2, 3) and each.shape[-2] == each.shape[-1]
            # A checkpoint may hold Adam's moments for a stack, which then keeps to Adam.
            if each.grad is not None and is_square and "exp_avg" not in self.state[each]:
                if not self.state[each]:
                    self.state[each] = {"step": torch.zeros(()), "mean": torch.zeros_like(each)}
                mean = self.state[each]["mean"].lerp_(each.grad, 1 - _MOMENTUM)
                direction = _orthogonalise(each.grad.lerp(mean, _MOMENTUM))
                each.mul_(1 - group["lr"] * group["weight_decay"])
                each.sub_(direction, alpha=group["lr"] * _STEP_SIZE * each.shape[-1] ** 0.5)
                # AdamW passes over a parameter that has no gradient.
                each.grad = None
        return super().step(closure)


def _orthogonalise(matrix: Tensor) -> Tensor:
    matrix = matrix / (matrix.norm(dim=(-2, -1), keepdim=True) + 1e-12)
    add_product = torch.addmm if matrix.ndim == 2 else torch.baddbmm
    for _ in range(_ITERATIONS):
        gram = matrix @ matrix.mT
        odd_powers = add_product(gram, gram, gram, beta=_CUBIC, alpha=_QUINTIC)
        matrix = add_product(matrix, odd_powers, matrix, beta=_LINEAR)
    return matrix
