"""Names of squares, and boards as text. Square a1 is at the top left."""

import re
from collections.abc import Sequence
from string import ascii_lowercase
from typing import cast

import numpy as np

from plyground.envs.arrays import Array
from plyground.envs.board_game import GridGame
from plyground.envs.state import State


def file_name(column: int) -> str:
    """a to z, and then aa, ab and so on."""
    rounds, letter = divmod(column, len(ascii_lowercase))
    return (file_name(rounds - 1) if rounds else "") + ascii_lowercase[letter]


def file_names(width: int) -> list[str]:
    return [file_name(column) for column in range(width)]


def square_name(square: int, width: int) -> str:
    return f"{file_name(square % width)}{square // width + 1}"


def split_squares(text: str) -> list[str]:
    """Cut a transcript of squares, with or without spaces between them."""
    return re.findall(r"[a-z]+\d+|[^\s,;]+", text.lower())


def stone_marks(state: State) -> Array:
    """Shape (rows, columns): X for seat 0, O for seat 1, and - for neither."""
    board = state.observation(0)
    marks: Array = np.array(list("-XO"))[board[..., 0] + 2 * board[..., 1]]
    return marks


def format_board(marks: Array) -> str:
    """A grid of marks, with its files above it and its ranks on the left."""
    files = file_names(marks.shape[1])

    def line(rank: object, cells: Sequence[str]) -> str:
        padded = (cell.rjust(len(files[-1])) for cell in cells)
        return " ".join([str(rank).rjust(len(str(len(marks)))), *padded])

    return "\n".join([line("", files), *(line(rank, row) for rank, row in enumerate(marks, 1))])


def format_turn(state: State, names: Sequence[str] = "XO") -> str:
    """Who is to move in a board game, or how it ended."""
    if not state.is_over:
        return f"{names[state.player]} to move"
    score = cast(GridGame, state.game).score(state)
    return f"{names[state.player ^ (score < 0)]} wins" if score else "draw"
