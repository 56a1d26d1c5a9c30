"""The imitation model's weights, and their file."""

import functools
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from plyground.agents.othello.imitation.move_inputs import move_row_count
from plyground.agents.othello.imitation.value import PATTERN_WIDTH, PHASES
from plyground.agents.othello.nn.patterns import layout
from plyground.envs.arrays import Array
from plyground.support.tensor_files import TensorFormat, cache_loads, model_file, to_bytes_and_units

FORMAT = TensorFormat("othello_imitation weights", 1)
SHIPPED_MODEL = Path(__file__).with_name("masters.safetensors")

FIRST_WIDTH, SECOND_WIDTH = 64, 32
_TABLES = ("patterns", "moves")


class ImitationWeights(NamedTuple):
    """docs/formats/runs.md has the formula by which these score a move."""

    patterns: Array
    moves: Array
    value_heads: Array
    value_biases: Array
    first_layer: Array
    second_layer: Array
    second_biases: Array
    output: Array
    gains: Array


def shapes() -> dict[str, tuple[int, ...]]:
    return {
        "patterns": (layout().row_count, PATTERN_WIDTH),
        "moves": (move_row_count(), FIRST_WIDTH),
        "value_heads": (PHASES, 2 * PATTERN_WIDTH),
        "value_biases": (PHASES,),
        "first_layer": (3 * PATTERN_WIDTH, FIRST_WIDTH),
        "second_layer": (FIRST_WIDTH, SECOND_WIDTH),
        "second_biases": (SECOND_WIDTH,),
        "output": (FIRST_WIDTH + SECOND_WIDTH,),
        "gains": (PHASES, 2),
    }


def save_model(path: Path, weights: ImitationWeights, **notes: Any) -> None:
    """A table is stored in bytes, with a unit for each row."""
    tensors = weights._asdict()
    for name in _TABLES:
        tensors[name], tensors[f"{name}_units"] = to_bytes_and_units(tensors[name])
    FORMAT.save(path, tensors, **notes)


def load_model(location: str | Path | None = None) -> ImitationWeights:
    """Read a model's file, or the one in a run's folder; by default the shipped one."""
    if location is None:
        return _shipped_model()
    path = model_file(location)
    check = functools.partial(FORMAT.check_tensor, path, FORMAT.load(path)[0])
    tensors = {}
    for name, shape in shapes().items():
        if name in _TABLES:
            units = check(f"{name}_units", np.float32, shape[:1])
            tensors[name] = check(name, np.int8, shape) * units[:, None]
        else:
            tensors[name] = check(name, np.float32, shape)
        # Clones of an agent then share it.
        tensors[name].flags.writeable = False
    return ImitationWeights(**tensors)


@cache_loads
def _shipped_model() -> ImitationWeights:
    return load_model(SHIPPED_MODEL)
