"""The table network's view of a board: the contents of every short run and block of cells."""

import itertools
import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from plyground.agents.alphazero.matrices import CHUNK
from plyground.envs.arrays import Array
from plyground.envs.board_game import GridGame
from plyground.envs.game import Game
from plyground.envs.stone_rules import StoneRules
from plyground.support.errors import PlygroundError, check_integer

_CELLS = 4
# A window holds fewer cells where they have many states, and the table serves no larger board.
_MOST_CODES, _MOST_SQUARES = 3**6, 19 * 19


class Windows(NamedTuple):
    """Each window reads its cells as one number, its code. Each code but 0 has a row in the table.

    Attributes:
        digits: (entries, windows) what each entry of an observation adds to each code, if it is 1.
        sizes: How many codes each window has. Windows of size 1 pad them to a multiple of `CHUNK`.
    """

    digits: Array
    sizes: Array

    @property
    def offsets(self) -> Array:
        """Add a code to get its row. Row 0 is a bias, which every board has."""
        return np.array(np.cumsum(self.sizes - 1) - (self.sizes - 1), np.int32)

    @property
    def row_count(self) -> int:
        return 1 + int((self.sizes - 1).sum(dtype=np.int64))


def has_planes_first(shape: tuple[int, ...]) -> bool:
    """As OpenSpiel's boards do."""
    return shape[0] < shape[2]


def is_binary(game: Game) -> bool:
    """Whether the game declares that its observations hold only 0 and 1."""
    is_whole = np.dtype(game.observation_dtype).kind in "biu"
    return is_whole and (game.observation_low, game.observation_high) == (0, 1)


def stone_planes(game: Game) -> tuple[int, ...]:
    """The planes that never meet in a cell, where the rules' base class sees to that."""
    return (0, 1) if isinstance(getattr(game, "rules", None), StoneRules) else ()


def _plane_axis(game: Game) -> int:
    return 0 if has_planes_first(game.observation_shape) and not isinstance(game, GridGame) else 2


def check_boards(game: Game, exclusive: Sequence[int], observations: Array) -> None:
    """A table would take two such boards for one, so what the user said of them is checked."""
    if ((observations != 0) & (observations != 1)).any():
        raise PlygroundError(f"a table needs observations of 0 and 1, and {game.spec} has others")
    planes = np.moveaxis(observations.astype(np.int8, copy=False), 1 + _plane_axis(game), 0)
    if np.any(sum(planes[each] for each in set(exclusive)) > 1):
        raise PlygroundError(f"two of the --exclusive-planes of {game.spec} are set in one cell")


def find_windows(game: Game, exclusive: Sequence[int] = ()) -> Windows | None:
    """Windows that tell all boards of 0 and 1 apart. None if that is too much for a table.

    Args:
        exclusive: Planes that never meet in a cell. They share a digit, so two colours of stone
            make three states. Each other plane doubles a cell's states.
    """
    shape, cells = game.observation_shape, _CELLS
    if len(shape) != 3:
        return None
    grid = np.moveaxis(np.arange(math.prod(shape)).reshape(shape), _plane_axis(game), -1)
    rows, columns, planes = grid.shape
    by_square, values = grid.reshape(-1, planes), np.zeros(planes, np.int64)
    exclusive = sorted({check_integer("an exclusive plane", p, 0, planes - 1) for p in exclusive})
    # The third plane of stones is all 1 for the second seat, so it counts once in a window.
    flags = [2] if stone_planes(game) and planes == 3 and 2 not in exclusive else []
    values[exclusive], states = range(1, len(exclusive) + 1), len(exclusive) + 1
    for plane in sorted({*range(planes)} - {*exclusive, *flags}):
        values[plane], states = states, min(2 * states, _MOST_CODES)
    while cells and states**cells << len(flags) > _MOST_CODES:
        cells -= 1
    if cells < 2 or rows * columns > _MOST_SQUARES:
        return None

    windows = _runs_and_blocks(rows, columns, cells)
    digits = np.zeros((grid.size, -(-len(windows) // CHUNK) * CHUNK), np.int16)
    sizes = np.ones(digits.shape[1], np.int32)
    for number, squares in enumerate(windows):
        for place, square in enumerate(squares):
            digits[by_square[square], number] = values * states**place
        digits[by_square[0, flags], number] = states ** len(squares) << np.arange(len(flags))
        sizes[number] = states ** len(squares) << len(flags)
    return Windows(digits, sizes)


def _runs_and_blocks(rows: int, columns: int, cells: int) -> list[list[int]]:
    grid = np.arange(rows * columns).reshape(rows, columns)
    slants = [each.diagonal(k) for each in (grid, grid[::-1]) for k in range(1 - rows, columns)]
    shortest = min(cells, 4, max(rows, columns))
    windows = [
        line[start : start + cells].tolist()
        for line in (*grid, *grid.T, *slants)
        if len(line) >= shortest
        for start in range(max(len(line) - cells, 0) + 1)
    ]
    for height, width in sorted({(2, cells // 2), (cells // 2, 2)}):
        corners = itertools.product(range(rows - height + 1), range(columns - width + 1))
        windows += [grid[y : y + height, x : x + width].ravel().tolist() for y, x in corners]
    return windows
