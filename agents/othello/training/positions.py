"""Labelled positions, and their file."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from plyground.envs.arrays import Array, Words
from plyground.envs.compiled.bits import lowest_index
from plyground.envs.compiled.kernel import kernel
from plyground.envs.othello.bitboards import flips
from plyground.support.errors import PlygroundError
from plyground.support.tensor_files import TensorFormat

FORMAT = TensorFormat("othello positions", 2)
# A stored label is a whole number of these parts of a disc.
LABEL_PARTS = 256
# A board is stored as the square that was played to reach it, plus `_PASSED` if the same player
# moves again. `_START` stands for the next of the boards that are stored whole.
_PASSED, _START = 64, 128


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
        moves = np.empty(len(self), np.uint8)
        _find_moves(np.ascontiguousarray(self.boards), moves)
        tensors = {"moves": moves, "starts": self.boards[moves == _START]}
        labels = np.rint(LABEL_PARTS * self.values).astype(np.int16)
        FORMAT.save(path, tensors | {"labels": labels, "held_out": np.packbits(self.held_out)})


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
    tensors, header = FORMAT.load(path)
    positions = (_read_version_1 if header["version"] == 1 else _read_version_2)(path, tensors)
    if (positions.boards[:, 0] & positions.boards[:, 1]).any():
        raise PlygroundError(f"{path} is damaged: a board has two discs on one square")
    return positions


def _read_version_1(path: Path, tensors: Mapping[str, Array]) -> Positions:
    boards = FORMAT.check_tensor(path, tensors, "boards", np.int64, (-1, 2))
    values = FORMAT.check_tensor(path, tensors, "values", np.float32, (len(boards),))
    held_out = FORMAT.check_tensor(path, tensors, "held_out", np.bool_, (len(boards),))
    return Positions(boards, values, held_out)


def _read_version_2(path: Path, tensors: Mapping[str, Array]) -> Positions:
    moves = FORMAT.check_tensor(path, tensors, "moves", np.uint8, (-1,))
    count, start_count = len(moves), int((moves == _START).sum())
    starts = FORMAT.check_tensor(path, tensors, "starts", np.int64, (start_count, 2))
    labels = FORMAT.check_tensor(path, tensors, "labels", np.int16, (count,))
    held_out = FORMAT.check_tensor(path, tensors, "held_out", np.uint8, (-(-count // 8),))
    boards = np.empty((count, 2), np.int64)
    if not _play_moves(moves, starts, boards):
        raise PlygroundError(f"{path} is damaged: one of its moves is illegal")
    values = labels.astype(np.float32) / LABEL_PARTS
    return Positions(boards, values, np.unpackbits(held_out, count=count).view(bool))


@kernel(inline=True)
def _after(own: int, other: int, move: int) -> tuple[int, int]:
    """The board that a stored move leads to. An illegal one leads to an empty board."""
    square = move % _PASSED
    flipped = flips(own, other, square)
    if flipped == 0 or (own | other) >> square & 1 or move > _START:
        return 0, 0
    mover, waiter = own | flipped | 1 << square, other ^ flipped
    return (mover, waiter) if move >= _PASSED else (waiter, mover)


@kernel
def _find_moves(boards: Words, moves: Array) -> None:
    own = other = 0
    for row in range(len(boards)):
        board = boards[row, 0], boards[row, 1]
        placed = (board[0] | board[1]) & ~(own | other)
        move = lowest_index(placed) + (_PASSED if placed & board[0] else 0)
        moves[row] = move if placed and _after(own, other, move) == board else _START
        own, other = board


@kernel
def _play_moves(moves: Array, starts: Words, boards: Words) -> bool:
    own = other = started = 0
    for row in range(len(moves)):
        if moves[row] == _START:
            own, other = starts[started, 0], starts[started, 1]
            started += 1
        else:
            own, other = _after(own, other, int(np.int64(moves[row])))
            if own | other == 0:
                return False
        boards[row, 0], boards[row, 1] = own, other
    return True


def count_empties(boards: Words) -> Array:
    occupied = (boards[:, 0] | boards[:, 1]).view(np.uint64)
    return 64 - np.bitwise_count(occupied).astype(np.int64)
