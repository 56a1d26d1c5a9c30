"""The pattern network's weights, and their file."""

from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from plyground.agents.othello.nn.access import row_count
from plyground.agents.othello.nn.patterns import layout
from plyground.envs.arrays import Array
from plyground.support.errors import PlygroundError
from plyground.support.tensor_files import TensorFormat, model_file, to_bytes_and_units

FORMAT = TensorFormat("othello_nn weights", 2)
SHIPPED_WEIGHTS = Path(__file__).parents[1] / "nn-v2.safetensors"
# Othello's ladder pins this file.
FIRST_WEIGHTS = SHIPPED_WEIGHTS.with_name("nn-v1.safetensors")

# The width is a multiple of this: the floats of one cache line.
BLOCK = 16
PHASES = 15
EMPTIES_PER_PHASE = 4
LINEAR, WHOLE, CORNERS = range(3)
# Training gives about a thousandth.
_LARGEST_UNIT = 1000.0


class Weights(NamedTuple):
    """With `s` the sum of a position's rows, and `c` the sum for one corner, it is worth

        head[LINEAR] @ s + head[WHOLE] @ relu(s)² + Σ head[CORNERS] @ relu(c)² + bias

    Version 1 has no rows for the access patterns, and no head for the corners.

    Attributes:
        table: (rows, width)
        heads: (PHASES, 3, width), by `min(empties // EMPTIES_PER_PHASE, PHASES - 1)`.
        biases: (PHASES,)
    """

    table: Array
    heads: Array
    biases: Array

    @property
    def is_version_1(self) -> bool:
        return len(self.heads[0]) == CORNERS


def save_weights(path: Path, weights: Weights, **notes: Any) -> None:
    table, units = to_bytes_and_units(weights.table)
    FORMAT.save(path, weights._asdict() | {"table": table, "units": units}, **notes)


def load_weights(location: str | Path) -> Weights:
    """Read a weights file, or the one in a run's folder."""
    path = model_file(location)
    tensors, header = FORMAT.load(path)
    if header["version"] == 1:
        stored = FORMAT.check_tensor(path, tensors, "table", np.float16, (layout().row_count, -1))
        table, head_count = stored.astype(np.float32), CORNERS
    else:
        stored = FORMAT.check_tensor(path, tensors, "table", np.int8, (row_count(), -1))
        units = FORMAT.check_tensor(path, tensors, "units", np.float32, (row_count(),))
        if not 0 <= units.min() <= units.max() <= _LARGEST_UNIT:
            raise PlygroundError(f"{path} is damaged: its tensor 'units' is out of range")
        table, head_count = stored * units[:, None], CORNERS + 1
    width = table.shape[1]
    if width == 0 or width % BLOCK:
        raise PlygroundError(f"{path} is damaged: its width, {width}, is no multiple of {BLOCK}")
    heads = FORMAT.check_tensor(path, tensors, "heads", np.float32, (PHASES, head_count, width))
    return Weights(
        table, heads, FORMAT.check_tensor(path, tensors, "biases", np.float32, (PHASES,))
    )
