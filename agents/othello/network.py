"""`eval=nn`: the compiled twin of the torch model, with its table in 16-bit integers."""

from typing import ClassVar

import numpy as np

from plyground.agents.evaluators.othello import OthelloEvaluator
from plyground.agents.othello.patterns import INPUTS, PatternReader, layout, make_reader
from plyground.agents.othello.weights import (
    BLOCK,
    EMPTIES_PER_PHASE,
    PHASES,
    Weights,
    load_weights,
)
from plyground.envs.arrays import Array
from plyground.envs.compiled import lanes
from plyground.envs.compiled.bits import count_bits
from plyground.envs.compiled.kernel import kernel
from plyground.envs.errors import PlygroundError
from plyground.envs.game import Game

# Rounding adds up to half a unit for each input.
_LARGEST_SUM = np.iinfo(np.int16).max - INPUTS
_CACHE_LINE = 64


class PatternNetwork(OthelloEvaluator):
    """Predicts the final difference in discs.

    Attributes:
        table: (block, code, BLOCK), with a row for every code so that mirrors need no look-up.
        heads: (block, phase, 2, BLOCK)
    """

    grain: ClassVar[float] = 0.25

    reader: PatternReader
    table: Array
    heads: Array
    biases: Array

    @kernel
    def advantage(self, own: int, other: int) -> float:
        reader = self.reader
        reader.read(own, other)
        phase = min((64 - count_bits(own | other)) // EMPTIES_PER_PHASE, PHASES - 1)
        value = np.float64(self.biases[phase])
        for block in range(len(self.table)):
            table, head = self.table[block], self.heads[block, phase]
            total = lanes.load(table, BLOCK * reader.code(0), BLOCK)
            for index in range(1, INPUTS):
                total += lanes.load(table, BLOCK * reader.code(index), BLOCK)
            linear = lanes.to_float32(total) * lanes.load(head, 0, BLOCK)
            bent = lanes.to_float32(lanes.positive_part(total)) * lanes.load(head, BLOCK, BLOCK)
            value += lanes.float_sum(linear + bent)
        return min(max(value, -64.0), 64.0)


def compile_network(weights: Weights) -> PatternNetwork:
    """Scale each column of the table so that no sum of rows can overflow, and round it."""
    _, offsets, rows = layout()
    starts, input_group = np.unique(rows[offsets], return_inverse=True)
    largest = np.maximum.reduceat(np.abs(weights.table), starts)[input_group].sum(axis=0)
    unit = np.maximum(largest, 1e-12) / _LARGEST_SUM
    rounded = np.rint(weights.table / unit).astype(np.int16)
    blocks = len(unit) // BLOCK
    table = _aligned((blocks, len(rows), BLOCK))
    for block, columns in zip(table, np.split(rounded, blocks, axis=1), strict=True):
        np.take(columns, rows, axis=0, out=block, mode="clip")
    table.flags.writeable = False
    heads = (weights.heads * unit).reshape(PHASES, 2, blocks, BLOCK).transpose(2, 0, 1, 3)
    return PatternNetwork(
        reader=make_reader(),
        table=table,
        heads=np.ascontiguousarray(heads, np.float32),
        biases=weights.biases.astype(np.float32),
    )


def _aligned(shape: tuple[int, ...]) -> Array:
    """An int16 array that starts on a cache line, so that no row straddles two."""
    size = 2 * int(np.prod(shape))
    spare = np.empty(size + _CACHE_LINE, np.uint8)
    start = -spare.ctypes.data % _CACHE_LINE
    return spare[start : start + size].view(np.int16).reshape(shape)


def make_network(game: Game, *, weights: str | None = None) -> PatternNetwork:
    """The pattern network that `train othello_nn` learns. `weights` is its file or run folder."""
    if not weights:
        raise PlygroundError("eval=nn needs weights=PATH; `plyground train othello_nn` makes them")
    return compile_network(load_weights(weights))
