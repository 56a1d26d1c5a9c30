"""The pattern network in torch, for training."""

from typing import Any

import numpy as np
import torch
from torch import nn

from plyground.agents.othello.nn.patterns import layout, table_rows
from plyground.agents.othello.nn.weights import EMPTIES_PER_PHASE, PHASES, Weights
from plyground.agents.othello.training.fragments import fragment_rows
from plyground.agents.othello.training.row_sums import gather, scatter
from plyground.envs.arrays import Array, Words, aligned_array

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
        return _sum_rows(self.fragments, self.get_buffer("fragment_rows"), self.own_rows)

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


def _sum_rows(
    table: torch.Tensor, rows: torch.Tensor, plus: torch.Tensor | None = None
) -> torch.Tensor:
    if table.device.type != "cpu":
        sums = nn.functional.embedding_bag(rows, table, mode="sum")
        return sums if plus is None else sums + plus
    totals: torch.Tensor = _RowSums.apply(table, rows, plus)  # type: ignore[no-untyped-call]
    return totals


class _RowSums(torch.autograd.Function):
    """`embedding_bag`, whose backward pass on the CPU spends most of its time sorting indices.

    numpy allocates, since it asks for huge pages. Adding `plus` here spares autograd a copy of
    its gradient.
    """

    @staticmethod
    def forward(
        context: Any, table: torch.Tensor, rows: torch.Tensor, plus: torch.Tensor | None
    ) -> torch.Tensor:
        context.rows, context.shape = rows.numpy(), tuple(table.shape)
        totals = aligned_array((len(rows), table.shape[1]), np.float32)
        gather(table.detach().numpy(), context.rows, totals)
        sums = torch.from_numpy(totals)
        return sums if plus is None else sums.add_(plus)

    @staticmethod
    def backward(context: Any, *gradients: torch.Tensor) -> tuple[torch.Tensor | None, ...]:
        of_table = aligned_array(context.shape, np.float32)
        of_table.fill(0)
        scatter(of_table, context.rows, gradients[0].contiguous().numpy())
        of_plus = gradients[0] if context.needs_input_grad[2] else None
        return torch.from_numpy(of_table), None, of_plus
