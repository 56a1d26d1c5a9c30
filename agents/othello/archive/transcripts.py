"""Plain transcripts, such as `f5d6c3`: a game on each line, or spread over several."""

import copy
import functools
import itertools
import re
from collections.abc import Iterator

from plyground.agents.othello.archive.movetext import Entry, Line, line_from, without_name
from plyground.agents.othello.archive.replay import MOST_MOVES
from plyground.envs.othello.notation import split_moves

# A title or a caption has a word of some length, and nothing that looks like a square.
_LONG_WORD = re.compile(r"(?!pass)(?<![^\W\d_])[^\W\d_]{3}", re.IGNORECASE)
_SQUARE = re.compile(r"[a-h][1-8]", re.IGNORECASE)
# A line that is legal both after the last and from the start is a new game if it is this long.
_SHORTEST_OPENING = 4

_DIAGRAM = re.compile(r"\s*((?=\S*o)[-.xo*]{64}\s*[xo*](?: to move)?)(?![i-z])([^;%]*)", re.I)

# A line's number, its moves, whether they have a name, and any diagram before them.
_Moves = tuple[int, list[str], bool, str]


def transcript_entries(text: str) -> Iterator[Entry]:
    for number, (line_number, game) in enumerate(_games(text), 1):
        yield Entry(f"line {line_number}, game {number}", functools.partial(Line, *game))


def _games(text: str) -> Iterator[tuple[int, Line]]:
    """Each game, with the number of its last line or of the line with its fault."""
    game, last_line = Line(), 0
    # A copy of a tee reads ahead without moving the original.
    [lines] = itertools.tee(_lines_of_moves(text), 1)
    for line_number, words, is_named, diagram in lines:
        fresh, longer = line_from(diagram).extended(words), game.extended(words)
        if diagram:
            yield from [(last_line, game)] if last_line else []
            game, last_line = fresh, line_number
            continue
        # A word after a single move is a remark on it.
        is_opening = is_named and not fresh.fault and len(fresh.squares) > 1
        is_new = last_line and (is_opening or _starts_game(fresh, game, longer))
        if is_new and not _goes_on(longer, fresh, copy.copy(lines)):
            yield last_line, game
            game, last_line = fresh, line_number
        else:
            game, last_line = longer, last_line if game.fault else line_number
    if last_line:
        yield last_line, game


def _lines_of_moves(text: str) -> Iterator[_Moves]:
    for line_number, line in enumerate(text.splitlines(), 1):
        written = line.partition("#")[0]
        words = split_moves(moves := without_name(written))
        if set_up := _DIAGRAM.match(written):
            yield line_number, split_moves(set_up[2]), False, set_up[1]
        elif words and (_SQUARE.search(written) or not _LONG_WORD.search(written)):
            yield line_number, words, moves != written, ""


def _goes_on(longer: Line, fresh: Line, later: Iterator[_Moves]) -> bool:
    """Whether a line that could be an opening is followed by moves that only `longer` allows."""
    for _, words, *_ in () if longer.fault else later:
        longer, fresh = longer.extended(words), fresh.extended(words)
        if longer.fault or fresh.fault:
            return not longer.fault and bool(Line().extended(words).fault)
    return False


def _starts_game(fresh: Line, game: Line, longer: Line) -> bool:
    """Whether a line makes more sense as the `fresh` game than as what makes `game` `longer`."""
    if not longer.fault:
        return not fresh.fault and len(fresh.squares) >= _SHORTEST_OPENING
    gained = len(longer.squares) - len(game.squares)
    # A later move of a bad game may be legal as an opening, but seldom are two in a row.
    starts_well = len(fresh.squares) > max(gained, bool(game.fault))
    return starts_well or (not gained and longer.written > MOST_MOVES)
