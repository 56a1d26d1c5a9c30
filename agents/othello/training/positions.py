"""Labelled Othello positions, and their file."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from plyground.envs.arrays import Array, Words
from plyground.support.errors import PlygroundError
from plyground.support.tensor_files import TensorFormat

FORMAT = TensorFormat("othello positions", 1)


@dataclass(frozen=True)
class Positions:
    """Rows of training data.

    Attributes:
        boards: (n, 2) the mover's and the other player's bitboards.
        values: (n,) the mover's final difference in discs, as well as it is known.
        held_out: (n,) whether the position's game is kept apart for validation.
    """

    boards: Words
    values: Array
    held_out: Array

    def __len__(self) -> int:
        return len(self.values)

    def __getitem__(self, rows: Array | slice) -> "Positions":
        return Positions(self.boards[rows], self.values[rows], self.held_out[rows])

    def take(self, rows: Words) -> "Positions":
        """As `self[rows]`, several times faster."""
        return Positions(*(column.take(rows, axis=0) for column in vars(self).values()))

    def save(self, path: Path) -> None:
        FORMAT.save(path, vars(self))


def blank_positions(count: int) -> Positions:
    return Positions(
        np.zeros((count, 2), np.int64), np.zeros(count, np.float32), np.zeros(count, bool)
    )


def join(parts: Sequence[Positions]) -> Positions:
    parts = parts or [blank_positions(0)]
    return Positions(
        np.concatenate([part.boards for part in parts]),
        np.concatenate([part.values for part in parts]),
        np.concatenate([part.held_out for part in parts]),
    )


def load_positions(path: Path) -> Positions:
    """Read one file of positions, or all those in a folder or in a run's `positions` folder."""
    if path.is_dir():
        folder = path / "positions" if (path / "positions").is_dir() else path
        files = sorted(folder.glob("*.safetensors"))
        if not files:
            raise PlygroundError(
                f"{folder} holds no files of positions; a run keeps them with --save-positions"
            )
        return join([load_positions(file) for file in files])
    tensors, _ = FORMAT.load(path)
    boards = FORMAT.check_tensor(path, tensors, "boards", np.int64, (-1, 2))
    values = FORMAT.check_tensor(path, tensors, "values", np.float32, (len(boards),))
    held_out = FORMAT.check_tensor(path, tensors, "held_out", np.bool_, (len(boards),))
    if (boards[:, 0] & boards[:, 1]).any():
        raise PlygroundError(f"{path} is damaged: a board has two discs on one square")
    return Positions(boards, values, held_out)
