"""The pattern network in torch, for training."""

from typing import Any

import numpy as np
import torch
from torch import nn

from plyground.agents.othello.patterns import layout, table_rows
from plyground.agents.othello.row_sums import add_gradients, sum_rows
from plyground.agents.othello.weights import EMPTIES_PER_PHASE, PHASES, Weights
from plyground.envs.arrays import Array, Words

# The parameters work in this many discs, which keeps them near 1.
_DISCS_PER_UNIT = 16.0


class PatternModel(nn.Module):
    """Maps (own, other) bitboards to the mover's final difference in discs; see `Weights`."""

    def __init__(self, width: int, seed: int) -> None:
        super().__init__()
        generator = torch.Generator().manual_seed(seed)
        table = torch.zeros(layout().row_count, width)
        self.table = nn.Parameter(table.normal_(0.0, 0.01, generator=generator))
        # What all phases have in common learns from every position.
        shared = torch.zeros(2, width).normal_(0.0, 0.8 / width**0.5, generator=generator)
        self.shared_head = nn.Parameter(shared)
        self.phase_heads = nn.Parameter(torch.zeros(PHASES, 2, width))
        self.biases = nn.Parameter(torch.zeros(PHASES))

    def forward(self, boards: Words) -> torch.Tensor:
        device = self.table.device
        rows = torch.from_numpy(table_rows(boards)).to(device)
        if device.type == "cpu":
            total = _RowSums.apply(self.table, rows)  # type: ignore[no-untyped-call]
        else:
            total = nn.functional.embedding_bag(rows, self.table, mode="sum")
        heads = (self.shared_head + self.phase_heads).flatten(1)
        by_phase = torch.addmm(self.biases, torch.cat([total, total.relu()], dim=1), heads.T)
        phases = np.minimum(count_empties(boards) // EMPTIES_PER_PHASE, PHASES - 1)
        chosen = torch.from_numpy(phases).to(device)[:, None]
        return _DISCS_PER_UNIT * by_phase.gather(1, chosen)[:, 0]

    def weights(self) -> Weights:
        """A copy of the parameters, as they are stored and compiled."""
        heads = _DISCS_PER_UNIT * (self.shared_head + self.phase_heads)
        tensors = (self.table, heads, _DISCS_PER_UNIT * self.biases)
        return Weights(*(tensor.detach().cpu().numpy().copy() for tensor in tensors))


def count_empties(boards: Words) -> Array:
    occupied = (boards[:, 0] | boards[:, 1]).view(np.uint64)
    return 64 - np.bitwise_count(occupied).astype(np.int64)


class _RowSums(torch.autograd.Function):
    """`embedding_bag`, whose backward pass on the CPU spends most of its time sorting indices."""

    @staticmethod
    def forward(context: Any, table: torch.Tensor, rows: torch.Tensor) -> torch.Tensor:
        context.save_for_backward(table, rows)
        totals = table.new_empty(len(rows), table.shape[1])
        sum_rows(table.detach().numpy(), rows.numpy(), totals.numpy())
        return totals

    @staticmethod
    def backward(context: Any, *gradients: torch.Tensor) -> tuple[torch.Tensor, None]:
        table, rows = context.saved_tensors
        of_table = torch.zeros_like(table)
        add_gradients(gradients[0].contiguous().numpy(), rows.numpy(), of_table.numpy())
        return of_table, None
