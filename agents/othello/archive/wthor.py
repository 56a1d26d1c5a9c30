"""The WTHOR database's files: games in `.wtb`, and names in `WTHOR.JOU` and `WTHOR.TRN`."""

import struct
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from plyground.agents.othello.archive.games import Games, join_games
from plyground.agents.othello.archive.replay import MOST_MOVES, NO_MOVE, outcomes
from plyground.agents.othello.archive.screening import Screen
from plyground.envs.arrays import Array
from plyground.envs.notation import square_name
from plyground.support.errors import PlygroundError

# The bytes of one name, by the suffix of the file.
NAME_SIZES = {".jou": 20, ".trn": 26}

_HEADER = struct.Struct("<4xIHHBBBx")
_GAME = np.dtype(
    [
        ("tournament", "<u2"),
        ("players", "<u2", 2),
        ("black_discs", "u1"),
        ("theoretical_black_discs", "u1"),
        ("moves", "u1", MOST_MOVES),
    ]
)
_OFF_THE_BOARD = NO_MOVE - 1
# A move is stored as 10 * rank + file, both from 1.
_SQUARES = np.full(256, _OFF_THE_BOARD, np.uint8)
_SQUARES[0] = NO_MOVE
_SQUARES[np.add.outer(10 * np.arange(1, 9), np.arange(1, 9)).ravel()] = np.arange(64)


class _Header(NamedTuple):
    games: int
    names: int
    year: int
    board_size: int
    holds_puzzles: int
    solved_empties: int


def is_whole(suffix: str, content: bytes) -> bool:
    """Whether a file of games or of names is as long as its header says."""
    if len(content) < _HEADER.size:
        return False
    header, size = _Header(*_HEADER.unpack_from(content)), len(content) - _HEADER.size
    if suffix in NAME_SIZES:
        return size == header.names * NAME_SIZES[suffix]
    return size == header.games * _GAME.itemsize


def read_names(label: str, suffix: str, content: bytes) -> list[str]:
    if not is_whole(suffix, content):
        raise PlygroundError(f"{label} is cut off, or is not a WTHOR file of names")
    size = NAME_SIZES[suffix]
    fields = (content[start : start + size] for start in range(_HEADER.size, len(content), size))
    return [field.partition(b"\0")[0].decode("latin-1").strip() for field in fields]


def read_wtb(
    label: str, content: bytes, players: Sequence[str], tournaments: Sequence[str], screen: Screen
) -> Games:
    if len(content) < _HEADER.size:
        screen.reject(f"{label} is cut off in its header, before game 1")
        return join_games([])
    header = _Header(*_HEADER.unpack_from(content))
    if not screen.wants(header.year):
        return join_games([])
    records = _records(label, content, header, screen)
    moves = _SQUARES[records["moves"]]
    legal_moves, scores = outcomes(moves)
    # A gap among the moves is as bad as an illegal one: all after the legal moves must be padding.
    bad = ((np.arange(MOST_MOVES) >= legal_moves[:, None]) & (moves != NO_MOVE)).any(axis=1)
    for game in np.flatnonzero(bad):
        ply = legal_moves[game]
        fault = _describe(records["moves"][game, ply])
        screen.reject(f"{label}, game {game + 1}, move {ply + 1}: {fault}")
    theoretical = 2 * records["theoretical_black_discs"].astype(np.float32) - 64
    has_theory = ~np.isnan(scores) & (theoretical <= 64) & (0 < header.solved_empties <= MOST_MOVES)
    theoretical[~has_theory] = np.nan
    return Games(
        moves=moves,
        years=np.full(len(moves), header.year, np.int32),
        scores=scores,
        theoretical_scores=theoretical,
        theoretical_empties=(has_theory * header.solved_empties).astype(np.int8),
        names=_look_up(players, records["players"]),
        tournaments=_look_up(tournaments, records["tournament"]),
    )[~bad]


def _records(label: str, content: bytes, header: _Header, screen: Screen) -> Array:
    """The games that are there in full."""
    whole, rest = divmod(len(content) - _HEADER.size, _GAME.itemsize)
    if header.names or header.holds_puzzles or header.board_size not in (0, 8):
        size = header.board_size
        fault = "is not a WTHOR file of games"
        if not header.names and not header.holds_puzzles:
            fault = f"is for a board of {size} x {size} from game 1 on, not 8 x 8"
        screen.reject(f"{label} {fault}", max(min(header.games, whole), 1))
        return np.empty(0, _GAME)
    if whole < header.games:
        move = max(rest - (_GAME.itemsize - MOST_MOVES), 0) + 1
        fault = f"{label} is cut off at game {whole + 1} of {header.games}, move {move}"
        screen.reject(fault, header.games - whole)
    elif whole > header.games or rest:
        fault = f"{label} goes on after game {header.games}, the last that its header counts"
        screen.reject(fault, whole - header.games + bool(rest))
    return np.frombuffer(content, _GAME, min(whole, header.games), _HEADER.size)


def _describe(code: int) -> str:
    square = int(_SQUARES[code])
    if square == NO_MOVE:
        return "it is missing, and later moves are not"
    if square == _OFF_THE_BOARD:
        return f"{code} is no square of an 8 x 8 board"
    return f"{square_name(square, 8)} is illegal"


def _look_up(names: Sequence[str], numbers: Array) -> Array:
    """A list of names that is older than the games lacks the latest."""
    found: Array = np.array([*names, ""], object)[np.minimum(numbers, len(names))]
    return found
