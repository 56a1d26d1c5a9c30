"""Othello games in GGF, and in SGF, whose syntax it borrows: `(;KEY[value]KEY[value]...)`."""

import re
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from plyground.envs.board_game import GridGame
from plyground.envs.game import Game
from plyground.envs.notation import square_name, stone_marks
from plyground.envs.state import State
from plyground.support.errors import PlygroundError

_OPENING = re.compile(r"\(\s*;\s*[A-Za-z]+\s*\[")
# Whatever came before, this starts a game. So one that is cut off does not swallow the next.
_NEW_GAME = re.compile(r"(?=\(\s*;\s*GM\s*\[)", re.IGNORECASE)
_VALUE = r"\[((?:[^\\\]]++|\\.)*+)\]"
_PIECE = re.compile(rf"([A-Za-z]++)((?:\s*{_VALUE})+)|\((?=\s*;)|\)", re.DOTALL)
_SEATS = {"B": 0, "W": 1}
_COLOURS = ("black", "white")
# SGF's number for the game is 2.
_NAMES = ("othello", "reversi", "2")


class Record(NamedTuple):
    """One game, as it is written.

    Attributes:
        tags: By their keys in upper case. Several values of one key are joined by spaces.
        moves: The seat and the move, such as `(0, "f5")`, along the main line.
        is_whole: Whether its closing bracket came.
    """

    tags: dict[str, str]
    moves: list[tuple[int, str]]
    is_whole: bool

    def check(self, size: int) -> None:
        """Refuse all but a whole game of Othello on a board of this size."""
        if not self.is_whole:
            raise PlygroundError("the game is cut off")
        if (name := self.tags.get("GM", "2")).lower() not in _NAMES:
            raise PlygroundError(f"GM[{name[:20]}] is not Othello")
        for key in ("SZ", "TY", "BO"):
            sides = re.search(r"\d+", self.tags.get(key, ""))
            if sides and sides[0] != str(size):
                raise PlygroundError(f"the board's size is {sides[0][:20]}, not {size}")
        if re.search(r"\d[k\dr]*a|^s?a\d", self.tags.get("TY", "").lower()):
            raise PlygroundError("it is anti-Othello, in which the fewest discs win")

    def diagram(self, size: int) -> str:
        """The start, as `parse_position` reads it. It is empty if the record sets none up."""
        if "BO" in self.tags:
            return self.tags["BO"].lstrip("0123456789")
        marks = {
            _move(point): mark
            for key, mark in (("AB", "X"), ("AW", "O"))
            for point in self.tags.get(key, "").split()
        }
        squares = "".join(marks.get(square_name(each, size), "-") for each in range(size * size))
        mover = self.tags.get("PL") or "BW"[self.moves[0][0] if self.moves else 0]
        return f"{squares} {mover}" if marks else ""


def is_ggf(text: str) -> bool:
    return _OPENING.search(text) is not None


def read_records(text: str) -> Iterator[Record]:
    """Text between games, such as the count that starts an archive's line, is passed over."""
    for part in _NEW_GAME.split(text):
        record, depth, on_main_line = Record({}, [], True), 0, True
        for piece in _PIECE.finditer(part):
            if piece[0] == "(":
                depth += 1
            elif piece[0] == ")" and depth:
                # The main line takes the first branch at every fork.
                depth, on_main_line = depth - 1, False
                if not depth:
                    yield record
                    record, on_main_line = Record({}, [], True), True
            elif depth and on_main_line:
                values = " ".join(re.findall(_VALUE, piece[2], re.DOTALL))
                if (key := piece[1].upper()) in _SEATS:
                    record.moves.append((_SEATS[key], _move(values)))
                else:
                    record.tags.setdefault(key, re.sub(r"(?s)\\(.)", r"\1", values).strip())
        if depth:
            yield record._replace(is_whole=False)


def _move(value: str) -> str:
    """GGF adds `/evaluation/time`. SGF may write f5 as `fe`, and a pass as nothing or `tt`."""
    move = value.partition("/")[0].strip().lower()
    if re.fullmatch("[a-h]{2}", move):
        return f"{move[0]}{ord(move[1]) - ord('a') + 1}"
    return "pass" if move in ("", "tt") else move


def parse_ggf(game: GridGame, text: str) -> tuple[State, list[int], State]:
    """One game's start, its actions with any passes that it leaves out, and where they lead."""
    records = list(read_records(text))
    if len(records) != 1:
        raise PlygroundError(f"expected one game from (; to ;), and found {len(records)}")
    record, size = records[0], game.observation_shape[0]
    record.check(size)
    start = state = game.parse_position(record.diagram(size))
    actions: list[int] = []
    for number, (seat, move) in enumerate(record.moves, 1):
        try:
            played, state = game.play_written(state, move)
            # The turn changes with every action, passes included.
            actions += played
            if played and (start.player + len(actions) - 1) % 2 != seat:
                raise PlygroundError(f"it is not {_COLOURS[seat]}'s turn")
        except PlygroundError as error:
            raise PlygroundError(f"move {number} of the game: {error}") from None
    return start, actions, state


def format_ggf_move(game: Game, action: int) -> str:
    return game.format_action(action).upper().replace("PASS", "PA")


def format_ggf(start: State, actions: Iterable[int]) -> str:
    """The game that `parse_ggf` reads back. `actions` must include the passes."""
    game, size = start.game, start.game.observation_shape[0]
    board = "".join(stone_marks(start).flat).replace("X", "*")
    moves = "".join(
        f"{'BW'[ply % 2]}[{format_ggf_move(game, action)}]"
        for ply, action in enumerate(actions, start.player)
    )
    return f"(;GM[Othello]TY[{size}]BO[{size} {board} {'*O'[start.player]}]{moves};)"
