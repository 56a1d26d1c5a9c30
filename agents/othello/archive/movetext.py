"""What the readers of text share: replaying written moves, and gathering the games."""

import dataclasses
import datetime
import functools
import re
from collections.abc import Callable, Iterable
from typing import NamedTuple

import numpy as np

from plyground.agents.othello.archive.games import NO_YEAR, Games, games_from_moves
from plyground.agents.othello.archive.replay import MOST_MOVES, NO_MOVE, START, follow
from plyground.agents.othello.archive.screening import Screen
from plyground.envs.board_rules import PASS
from plyground.envs.notation import square_name
from plyground.envs.othello.notation import PASS_WORDS, read_diagram
from plyground.support.errors import PlygroundError, warn

ACTIONS = {square_name(square, 8): square for square in range(64)} | dict.fromkeys(PASS_WORDS, PASS)
OWN_START = "move 1: it starts from a position of its own"

_SQUARE = re.compile(r"[a-z]\d+")
_ON_THE_BOARD = re.compile(r"(?<![^\W\d])[a-h][1-8]", re.IGNORECASE)
# Three letters or a foreign one, in a word that is no pass and does not run on from a move.
_NAME = re.compile(r"(?<!\w)(?!(pass|p[as])+([\W\d]|[a-h]\d|$))([^\W\d_]{3}|[^\W\0-\x7f])", re.I)
_SHORT_WORD = re.compile(r"(?<!\w)(?!p[as]?\b|pass)[^\W\d_]+\b", re.IGNORECASE)
_GAP = re.compile(r"\t|\s\s|[:(\[\"]|\s-\s")


class Line(NamedTuple):
    """A game so far. Its `squares` stop at the first fault, and `written` counts on.

    Attributes:
        start: A diagram, if the game starts from a position of its own.
    """

    squares: bytes = b""
    board: tuple[int, int, int] = START
    fault: str = ""
    written: int = 0
    start: str = ""

    def extended(self, words: list[str]) -> "Line":
        actions = bytes(ACTIONS.get(word, NO_MOVE) for word in words)
        written = self.written + len(actions) - actions.count(PASS)
        if self.fault:
            return self._replace(written=written)
        legal, own, other, seat = follow(*self.board, np.frombuffer(bytearray(actions), np.uint8))
        squares = self.squares + actions[:legal].replace(bytes([PASS]), b"")
        fault = f"move {len(squares) + 1}: {_describe(words[legal])}" if legal < len(words) else ""
        return Line(squares, (own, other, seat), fault, written, self.start)

    def row(self) -> list[int]:
        return list(self.squares.ljust(MOST_MOVES, bytes([NO_MOVE])))


@functools.lru_cache(16)
def line_from(diagram: str) -> Line:
    """A game that has no moves yet. Without a diagram, it has the usual start."""
    if not diagram:
        return Line()
    try:
        found = read_diagram(diagram, 8)
    except PlygroundError as error:
        return Line(fault=f"move 1: {error}")
    if found is None:
        return Line(fault=OWN_START)
    discs, seat = found
    own, other = np.packbits(discs.reshape(64, 2).T, bitorder="little").view("<i8").tolist()
    return Line() if (own, other, seat) == START else Line(board=(own, other, seat), start=diagram)


class Entry(NamedTuple):
    """A game in a file. `place` says where, and only a game of a wanted year is replayed."""

    place: str
    replay: Callable[[], Line]
    date: str = ""
    black: str = ""
    white: str = ""
    event: str = ""


def gather(label: str, entries: Iterable[Entry], screen: Screen) -> Games:
    rows, years, names, events = [], [], [], []
    unclear_date = ""
    for entry in entries:
        year = _year(entry.date)
        if year == NO_YEAR and re.search("[1-9]", entry.date):
            unclear_date = unclear_date or entry.date
            if screen.years is not None:
                screen.reject(f"{label}, {entry.place}: {entry.date[:30]!r} gives no whole year")
        if not screen.wants(year):
            continue
        game = entry.replay()
        if fault := OWN_START if game.start else game.fault:
            screen.reject(f"{label}, {entry.place}, {fault}")
            continue
        rows.append(game.row())
        years.append(year)
        names.append((entry.black, entry.white))
        events.append(entry.event.removesuffix(f" - {year}"))
    if unclear_date:
        warn(f"{label}: dates such as {unclear_date[:30]!r} give no year; write it in full")
    return dataclasses.replace(
        games_from_moves(np.array(rows, np.uint8)),
        years=np.array(years, np.int32),
        names=np.array(names, object).reshape(-1, 2),
        tournaments=np.array(events, object),
    )


def without_name(text: str) -> str:
    """The moves, without a name before or after them. Words among the moves stay, as a fault."""
    square = _ON_THE_BOARD.search(text)
    if square is None:
        return text
    start = 0
    if _NAME.search(text, 0, square.start()) and _ON_THE_BOARD.search(text, square.end()):
        start = square.start()
    name = _NAME.search(text, square.end())
    if name is None:
        return text[start:]
    # Only a name that is set well apart may mention a square.
    last = list(_ON_THE_BOARD.finditer(text, 0, name.start()))[-1].end()
    mentioned = _ON_THE_BOARD.findall(text, name.start())
    is_one_field = not re.search(r"\t|\s\s", text[name.start() :].strip())
    is_apart = is_one_field and _GAP.search(text, last, name.start())
    if len(mentioned) > (1 if is_apart else 0):
        return text[start:]
    # Short words of the name may stand before its first long one, as in "No Cat".
    short = _SHORT_WORD.search(text, last, name.start())
    return text[start : (short or name).start()]


def _year(date: str) -> int:
    """Servers may count the seconds or milliseconds since 1970, and spreadsheets the days."""
    if stamp := re.fullmatch(r"(\d{9}|1\d{9})(\d{3})?(\.\d+)?", date):
        return (datetime.date(1970, 1, 1) + datetime.timedelta(seconds=int(stamp[1]))).year
    if days := re.fullmatch(r"([2-6]\d{4})([.,]\d+)?", date):
        return (datetime.date(1899, 12, 30) + datetime.timedelta(int(days[1]))).year
    year = re.search(r"(?<!\d)(\d{4}(?!\d)|(19|20)\d\d)", date)
    return int(year[0]) if year else NO_YEAR


def _describe(word: str) -> str:
    if word in ACTIONS:
        return f"{'a pass' if ACTIONS[word] == PASS else word} is illegal"
    if _SQUARE.fullmatch(word):
        return f"{word} is no square of an 8 x 8 board"
    return f"{word[:20]!r} is {'cut off, or is ' if len(word) == 1 else ''}no move"
