"""Boards written as text: as Plyground prints them, or as other programs list their cells."""

import re
from typing import NamedTuple

import numpy as np

from plyground.envs.arrays import Array
from plyground.envs.board_game import GridGame
from plyground.envs.notation import file_names
from plyground.envs.state import State
from plyground.support.errors import PlygroundError, check_text

# Who is to move, or a result, as we print it or as the UCI data sets add it to a row.
_CAPTION = re.compile(
    r"(x \d+, o \d+;)?\s*\b((?P<mover>[xo]) to (move|play)|[xo] wins|draw|win|loss|(posi|nega)tive)"
    r"\W*$"
)
_RANK = re.compile(r"^\s*\d+[\s|]+(?=[-.#_xo])")
_PUNCTUATION = re.compile(r"""[\s,;|/\[\]()'"]|^array|^tensor""")
_FLOAT = re.compile(r"(?<=\d)\.0*(?![\d.])")
_MARKS = str.maketrans("012b._·", "-xo----")


class Diagram(NamedTuple):
    """`marks` has shape (rows, columns), and holds x, o, - and, for a blocked square, #."""

    marks: Array
    mover: int | None

    def state(self, game: GridGame, *planes: Array) -> State:
        """Unless the text names the mover, each move has filled one square."""
        seat = int((self.marks != "-").sum() % 2) if self.mover is None else self.mover
        stones = [self.marks == mark for mark in ("ox" if seat else "xo")]
        return game.state_from_observation(np.dstack([*stones, *planes]), seat)


def read_board(game: GridGame, text: str, *, uci_by_columns: bool = False) -> Diagram | None:
    """Rows from the top, of X, O and - or of 1, 2 and 0. None for other text, such as moves.

    Args:
        uci_by_columns: One line with b for blank lists the columns, each from the bottom.
    """
    rows, columns = game.observation_shape[:2]
    text = check_text("a position", text).lower().strip("\ufeff")
    caption = _CAPTION.search(text, max(len(text) - 80, 0))
    lines = _without_grid(text[: caption.start()] if caption else text, columns)
    lines = [_PUNCTUATION.sub("", _RANK.sub("", line)) for line in lines]
    lines = [line for line in lines if line and not re.fullmatch(r"[-=+]*[=+][-=+]*", line)]
    counts = ("".join(map(str, range(first, first + columns))) for first in (0, 1))
    titles = {"".join(file_names(columns)), *counts}
    for edge in (0, -1):
        if len(lines) > rows and lines[edge] in titles:
            del lines[edge]
    cells = "".join(lines)
    fits = len(cells) == rows * columns
    is_digits = fits and "0" in cells and not cells.strip("012")
    is_letters = 2 * len(cells) > rows * columns and not cells.strip("-._·#xob")
    if not is_digits and not is_letters:
        return None
    if not fits or (len(lines) > 1 and {*map(len, lines)} == {rows} != {columns}):
        found = f"{len(cells)} cells" + f" on {len(lines)} lines" * (len(lines) > 1)
        raise PlygroundError(f"a board has {rows} rows of {columns} cells, and this has {found}")
    marks = np.array(list(cells.translate(_MARKS)))
    if uci_by_columns and "b" in cells and len(lines) == 1:
        marks = marks.reshape(columns, rows).T[::-1]
    if "#" in cells and game.observation_shape[2] == 2:
        raise PlygroundError(f"a board of {game.spec} has no blocked squares, written #")
    mover = "xo".index(caption["mover"]) if caption and caption["mover"] else None
    return Diagram(marks.reshape(rows, columns), mover)


def _without_grid(text: str, columns: int) -> list[str]:
    """Between bars, a blank is an empty cell. An array may be printed as floats."""
    if "|" not in text:
        return (_FLOAT.sub("", text) if "[" in text else text).splitlines()
    lines = [line for line in text.splitlines() if line.strip("- ")]
    # A grid that is drawn by hand has bars only between its cells.
    is_open = len(lines) > 1 and not re.search(r"\d", text)
    framed = (f"|{line}|" if is_open and line.count("|") == columns - 1 else line for line in lines)
    return [re.sub(r"(?<=\|) *(?=\|)", "-", line) for line in framed]


def check_turn(diagram: Diagram) -> Diagram:
    """For games in which X and O add a stone in turn."""
    crosses, noughts = (int((diagram.marks == mark).sum()) for mark in "xo")
    if crosses - noughts not in ((0, 1) if diagram.mover is None else (diagram.mover,)):
        mover = "" if diagram.mover is None else f" with {'XO'[diagram.mover]} to move"
        cause = f"{crosses} X and {noughts} O cannot arise{mover}"
        raise PlygroundError(f"X (or 1) moves first, so {cause}")
    return diagram
