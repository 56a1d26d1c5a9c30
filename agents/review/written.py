"""The games in a file or in pasted text: transcripts, records, and a game's own archives."""

import functools
import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

from plyground.agents.evaluation.records import is_record, read_game, read_opening, read_record
from plyground.agents.profile import profile_of
from plyground.envs.game import Game
from plyground.envs.identity import GameId
from plyground.envs.playthrough import Playthrough
from plyground.support.errors import PlygroundError
from plyground.support.files import decode_text, on_disk
from plyground.support.spec import load_object

T = TypeVar("T")

MOST_TEXT_BYTES = 64 << 20

# A move must follow it, or the full stop in "4 4 5 3." would take the last move away.
_MOVE_NUMBER = re.compile(r"(?<!\S)(\d+)[.)]++(?!\d|$)")


class WrittenGame(NamedTuple):
    """A game's moves are checked only by `replay`, so a bad game spoils no other in its file.

    Attributes:
        players: By seat, if the file names them.
        event: Where and when it was played.
        opening: How many steps a match played before the players took over.
    """

    replay: Callable[[], Playthrough]
    players: Sequence[str] = ()
    event: str = ""
    opening: int = 0


def list_games(
    game: Game, file: Path, content: bytes | None = None, start: str = "", seed: int | None = None
) -> Iterator[WrittenGame]:
    """At least one game, or an error.

    Args:
        content: Stands for the file, which is then only a name, and is not opened.
        start, seed: The position or the stream of chance that transcripts begin from.
    """
    archive = profile_of(game).written_games
    try:
        if is_record(file, content):
            if start or seed is not None:
                raise PlygroundError(f"{file} is a record, so it has its own start and seed")
            yield from _recorded(game, file, content)
        elif archive and not start:
            yield from load_object(archive)(game, file, content)
        else:
            if (file.stat().st_size if content is None else len(content)) > MOST_TEXT_BYTES:
                raise PlygroundError(f"{file} holds more than {MOST_TEXT_BYTES >> 20} MB; split it")
            text = decode_text(file.read_bytes() if content is None else content)
            for line, moves in _transcripts(game, file, text):
                replay = functools.partial(_play_text, game, moves, start, seed)
                yield WrittenGame(functools.partial(_naming, f"{file}, line {line}:", replay))
    except OSError as error:
        raise PlygroundError(f"cannot read {file}: {error.strerror}") from None


def play_out(
    game: Game, moves: Iterable[Any], start: str = "", seed: int | None = None
) -> Playthrough:
    """Play actions or their names. A forced pass may be left out, and passes may close the game."""
    if game.chance and seed is None:
        raise PlygroundError(f"{game.name} has chance, so give a record, or the seed from one")
    played = Playthrough(game, seed or 0, start=game.parse_position(start) if start else None)
    passing, number = game.pass_action, 1
    for move in moves:
        try:
            action = game.parse_action(move) if isinstance(move, str) else move
            is_pass = passing is not None and action == passing
            is_forced = played.state.legal_actions() == [passing]
            if is_forced:
                played.play(played.state.legal_actions())
            if not (is_pass and (is_forced or played.state.is_over)):
                played.play(action)
                number += 1
        except PlygroundError as error:
            raise PlygroundError(f"move {number}: {error}") from None
    return played


def _play_text(game: Game, moves: str, start: str, seed: int | None) -> Playthrough:
    return play_out(game, game.split_moves(moves), start, seed)


def _transcripts(game: Game, file: Path, text: str) -> list[tuple[int, str]]:
    """Each game's first line and its moves. A game has one line, unless its moves are numbered."""
    if "\0" in text:
        raise PlygroundError(f"{file} is not text, so it holds no transcript of {game.spec}")
    games: list[tuple[int, str]] = []
    for line, written in enumerate(text.splitlines(), start=1):
        written = written.partition("#")[0].strip()
        number = _MOVE_NUMBER.match(written)
        moves = _MOVE_NUMBER.sub(" ", written) if number else written
        if games and number and number[1].lstrip("0") != "1":
            games[-1] = games[-1][0], f"{games[-1][1]} {moves}"
        elif written:
            games.append((line, moves))
    if not games:
        raise PlygroundError(f"{file} holds no moves")
    # A column of single moves is one game.
    if all(len(moves) < 20 and len(game.split_moves(moves)) == 1 for _, moves in games):
        return [(games[0][0], " ".join(moves for _, moves in games))]
    return games


def _recorded(game: Game, file: Path, content: bytes | None) -> Iterator[WrittenGame]:
    lines = read_record(file) if content is None else _read_copy(file, content)
    if (identity := GameId.from_header(header := next(lines))) != game.identity:
        raise PlygroundError(f"{file} is a record of {identity}, not of {game.identity}")
    number = 0
    for number, line in enumerate(lines, start=1):
        replay = functools.partial(_play_line, game, line)
        names = list(map(str, line["players"])) if isinstance(line.get("players"), list) else []
        place = f"game {number} of {file}:"
        opening = _naming(place, functools.partial(read_opening, header, line))
        yield WrittenGame(functools.partial(_naming, place, replay), names, opening=opening)
    if not number:
        raise PlygroundError(f"{file} holds no games")


def _read_copy(file: Path, content: bytes) -> Iterator[dict[str, Any]]:
    with on_disk({"record": content}, str(file)) as copy:
        yield from read_record(copy)


def _play_line(game: Game, line: Mapping[str, Any]) -> Playthrough:
    return read_game(game, line).playthrough


def _naming(place: str, read: Callable[[], T]) -> T:
    try:
        return read()
    except PlygroundError as error:
        raise PlygroundError(f"{place} {error}") from None
