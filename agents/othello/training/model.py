"""The pattern network in torch, whose rows are sums of fragments.

A table is too large for the cache, so the rows of the next sum are fetched during this one. Its
width is a multiple of `BLOCK`, which is one cache line of floats.

In training, a row of the table is its own parameters plus those of its fragments. The sum is
what is stored, so a search pays nothing for them.
"""

import functools
from typing import Any

import numpy as np
import torch
from torch import nn

from plyground.agents.othello.nn.evaluator import BLOCK, EMPTIES_PER_PHASE, PHASES, Weights
from plyground.agents.othello.nn.patterns import MOBILITY_LEVELS, SHAPES, layout, table_rows
from plyground.envs.arrays import Array, Words, aligned_array
from plyground.envs.compiled import lanes
from plyground.envs.compiled.bits import prefetch
from plyground.envs.compiled.kernel import kernel
from plyground.envs.othello.game import Othello


@kernel
def gather(table: Array, rows: Array, sums: Array) -> None:
    """`sums[i] = table[rows[i]].sum(axis=0)`."""
    width = table.shape[1]
    for item in range(len(rows)):
        following = min(item + 1, len(rows) - 1)
        for column in range(0, width, BLOCK):
            total = lanes.load(table, width * rows[item, 0] + column, BLOCK)
            for index in range(1, rows.shape[1]):
                prefetch(table, width * rows[following, index] + column)
                total += lanes.load(table, width * rows[item, index] + column, BLOCK)
            lanes.store(sums, width * item + column, total)


@kernel
def scatter(table: Array, rows: Array, terms: Array) -> None:
    """`table[rows[i]] += terms[i]`, which is the gradient of `gather`."""
    width = table.shape[1]
    for item in range(len(rows)):
        following = min(item + 1, len(rows) - 1)
        for column in range(0, width, BLOCK):
            term = lanes.load(terms, width * item + column, BLOCK)
            for index in range(rows.shape[1]):
                prefetch(table, width * rows[following, index] + column)
                start = width * rows[item, index] + column
                lanes.store(table, start, lanes.load(table, start, BLOCK) + term)


# Two for each of `SHAPES`. Each also counts in its mirror image within the pattern.
_FRAGMENTS = (
    ("a1 b1 c1 a2 b2 c2", "a1 b1 a2 b2"),
    ("a1 b1 c1 d1 e1 b2", "a1 b1 c1"),
    ("a1 b1 c1 d1 b2", "b1 c1 d1 e1 f1 g1"),
    ("c1 d1 e1 c2 d2 e2", "a1 c1 c2"),
    ("a2 b2 c2 d2 e2", "a2 b2 c2"),
    ("a3 b3 c3 d3 e3", "a3 b3 c3"),
    ("a4 b4 c4 d4 e4", "a4 b4 c4"),
    ("a1 b2 c3 d4 e5", "a1 b2 c3"),
    ("b1 c2 d3 e4 f5", "b1 c2 d3"),
    ("c1 d2 e3 f4", "c1 d2"),
    ("d1 e2 f3", "d1"),
    ("e1 f2", "e1"),
)
_PER_ROW = 4


@functools.cache
def fragment_rows() -> Array:
    """Shape (table rows, 4): each row's fragments, as rows of a table of their own."""
    game, (_, offsets, rows) = Othello(), layout()
    starts = np.unique(offsets)
    found = np.empty((len(rows), _PER_ROW), np.int32)
    used = 0
    for shape, fragments, start in zip(SHAPES, _FRAGMENTS, starts, strict=False):
        squares = [game.parse_action(name) for name in shape.split()]
        mirror = _mirror(game.symmetries, squares)
        codes = np.arange(3 ** len(squares))
        for index, fragment in enumerate(fragments):
            chosen = [game.parse_action(name) for name in fragment.split()]
            for side, image in enumerate((chosen, [mirror[square] for square in chosen])):
                digits = [codes // 3 ** squares.index(square) % 3 for square in image]
                found[start + codes, 2 * index + side] = used + 3 ** np.arange(len(image)) @ digits
            used += 3 ** len(chosen)
    # Mobility splits into each player's, and the empties share one row, which acts as a bias.
    own_moves, other_moves = np.divmod(np.arange(starts[-1] - starts[-2]), MOBILITY_LEVELS)
    found[starts[-2] :] = used + 2 * MOBILITY_LEVELS
    found[starts[-2] : starts[-1], :2] = used + np.c_[own_moves, MOBILITY_LEVELS + other_moves]
    _, first_codes = np.unique(rows, return_index=True)
    return found[first_codes]


def _mirror(symmetries: Array, squares: list[int]) -> list[int]:
    """The symmetry that turns a pattern over onto its own squares."""
    maps: list[list[int]] = symmetries.tolist()
    images = ((each, [each[square] for square in squares]) for each in maps)
    return next(each for each, image in images if image != squares and set(image) == set(squares))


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
