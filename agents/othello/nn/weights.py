"""The pattern network's weights, and their file."""

from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from plyground.agents.othello.nn.patterns import layout
from plyground.envs.arrays import Array
from plyground.support.errors import PlygroundError
from plyground.support.tensor_files import TensorFormat, model_file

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
