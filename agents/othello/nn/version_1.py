"""Runs weights of version 1, such as those of Othello's ladder, whose values must not change."""

from typing import ClassVar

import numpy as np

from plyground.agents.othello.nn.network import PatternNetwork, by_block, row_for_each_code
from plyground.agents.othello.nn.patterns import INPUTS, ROW_LENGTH, layout, make_reader
from plyground.agents.othello.nn.weights import Weights
from plyground.envs.compiled import lanes
from plyground.envs.compiled.kernel import kernel

# Rounding adds up to half a unit for each input.
_LARGEST_SUM = np.iinfo(np.int16).max - INPUTS


class Version1Network(PatternNetwork):
    """It has no access patterns and no sums for the corners.

    Attributes:
        table: (block, code, ROW_LENGTH) 16-bit numbers.
        heads: (block, phase, 2, ROW_LENGTH) floats, in discs.
    """

    spacing: ClassVar[int] = 1

    @kernel(inline=True)
    def _block_value(self, slot: int, block: int, phase: int) -> np.float64:
        reader, table, head = self.reader, self.table[block], self.heads[block, phase]
        total = lanes.load(table, reader.start(slot, 0), ROW_LENGTH)
        for index in range(1, INPUTS):
            total += lanes.load(table, reader.start(slot, index), ROW_LENGTH)
        positive = lanes.to_float32(lanes.positive_part(total))
        linear = lanes.to_float32(total) * lanes.load(head, 0, ROW_LENGTH)
        bent = positive * positive * lanes.load(head, ROW_LENGTH, ROW_LENGTH)
        return np.float64(lanes.float_sum(linear + bent))


def round_version_1(weights: Weights) -> PatternNetwork:
    """Its table has 16 bits, with each column scaled so that no sum of rows can overflow."""
    offsets, rows = layout()
    padding = (0, -weights.table.shape[1] % ROW_LENGTH)
    exact = np.pad(weights.table, ((0, 0), padding))
    starts, input_group = np.unique(rows[offsets], return_inverse=True)
    extremes = np.maximum.reduceat(np.abs(exact), starts)
    # `sum` adds them in order, so that every machine rounds alike.
    unit = np.maximum(sum(extremes[input_group]), 1e-12) / _LARGEST_SUM
    heads = np.pad(weights.heads, ((0, 0), (0, 0), padding)) * np.stack([unit, unit * unit])
    return Version1Network(
        reader=make_reader(),
        table=row_for_each_code(np.rint(exact / unit).astype(np.int16), rows, ROW_LENGTH),
        heads=by_block(heads.astype(np.float32), ROW_LENGTH),
        biases=weights.biases.astype(np.float32),
        unit=1.0,
    )
