"""Othello games in PGN: tags in square brackets, and then the moves."""

import functools
import re
from collections.abc import Iterator

from plyground.agents.othello.archive.movetext import OWN_START, Entry, Line, line_from
from plyground.envs.othello.notation import split_moves

Tags = dict[str, str]

_TAG = r'\[\s*(?P<tag>\w+)\s*"(?P<value>(?:[^\\\r\n]|\\.)*?)"\s*\]'
_COMMENT = r"\{[^}]*\}|;[^\r\n]*|(?<![^\r\n])[%#][^\r\n]*"
_PIECE = re.compile(rf"{_TAG}|(?P<comment>{_COMMENT})|[^\[{{;%#]+|.", re.DOTALL)
_VARIATION = re.compile(r"\([^()]*\)")
_UNCLOSED = {"[": "a tag", "{": "a comment", "(": "a variation"}


def is_pgn(text: str) -> bool:
    return re.search(r'\[\s*\w+\s*"', text) is not None


def pgn_entries(text: str) -> Iterator[Entry]:
    for number, (tags, movetext) in enumerate(_sections(text), 1):
        facts = (tags.get(name, "") for name in ("date", "black", "white", "event"))
        yield Entry(f"game {number}", functools.partial(_replay, tags, movetext), *facts)


def _sections(text: str) -> Iterator[tuple[Tags, str]]:
    """Each game's tags, and its moves without the comments."""
    tags: Tags = {}
    movetext = ""
    for piece in _PIECE.finditer(text):
        name = (piece["tag"] or "").lower()
        if (name or piece[0] == "[") and (movetext.strip() or name in tags):
            # Text above the first tag is a title.
            if tags:
                yield tags, movetext
            tags, movetext = {}, ""
        if name:
            tags[name] = re.sub(r"\\(.)", r"\1", piece["value"]).strip()
        else:
            movetext += " " if piece["comment"] else piece[0]
    if tags or movetext.strip():
        yield tags, movetext


def _replay(tags: Tags, movetext: str) -> Line:
    size = tags.get("boardsize") or tags.get("size") or "8"
    if set(re.findall(r"\d+", size)) != {"8"}:
        return Line(fault=f"move 1: the board's size is {size[:20]!r}, not 8")
    removed = 1
    while removed:
        movetext, removed = _VARIATION.subn(" ", movetext)
    closed = re.split(r"[\[{(]", movetext, maxsplit=1)[0]
    game = _start(tags.get("fen", "")).extended(split_moves(closed))
    if not game.fault and closed != movetext:
        fault = f"{_UNCLOSED[movetext[len(closed)]]} is cut off"
        return Line(fault=f"move {len(game.squares) + 1}: {fault}")
    return game if game.fault or movetext.strip() else Line(fault="move 1: the moves are cut off")


def _start(fen: str) -> Line:
    """FEN for Othello varies in its letters, so any discs in the centre alone are the usual start.

    Another position is known only from letters that name the colours.
    """
    rows, side, *_ = [*fen.split(), "", ""]
    board = re.sub(r"\d", lambda run: "-" * int(run[0]), rows).replace("/", "")
    if not fen or re.fullmatch(r"-{27}[^-]{2}-{6}[^-]{2}-{27}.?", board):
        return Line()
    line = line_from(f"{board} {side}")
    return Line(fault=OWN_START) if line.fault else line
