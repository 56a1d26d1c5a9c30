"""The table network's view of a board: the contents of every short run and block of cells."""

import functools
import itertools
import math
import random
from typing import NamedTuple

import numpy as np

from plyground.agents.alphazero.matrices import CHUNK
from plyground.envs.arrays import Array
from plyground.envs.game import Game

_CELLS = 4
_SAMPLED_GAMES, _SAMPLED_MOVES = 24, 400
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


@functools.lru_cache(maxsize=8)
def find_windows(game: Game) -> Windows | None:
    """None unless the observation is planes of 0 and 1."""
    shape, cells = game.observation_shape, _CELLS
    if len(shape) != 3 or not np.isin(seen := _sample_observations(game), (0, 1)).all():
        return None
    entries = np.arange(math.prod(shape)).reshape(shape)
    grid = np.moveaxis(entries, 0, -1) if has_planes_first(shape) else entries
    rows, columns, planes = grid.shape
    by_square = grid.reshape(-1, planes)
    boards = seen[:, by_square] != 0
    # A flag fills a whole plane, as the mover's seat may. It counts once in a window.
    varies = (boards != boards[:, :1]).any(axis=(0, 1))
    flags = np.flatnonzero(~varies & (boards != boards[:1]).any(axis=(0, 1)))
    values, states = _cell_values(boards, np.flatnonzero(varies))
    while cells and states**cells << len(flags) > _MOST_CODES:
        cells -= 1
    if cells < 2 or rows * columns > _MOST_SQUARES:
        return None

    windows = _runs_and_blocks(rows, columns, cells)
    digits = np.zeros((entries.size, -(-len(windows) // CHUNK) * CHUNK), np.int16)
    sizes = np.ones(digits.shape[1], np.int32)
    for number, squares in enumerate(windows):
        for place, square in enumerate(squares):
            digits[by_square[square], number] = values * states**place
        digits[by_square[0, flags], number] = states ** len(squares) << np.arange(len(flags))
        sizes[number] = states ** len(squares) << len(flags)
    return Windows(digits, sizes)


def _sample_observations(game: Game) -> Array:
    rng, seen = random.Random(0), []
    for _ in range(_SAMPLED_GAMES):
        state = game.initial_state(0)
        for _ in range(_SAMPLED_MOVES):
            seen.append(state.observation().ravel())
            if state.is_over:
                break
            state = state.play(rng.choice(state.legal_actions()), len(seen))
    return np.array(seen)


def _cell_values(boards: Array, planes: Array) -> tuple[Array, int]:
    """What each plane adds to a cell's state, and how many states there are.

    Planes that never meet in a cell share a digit, so two colours of stone make three states.
    """
    groups: list[list[int]] = []
    for plane in planes:
        apart = (each for each in groups if not (boards[..., each] & boards[..., [plane]]).any())
        if (group := next(apart, None)) is None:
            groups.append(group := [])
        group.append(plane)
    values, states = np.zeros(boards.shape[-1], np.int64), 1
    for group in groups:
        values[group] = min(states, _MOST_CODES) * np.arange(1, len(group) + 1)
        states *= len(group) + 1
    return values, states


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
