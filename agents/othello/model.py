"""The pattern network in torch, for training."""

from typing import Any

import numpy as np
import torch
from torch import nn

from plyground.agents.othello.fragments import fragment_rows
from plyground.agents.othello.patterns import layout, table_rows
from plyground.agents.othello.row_sums import gather, scatter
from plyground.agents.othello.weights import EMPTIES_PER_PHASE, PHASES, Weights
from plyground.envs.arrays import Array, Words

# The parameters work in this many discs, which keeps them near 1.
_DISCS_PER_UNIT = 16.0


class PatternModel(nn.Module):
    """Maps (own, other) bitboards to the mover's final difference in discs; see `Weights`."""

    def __init__(self, width: int, seed: int) -> None:
        super().__init__()
        generator = torch.Generator().manual_seed(seed)
        self.own_rows = nn.Parameter(torch.zeros(layout().row_count, width))
        fragments = torch.zeros(int(fragment_rows().max()) + 1, width)
        self.fragments = nn.Parameter(fragments.normal_(0.0, 0.002, generator=generator))
        self.register_buffer("fragment_rows", torch.tensor(fragment_rows()), persistent=False)
        # What all phases have in common learns from every position.
        shared = torch.zeros(2, width).normal_(0.0, 0.8 / width**0.5, generator=generator)
        self.shared_head = nn.Parameter(shared)
        self.phase_heads = nn.Parameter(torch.zeros(PHASES, 2, width))
        self.biases = nn.Parameter(torch.zeros(PHASES))

    def table(self) -> torch.Tensor:
        return _sum_rows(self.fragments, self.get_buffer("fragment_rows")).add_(self.own_rows)

    def forward(self, boards: Words) -> torch.Tensor:
        device = self.own_rows.device
        total = _sum_rows(self.table(), torch.from_numpy(table_rows(boards)).to(device))
        heads = (self.shared_head + self.phase_heads).flatten(1)
        features = torch.cat([total, total.relu().square()], dim=1)
        by_phase = torch.addmm(self.biases, features, heads.T)
        phases = np.minimum(count_empties(boards) // EMPTIES_PER_PHASE, PHASES - 1)
        chosen = torch.from_numpy(phases).to(device)[:, None]
        return _DISCS_PER_UNIT * by_phase.gather(1, chosen)[:, 0]

    def weights(self) -> Weights:
        """A copy of the parameters, as they are stored and compiled."""
        heads = _DISCS_PER_UNIT * (self.shared_head + self.phase_heads)
        tensors = (self.table(), heads, _DISCS_PER_UNIT * self.biases)
        return Weights(*(tensor.detach().cpu().numpy().copy() for tensor in tensors))

    @torch.no_grad()
    def start_from(self, weights: Weights) -> None:
        """Take on stored weights of the same width."""
        table, heads, biases = map(torch.from_numpy, weights)
        self.own_rows.copy_(table)
        self.fragments.zero_()
        self.shared_head.zero_()
        self.phase_heads.copy_(heads / _DISCS_PER_UNIT)
        self.biases.copy_(biases / _DISCS_PER_UNIT)


def count_empties(boards: Words) -> Array:
    occupied = (boards[:, 0] | boards[:, 1]).view(np.uint64)
    return 64 - np.bitwise_count(occupied).astype(np.int64)


def _sum_rows(table: torch.Tensor, rows: torch.Tensor) -> torch.Tensor:
    if table.device.type != "cpu":
        return nn.functional.embedding_bag(rows, table, mode="sum")
    totals: torch.Tensor = _RowSums.apply(table, rows)  # type: ignore[no-untyped-call]
    return totals


class _RowSums(torch.autograd.Function):
    """`embedding_bag`, whose backward pass on the CPU spends most of its time sorting indices."""

    @staticmethod
    def forward(context: Any, table: torch.Tensor, rows: torch.Tensor) -> torch.Tensor:
        context.save_for_backward(table, rows)
        totals = table.new_empty(len(rows), table.shape[1])
        gather(table.detach().numpy(), rows.numpy(), totals.numpy())
        return totals

    @staticmethod
    def backward(context: Any, *gradients: torch.Tensor) -> tuple[torch.Tensor, None]:
        table, rows = context.saved_tensors
        of_table = torch.zeros_like(table)
        scatter(of_table.numpy(), rows.numpy(), gradients[0].contiguous().numpy())
        return of_table, None
