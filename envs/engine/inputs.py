"""Reading the actions, seeds and positions that users pass to an env."""

import operator
from collections.abc import Sequence
from typing import Any

import numpy as np

from plyground.envs.arrays import Array, Words
from plyground.envs.board_game import GridGame
from plyground.envs.compiled.bits import word
from plyground.envs.game import Game
from plyground.envs.state import State, check_state
from plyground.support.errors import PlygroundError, check_integer
from plyground.support.tensors import library_of, to_array

Seeds = int | Sequence[int | None] | None
StartPosition = str | State | Array | None


def read_action(action: Any, action_count: int, what: str = "an action") -> int:
    """An int, or a NumPy or torch scalar that holds one, if it is in the action space."""
    if type(action) is not bool:
        try:
            number = operator.index(action)
        except TypeError:
            pass
        else:
            if 0 <= number < action_count:
                return number
    return check_integer(what, action, 0, action_count - 1)


def read_actions(actions: Any, shape: tuple[int, ...], what: str = "actions") -> Words:
    """A copy with one row a game. The range is left to the runner."""
    try:
        given = np.asarray(actions)
    except (TypeError, ValueError, RuntimeError) as error:
        raise PlygroundError(f"{what} must be an array of shape {shape}: {error}") from None
    if given.shape != shape or given.dtype.kind not in "iu":
        raise PlygroundError(
            f"{what} must be whole numbers of shape {shape}, not {given.dtype} of {given.shape}"
        )
    return (given if given.ndim > 1 else given[:, None]).astype(np.int64, order="C")


def read_seeds(seed: Seeds, count: int, stride: int = 1) -> tuple[Words, Words]:
    """The rows to seed, and their seeds: those listed, or `seed + row * stride`."""
    if seed is None:
        return np.zeros(0, np.int64), np.zeros(0, np.int64)
    if not isinstance(seed, list | tuple | range) and np.ndim(seed) != 1:  # type: ignore[arg-type]
        rows = np.arange(count, dtype=np.int64)
        return rows, rows * stride + word(check_integer("seed", seed, 0))
    listed = list(seed)  # type: ignore[arg-type]
    if len(listed) != count:
        raise PlygroundError(f"{count} envs need one seed or {count}, not {len(listed)}")
    seeded = [row for row, each in enumerate(listed) if each is not None]
    seeds = [word(check_integer("seed", listed[row], 0)) for row in seeded]
    return np.array(seeded, np.int64), np.array(seeds, np.int64)


def read_position(game: Game, position: StartPosition) -> State | None:
    """The state for a text in the game's notation, a `State`, or a board as its mover sees it."""
    if position is None:
        return None
    if library_of(position) is not np:
        position = to_array("a position", position)
    if isinstance(position, str):
        state = game.parse_position(position)
    elif isinstance(position, State):
        state = check_state(game, position)
    elif isinstance(game, GridGame) and isinstance(position, np.ndarray | list | tuple):
        state = _read_board(game, position)
    else:
        raise PlygroundError(
            f"a position of {game.name} is a text or a State, not {type(position).__name__}"
        )
    if state.is_over:
        raise PlygroundError("the game is already over in the start position")
    return state


def read_positions(game: Game, positions: Any, count: int) -> tuple[list[StartPosition], Words]:
    """One position for each of `count` envs: as a list, and as rows of words."""
    if library_of(positions) is not np:
        positions = to_array("positions", positions)
    if not isinstance(positions, list | tuple | np.ndarray) or getattr(positions, "ndim", 1) == 0:
        raise PlygroundError(f"positions must be a list, not {type(positions).__name__}")
    if len(positions) != count:
        raise PlygroundError(f"{count} envs need {count} positions, not {len(positions)}")
    states = []
    for row, position in enumerate(positions):
        try:
            if (state := read_position(game, position)) is None:
                raise PlygroundError("a position cannot be None")
        except PlygroundError as error:
            raise PlygroundError(f"positions[{row}]: {error}") from None
        states.append(state.words)
    return list(positions), np.array(states)


def _read_board(game: GridGame, position: Any) -> State:
    try:
        board = np.asarray(position, np.float64)
    except (TypeError, ValueError, OverflowError):
        raise PlygroundError("a board must be an array of numbers") from None
    state = game.state_from_observation(board)
    # A board does not name its mover, but every move other than a pass fills one square.
    filled = board.any(axis=-1).sum() - game.initial_state().observation().any(axis=-1).sum()
    return game.state_from_observation(board, 1) if filled % 2 else state
