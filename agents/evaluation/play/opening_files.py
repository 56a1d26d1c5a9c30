"""Files of openings: one on each line, with or without a name, a number or a score."""

import functools
import re
from collections.abc import Iterator
from pathlib import Path

from plyground.agents.profile import profile_of
from plyground.envs.game import Game
from plyground.envs.state import State
from plyground.support.errors import PlygroundError, warn
from plyground.support.files import decode_text
from plyground.support.spec import load_object
from plyground.support.tables import read_rows

MAX_OPENING_PLIES = 100
_MOST_BYTES = 16 << 20
_ARCHIVES = (".pgn", ".ggf", ".sgf", ".wtb", ".zip")
# The headings of a column of moves, the surest first.
_HEADINGS = ("moves", "transcript", "sequence", "move sequence", "opening", "openings", "line")
_BETWEEN_FIELDS = re.compile(r'[\t,;|:="]|\s\s|\s-\s')
_COMMENT = re.compile(r"#|//|^\s*(?:%|;+\s)")
_NUMBERING = re.compile(r" *(?<!\S)\d+[.)](?!\d) *")
_WORD = re.compile(r"[^\W\d_]{3}|[^\W\0-\x7f]")
_NUMBER = re.compile(r"[-+(\[]*[\d.]+[%)\]]*")

Opening = tuple[int, ...]


def read_openings(game: Game, path: Path) -> Iterator[tuple[Opening, State]]:
    """Each is legal, and leads to an unfinished state. Forced passes are filled in."""
    try:
        if path.stat().st_size > _MOST_BYTES:
            raise PlygroundError(f"{path} is too large: the limit is {_MOST_BYTES >> 20} MB")
        content = path.read_bytes()
    except OSError as error:
        raise PlygroundError(f"cannot read the openings in {path}: {error.strerror}") from None
    reader = _Reader(game)
    if path.suffix.lower() in _ARCHIVES and (archive := profile_of(game).written_games):
        for number, written in enumerate(load_object(archive)(game, path, content), start=1):
            played = written.replay()
            if played.states[0] != game.initial_state() or played.state.is_over:
                raise PlygroundError(
                    f"game {number} of {path} is no opening: it is over, or has its own start"
                )
            steps = range(len(played.moves))
            yield tuple(action for step in steps for _, action in played.turns(step)), played.state
        return
    has_begun = False
    for number, text in _moves_column(decode_text(content).splitlines()):
        try:
            if moves := reader.find_moves(text):
                has_begun = True
                yield reader.play(moves)
            elif has_begun:
                warn(f"line {number} of {path} holds no moves, and is left out")
        except PlygroundError as error:
            raise PlygroundError(f"line {number} of {path}: {error}") from None


def _moves_column(lines: list[str]) -> Iterator[tuple[int, str]]:
    """The lines that hold anything, by number. Under a table's heading, only their moves."""
    for index, line in enumerate(lines[:10]):
        for separator in "\t;,|":
            cells = [cell.strip('" ').lower() for cell in line.split(separator)]
            if len(cells) > 1 and (headings := [each for each in _HEADINGS if each in cells]):
                for row in read_rows(lines[index + 1 :], separator):
                    if not row.cell(0).startswith("#"):
                        yield index + 1 + row.line, row.cell(cells.index(headings[0]))
                return
    for number, line in enumerate(lines, start=1):
        if re.search(r"\w", text := _COMMENT.split(line)[0]):
            yield number, text


class _Reader:
    """Openings share their first moves, so each is parsed and played once."""

    def __init__(self, game: Game) -> None:
        self._game, self._is_move = game, functools.cache(self._parses)
        self._after = functools.cache(self._replay)

    def _parses(self, move: str) -> bool:
        try:
            self._game.parse_action(move)
        except PlygroundError:
            return False
        return True

    def _moves(self, words: list[str]) -> list[str]:
        """The moves that these words spell, or none if any word is something else."""
        moves = [move for word in words for move in self._game.split_moves(word)]
        return moves if all(map(self._is_move, moves)) else []

    def _has_moves_at_an_end(self, word: str) -> bool:
        """Three moves in a row are no part of a name, whatever else the word holds."""
        ends = (end for size in range(3, 13) for end in (word[:size], word[-size:]))
        return any(len(self._moves([end])) > 2 for end in ends)

    def _without_name(self, words: list[str]) -> list[str]:
        """Only a word of moves with digits can be told from a name that one space sets off."""
        places = [place for place, word in enumerate(words) if self._moves([word])]
        if not places or (places[0] > 0 and places[-1] + 1 < len(words)):
            return []
        kept, rest = words[places[0] : places[-1] + 1], words[: places[0]] + words[places[-1] + 1 :]
        is_name = _WORD.search(" ".join(rest)) and not re.search(r"[^\W\d]\d", " ".join(rest))
        is_score = len(kept) == 1 and all(map(_NUMBER.fullmatch, rest))
        is_clear = re.search(r"\d", kept[0]) and len(self._moves(kept)) > 1
        return kept if is_clear and (is_name or is_score) else []

    def find_moves(self, line: str) -> list[str]:
        """The moves on a line, or none on a title."""
        fields = [each.split() for each in _BETWEEN_FIELDS.split(_NUMBERING.sub(" ", line))]
        found = [words for words in fields if self._moves(words)]
        others = [" ".join(words) for words in fields if words and words not in found]
        found = found or [kept for words in fields if (kept := self._without_name(words))]
        words = [word for each in found for word in each]
        moves = self._moves(words)
        # Moves that stand apart, as in a column each, are all single.
        if len(moves) > len(words) > 1 and (len(found) > 1 or "".join(words).isdigit()):
            raise PlygroundError(
                f"{line.strip()[:60]!r} may be read in several ways: give the moves alone, "
                "or head their column 'moves'"
            )
        for other in others if len(found) != 1 else ():
            has_moves = any(map(self._has_moves_at_an_end, other.split()))
            is_mistyped = has_moves or not (
                _WORD.search(other) or (found and _NUMBER.fullmatch(other))
            )
            if is_mistyped:
                raise PlygroundError(f"{other[:60]!r} is no list of {self._game.name}'s moves")
        return moves

    def play(self, moves: list[str]) -> tuple[Opening, State]:
        if len(moves) > MAX_OPENING_PLIES:
            raise PlygroundError(f"an opening has at most {MAX_OPENING_PLIES} moves")
        actions, state = self._after(tuple(moves))
        if state.is_over:
            raise PlygroundError("the game is over by the end of this opening")
        return actions, state

    def _replay(self, moves: tuple[str, ...]) -> tuple[Opening, State]:
        if not moves:
            return (), self._game.initial_state()
        actions, state = self._after(moves[:-1])
        try:
            played, state = self._game.play_written(state, moves[-1])
        except PlygroundError as error:
            raise PlygroundError(f"move {len(moves)}: {error}") from None
        return (*actions, *played), state
