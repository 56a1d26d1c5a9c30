"""Moves as people write them: in any case and spacing, numbered or not, with or without passes."""

import re
from typing import NamedTuple

import numpy as np

from plyground.agents.othello.archive.replay import MOST_MOVES, NO_MOVE, START, follow
from plyground.envs.board_rules import PASS
from plyground.envs.notation import square_name

_ACTIONS = {square_name(square, 8): square for square in range(64)}
_ACTIONS |= dict.fromkeys(("pass", "pa", "ps", "p"), PASS)
# Numbers and punctuation fall between the matches. In "1.f52.d6" the 2 is a move's number.
_WORD = re.compile(r"pass|p[as]?(?![a-z])|p[as](?=[a-h]\d)|[a-h] ?[1-8](?=\d+\.)|[^\W\d_]+ ?\d*")
_SQUARE = re.compile(r"[a-z]\d+")


def split_moves(text: str) -> list[str]:
    return [word.replace(" ", "") for word in _WORD.findall(text.lower())]


class Line(NamedTuple):
    """A game so far. Its `squares` stop at the first fault, and `written` counts on."""

    squares: bytes = b""
    board: tuple[int, int, int] = START
    fault: str = ""
    written: int = 0

    def extended(self, words: list[str]) -> "Line":
        actions = bytes(_ACTIONS.get(word, NO_MOVE) for word in words)
        written = self.written + len(actions) - actions.count(PASS)
        if self.fault:
            return self._replace(written=written)
        legal, own, other, seat = follow(*self.board, np.frombuffer(bytearray(actions), np.uint8))
        squares = self.squares + actions[:legal].replace(bytes([PASS]), b"")
        fault = f"move {len(squares) + 1}: {_describe(words[legal])}" if legal < len(words) else ""
        return Line(squares, (own, other, seat), fault, written)

    def row(self) -> list[int]:
        return list(self.squares.ljust(MOST_MOVES, bytes([NO_MOVE])))


def _describe(word: str) -> str:
    if word in _ACTIONS:
        return f"{'a pass' if _ACTIONS[word] == PASS else word} is illegal"
    if _SQUARE.fullmatch(word):
        return f"{word} is no square of an 8 x 8 board"
    return f"{word[:20]!r} is {'cut off, or is ' if len(word) == 1 else ''}no move"
