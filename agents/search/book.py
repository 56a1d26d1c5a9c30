"""`book=`: moves that were worked out in advance, for a game on a grid."""

import functools
import math
import random
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple, Self

import numpy as np

from plyground.agents.profile import profile_of
from plyground.envs.arrays import Array, Bytes
from plyground.envs.board_game import GridGame
from plyground.envs.game import Game
from plyground.envs.identity import GameId
from plyground.support.errors import PlygroundError
from plyground.support.spec import BOOLEANS
from plyground.support.tensor_files import TensorFormat, cache_loads, model_file

FORMAT = TensorFormat("opening book", 1)
_OF_A_MOVE: dict[str, type] = {
    "parents": np.uint32,
    "actions": np.uint16,
    "searched": np.float16,
    "nodes": np.uint32,
    "values": np.float16,
    "playable": np.bool_,
}
# One search makes better use of its nodes than the many small ones behind a book's move.
_NODES_FOR_ONE = 3


class Tables(NamedTuple):
    """What a book's file holds. docs/formats/runs.md describes each tensor."""

    boards: Array
    efforts: Array
    parents: Array
    actions: Array
    searched: Array
    nodes: Array
    values: Array
    playable: Array

    @classmethod
    def of(cls, boards: Array, efforts: Sequence[float], moves: Sequence[Sequence[float]]) -> Self:
        table: Array = np.reshape(moves, (-1, len(_OF_A_MOVE)))
        columns: list[Array] = [
            table[:, at].astype(dtype) for at, dtype in enumerate(_OF_A_MOVE.values())
        ]
        return cls(boards, np.array(efforts, np.float32), *columns)

    def save(self, path: Path, game: Game) -> None:
        FORMAT.save(path, self._asdict(), **game.identity.header())

    @classmethod
    def load(cls, path: Path, game: Game) -> Self:
        tensors, header = FORMAT.load(path)
        if (identity := GameId.from_header(header)) != game.identity:
            raise PlygroundError(f"{path} is a book of {identity}, not of {game.identity}")
        check = functools.partial(FORMAT.check_tensor, path, tensors)
        boards = check("boards", np.uint8, (-1, math.ceil(math.prod(game.observation_shape) / 8)))
        moves = check("parents", np.uint32, (-1,)).shape
        columns = (check(name, dtype, moves) for name, dtype in _OF_A_MOVE.items())
        tables = cls(boards, check("efforts", np.float32, (len(boards),)), *columns)
        if (tables.parents >= len(boards)).any() or (tables.actions >= game.action_count).any():
            raise PlygroundError(f"{path} is damaged: it has a move that is out of range")
        return tables


class Symmetries:
    """A board's images, in the form in which a book keeps them."""

    def __init__(self, game: Game) -> None:
        every, cells = np.arange(len(game.symmetries)), math.prod(game.observation_shape)
        numbered = np.tile(np.arange(cells), (len(every), 1)).reshape(-1, *game.observation_shape)
        actions = np.tile(np.arange(game.action_count), (len(every), 1))
        sources, actions = game.transform(numbered, actions, every)
        self._sources = sources.reshape(len(every), cells)
        # (symmetry, action on that image): the action on the board itself.
        self.actions: list[list[int]] = actions.tolist()

    def images(self, board: Array) -> list[bytes]:
        return [row.tobytes() for row in np.packbits(board.ravel()[self._sources] != 0, axis=1)]


class Book:
    """It never changes, so agents share it."""

    def __init__(self, game: Game, tables: Tables) -> None:
        self._symmetries, self._tables = Symmetries(game), tables
        boards = tables.boards.view(f"V{tables.boards.shape[1]}").ravel().tolist()
        self._numbers = {board: number for number, board in enumerate(boards)}
        # The playable moves, by position, and where each position's start.
        playable = np.flatnonzero(tables.playable)
        self._moves = playable[np.argsort(tables.parents[playable], kind="stable")]
        self._starts = np.searchsorted(tables.parents[self._moves], np.arange(len(boards) + 1))

    def __deepcopy__(self, memo: object) -> Self:
        return self

    def choose(self, board: Array, mask: Bytes, seed: int, nodes: int) -> tuple[int, float] | None:
        """One of the equal moves, and its value, unless a search of so many nodes knows better."""
        tables, choices = self._tables, {}
        images = self._symmetries.images(board)
        for image, actions in zip(images, self._symmetries.actions, strict=True):
            number = self._numbers.get(image)
            if number is None or tables.efforts[number] < _NODES_FOR_ONE * nodes:
                continue
            for move in self._moves[self._starts[number] : self._starts[number + 1]]:
                if mask[action := actions[tables.actions[move]]]:
                    choices[action] = float(tables.values[move])
        if not choices:
            return None
        # An agent has one seed for a whole game.
        draw = random.Random(seed.to_bytes(8, signed=True) + images[0]).random()
        return sorted(choices.items())[int(draw * len(choices))]


def find_book(game: Game, book: str | bool | None) -> Path | None:
    """The file that `book=` names. None stands for the game's own, if it has one."""
    shipped = profile_of(game).book
    if (choice := True if book is None else BOOLEANS.get(str(book).lower())) is None:
        if not isinstance(game, GridGame):
            raise PlygroundError(f"book= needs a game on a grid, and {game.name} is not")
        return model_file(str(book))
    if choice and book is not None and shipped is None:
        raise PlygroundError(f"{game.spec} comes with no book: give the path of one as book=")
    return shipped if choice else None


def load_book(game: Game, book: str | bool | None) -> Book | None:
    if book is False or (path := find_book(game, book)) is None:
        return None
    return (_load_shipped if path == profile_of(game).book else _load)(game, path)


def _load(game: Game, path: Path) -> Book:
    return Book(game, Tables.load(path, game))


_load_shipped = cache_loads(_load)
