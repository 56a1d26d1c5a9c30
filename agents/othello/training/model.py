"""The pattern network's parameters in training, with what their optimiser remembers.

The heads are rows of the same table as the patterns: four for each phase, of which the last adds
up to the bias. Their fragments hold what all phases have in common.
"""

import functools
from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from plyground.agents.othello.nn.access import ALL_INPUTS, all_offsets, all_rows, row_count
from plyground.agents.othello.nn.weights import BLOCK, CORNERS, PHASES, Weights
from plyground.agents.othello.training.fragments import (
    PER_ROW,
    access_fragment_rows,
    fragment_rows,
)
from plyground.envs.arrays import Array, Words, aligned_array
from plyground.envs.compiled import lanes
from plyground.envs.compiled.kernel import kernel

# The parameters work in this many discs, which keeps them near 1.
DISCS_PER_UNIT = 16.0
BIAS = CORNERS + 1
HEADS = BIAS + 1
# A whole row adds up to one bias, which would otherwise move far faster than anything else.
BIAS_SCALE = 1 / 64
# A position picks this many rows: one for each input, and then its phase's heads.
PICKS = ALL_INPUTS + HEADS


@functools.cache
def all_fragment_rows() -> Array:
    """Shape (rows, 4), the heads' rows included."""
    of_heads = np.tile(np.arange(HEADS, dtype=np.int32)[:, None], (PHASES, PER_ROW))
    parts = [fragment_rows()]
    for part in (access_fragment_rows(), of_heads):
        parts.append(parts[-1].max() + 1 + part)
    return np.concatenate(parts)


@functools.cache
def groups() -> Words:
    """Shape (groups + 1, 3): the first pick, row and fragment of each group, and then the ends.

    A group is the patterns of one shape, the two counters, or the heads. No two share a parameter.
    """
    rows, picks = np.unique(all_rows()[all_offsets()], return_index=True)
    rows, picks = np.r_[rows, row_count()], np.r_[picks, ALL_INPUTS]
    fragments = np.minimum.reduceat(all_fragment_rows().min(axis=1), rows)
    # The empties' only fragment is also one of mobility's.
    apart = fragments > np.r_[-1, np.maximum.reduceat(all_fragment_rows().max(axis=1), rows)[:-1]]
    ends = PICKS, len(all_fragment_rows()), all_fragment_rows().max() + 1
    return np.vstack([np.c_[picks, rows, fragments][apart], ends])


@dataclass(frozen=True)
class Model:
    """Every array is cut into blocks of columns, which threads can work on apart.

    Attributes:
        own_rows: (block, row, BLOCK)
        fragments: (block, fragment, BLOCK)
        own_squares: (block, row) the running mean of the gradient's square.
        fragment_squares: (block, fragment) the same.
        momentum: (block, fragment, BLOCK) the running mean of the fragments' gradient.
    """

    own_rows: Array
    fragments: Array
    own_squares: Array
    fragment_squares: Array
    momentum: Array

    def weights(self) -> Weights:
        """A copy of the parameters, as they are stored and compiled."""
        table = np.empty((self.own_rows.shape[1], len(self.own_rows) * BLOCK), np.float32)
        _fill_table(self.own_rows, self.fragments, all_fragment_rows(), table)
        heads = DISCS_PER_UNIT * table[row_count() :].reshape(PHASES, HEADS, -1)
        return Weights(table[: row_count()], heads[:, :BIAS], BIAS_SCALE * heads[:, BIAS].sum(1))

    def start_from(self, weights: Weights) -> None:
        """Take on the values of stored weights. Columns beyond theirs start with no say."""
        rows, width = weights.table.shape
        table = np.zeros((self.own_rows.shape[1], width), np.float32)
        table[:rows] = weights.table
        heads = table[row_count() :].reshape(PHASES, HEADS, width)
        heads[:, : weights.heads.shape[1]] = weights.heads / DISCS_PER_UNIT
        heads[:, BIAS] = weights.biases[:, None] / (DISCS_PER_UNIT * BIAS_SCALE * width)
        self.own_rows[: width // BLOCK] = table.reshape(len(table), -1, BLOCK).swapaxes(0, 1)
        self.fragments[: width // BLOCK] = 0
        self.fragments[:, -HEADS:] = 0


def make_model(width: int, seed: int) -> Model:
    def zeros(*shape: int) -> Array:
        array = aligned_array((width // BLOCK, *shape), np.float32)
        array.fill(0)
        return array

    rng, (_, rows, count) = np.random.default_rng(seed), groups()[-1]
    fragments = zeros(count, BLOCK)
    fragments[:] = rng.normal(0, 0.005, fragments.shape)
    fragments[:, -HEADS:] = rng.normal(0, 0.05 / width**0.5, fragments[:, -HEADS:].shape)
    return Model(zeros(rows, BLOCK), fragments, zeros(rows), zeros(count), zeros(count, BLOCK))


def version_1_weights(tensors: Mapping[str, Array]) -> Weights:
    """The network that such a checkpoint holds."""
    table = sum((tensors["fragments"][rows] for rows in fragment_rows().T), tensors["own_rows"])
    heads = tensors["shared_head"] + tensors["phase_heads"]
    return Weights(table, DISCS_PER_UNIT * heads, DISCS_PER_UNIT * tensors["biases"])


@kernel(inline=True)
def whole_row(own_rows: Array, fragments: Array, fragments_of: Array, row: int) -> lanes.Lanes:
    """One block of a row, with its fragments added."""
    total = lanes.load(own_rows, BLOCK * row, BLOCK)
    for index in range(PER_ROW):
        total += lanes.load(fragments, BLOCK * fragments_of[row, index], BLOCK)
    return total


@kernel
def _fill_table(own_rows: Array, fragments: Array, fragments_of: Array, table: Array) -> None:
    for row in range(len(table)):
        for block in range(len(own_rows)):
            total = whole_row(own_rows[block], fragments[block], fragments_of, row)
            lanes.store(table[row], BLOCK * block, total)
