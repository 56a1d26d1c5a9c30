"""`eval=nn`: the compiled twin of the torch model, with its table in 16-bit integers."""

import copy
from pathlib import Path
from typing import Any, ClassVar, NamedTuple

import numpy as np

from plyground.agents.othello.evaluators import OthelloEvaluator
from plyground.agents.othello.nn.patterns import (
    INPUTS,
    ROW_LENGTH,
    PatternReader,
    layout,
    make_reader,
)
from plyground.envs.arrays import Array, aligned_array
from plyground.envs.compiled import lanes
from plyground.envs.compiled.bits import count_bits
from plyground.envs.compiled.kernel import kernel
from plyground.envs.game import Game
from plyground.envs.othello.bitboards import final_score
from plyground.envs.othello.rules import Discs
from plyground.support.errors import PlygroundError
from plyground.support.tensor_files import TensorFormat, cache_loads, model_file

FORMAT = TensorFormat("othello_nn weights", 1)
# Othello's ladder pins this file, so better weights must go beside it under a new name.
SHIPPED_WEIGHTS = Path(__file__).parents[1] / "nn-v1.safetensors"

# The width is a multiple of this: the lanes of one vector.
BLOCK = 16
PHASES = 15
EMPTIES_PER_PHASE = 4


class Weights(NamedTuple):
    """With `s` the sum of its rows, a position is worth `head[0] @ s + head[1] @ relu(s)² + bias`.

    Attributes:
        table: (rows, width)
        heads: (PHASES, 2, width), by `min(empties // EMPTIES_PER_PHASE, PHASES - 1)`.
        biases: (PHASES,)
    """

    table: Array
    heads: Array
    biases: Array


def save_weights(path: Path, weights: Weights, **notes: Any) -> None:
    FORMAT.save(path, weights._asdict() | {"table": weights.table.astype(np.float16)}, **notes)


def load_weights(location: str | Path) -> Weights:
    """Read a weights file, or the one in a run's folder."""
    path = model_file(location)
    tensors, _ = FORMAT.load(path)
    table = FORMAT.check_tensor(path, tensors, "table", np.float16, (layout().row_count, -1))
    width = table.shape[1]
    if width == 0 or width % BLOCK:
        raise PlygroundError(f"{path} is damaged: its width, {width}, is no multiple of {BLOCK}")
    heads = FORMAT.check_tensor(path, tensors, "heads", np.float32, (PHASES, 2, width))
    biases = FORMAT.check_tensor(path, tensors, "biases", np.float32, (PHASES,))
    return Weights(table.astype(np.float32), heads, biases)


# Rounding adds up to half a unit for each input.
_LARGEST_SUM = np.iinfo(np.int16).max - INPUTS


class PatternNetwork(OthelloEvaluator):
    """Predicts the final difference in discs.

    Attributes:
        table: (block, code, ROW_LENGTH), with a row for every code so that mirrors need no look-up.
        heads: (block, phase, 2, ROW_LENGTH)
    """

    grain: ClassVar[float] = 0.25
    selective_search: ClassVar[str] = (
        "plyground.agents.othello.probcut.search:make_selective_search"
    )

    reader: PatternReader
    table: Array
    heads: Array
    biases: Array

    @kernel
    def advantage(self, own: int, other: int) -> float:
        self.reader.read(own, other)
        return self._judge(own, other)

    @kernel(inline=True)
    def enter(self, parent: Discs) -> None:
        """Prepare `child_advantage` for this position's children."""
        self.reader.enter(parent.own, parent.other)

    @kernel(inline=True)
    def child_advantage(self, parent: Discs, child: Discs, action: int) -> float:
        """`advantage` of a child of the position last entered, from what the move changed."""
        self.reader.read_child(child.own, child.other, parent.other ^ child.own, action)
        return self._judge(child.own, child.other)

    @kernel(inline=True)
    def _judge(self, own: int, other: int) -> float:
        if self.reader.mover_moves == 0:
            return self._after_pass(own, other)
        return self._predict(64 - count_bits(own | other))

    @kernel
    def _after_pass(self, own: int, other: int) -> float:
        """The model learns only from positions with a move to make."""
        self.reader.read(other, own)
        if self.reader.mover_moves == 0:
            return float(final_score(own, other))
        return -self._predict(64 - count_bits(own | other))

    @kernel
    def _predict(self, empties: int) -> float:
        phase = min(empties // EMPTIES_PER_PHASE, PHASES - 1)
        value = np.float64(self.biases[phase])
        # Ahead of a loop, even of one turn, LLVM copies all the starts to the stack.
        if len(self.table) == 1:
            value += self._block_value(0, phase)
        else:
            for block in range(len(self.table)):
                value += self._block_value(block, phase)
        return min(max(value, -64.0), 64.0)

    @kernel(inline=True)
    def _block_value(self, block: int, phase: int) -> np.float64:
        reader, table, head = self.reader, self.table[block], self.heads[block, phase]
        total = lanes.load(table, reader.start(0), ROW_LENGTH)
        for index in range(1, INPUTS):
            total += lanes.load(table, reader.start(index), ROW_LENGTH)
        positive = lanes.to_float32(lanes.positive_part(total))
        linear = lanes.to_float32(total) * lanes.load(head, 0, ROW_LENGTH)
        bent = positive * positive * lanes.load(head, ROW_LENGTH, ROW_LENGTH)
        return np.float64(lanes.float_sum(linear + bent))


def compile_network(weights: Weights) -> PatternNetwork:
    """Scale each column of the table so that no sum of rows can overflow, and round it."""
    _, offsets, rows = layout()
    padding = (0, -weights.table.shape[1] % ROW_LENGTH)
    exact = np.pad(weights.table, ((0, 0), padding))
    starts, input_group = np.unique(rows[offsets], return_inverse=True)
    extremes = np.maximum.reduceat(np.abs(exact), starts)
    # `sum` adds them in order, so that every machine rounds alike.
    unit = np.maximum(sum(extremes[input_group]), 1e-12) / _LARGEST_SUM
    rounded = np.rint(exact / unit).astype(np.int16)
    blocks = len(unit) // ROW_LENGTH
    table = aligned_array((blocks, len(rows), ROW_LENGTH), np.int16)
    for block, columns in zip(table, np.split(rounded, blocks, axis=1), strict=True):
        np.take(columns, rows, axis=0, out=block, mode="clip")
    table.flags.writeable = False
    heads = np.pad(weights.heads, ((0, 0), (0, 0), padding)) * np.stack([unit, unit * unit])
    heads = heads.reshape(PHASES, 2, blocks, ROW_LENGTH).transpose(2, 0, 1, 3)
    return PatternNetwork(
        reader=make_reader(),
        table=table,
        heads=np.ascontiguousarray(heads, np.float32),
        biases=weights.biases.astype(np.float32),
    )


def make_network(game: Game, *, weights: str | None = None) -> PatternNetwork:
    """The pattern network that `train othello_nn` learns. `weights` is a file or a run."""
    path = SHIPPED_WEIGHTS if weights is None else Path(weights)
    if path.parent == SHIPPED_WEIGHTS.parent:
        return copy.deepcopy(_shipped_network(path))
    return compile_network(load_weights(path))


@cache_loads
def _shipped_network(path: Path) -> PatternNetwork:
    return compile_network(load_weights(path))
