"""The games, the files of games and the masters that the page may choose from."""

import contextlib
import dataclasses
import itertools
import os
from collections.abc import Callable, Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

from werkzeug.utils import secure_filename

from plyground.agents.evaluation.records import (
    RecordedGame,
    game_of,
    is_record,
    read_game,
    read_opening,
    read_record,
)
from plyground.agents.profile import profile_of
from plyground.agents.review.masters import Choices, Masters
from plyground.agents.review.result import seat_names
from plyground.agents.review.written import WrittenGame, list_games
from plyground.envs.game import Game
from plyground.envs.identity import DEFAULT_VERSIONS, GameId
from plyground.envs.registry import GAMES, LIBRARIES, make_game
from plyground.envs.state import State
from plyground.support.console import printable
from plyground.support.errors import PlygroundError, check_text, unknown
from plyground.support.files import on_disk
from plyground.train.run import CURVES_FILE
from plyground.web.view import about

GAMES_A_PAGE = 50

Header = Mapping[str, Any]


class GameStore:
    """A game's spec may name a file, so only the command line and the user's disk can add one."""

    def __init__(
        self,
        runs: Path,
        games: Sequence[str] = (),
        records: Sequence[Path] = (),
        masters: Path | None = None,
    ) -> None:
        self.runs, self._records = runs, records
        self._games = {game.spec: game for game in map(make_game, (*GAMES, *games))}
        # Only a record names its game. Any other file is of the first that was asked for.
        self._written_game = make_game([*games, *GAMES][0])
        for path in records:
            if self._is_written(path):
                next(list_games(self._written_game, path))
            else:
                game = game_of(next(read_record(path)))
                self._games[game.spec] = game
        self._masters: dict[Game, tuple[str, Masters]] = {
            game: (masters.absolute().name, Masters(game, masters))
            for game in self._games.values()
            if masters and profile_of(game).master_games
        }

    def specs(self) -> list[str]:
        return list(self._games)

    def game(self, spec: object) -> Game:
        spec = check_text("game", spec)
        if spec not in self._games:
            raise unknown("game", spec, self.specs())
        return self._games[spec]

    def records(self) -> dict[str, Path]:
        """By the name that the page shows."""
        found = (path for path in files_under(self.runs, "*.jsonl") if path.name != CURVES_FILE)
        paths = [*self._records, *found]
        return {os.fspath(path): path for path in paths}

    def read(self, name: object, first: int) -> dict[str, Any]:
        records = self.records()
        if check_text("name", name) not in records:
            raise PlygroundError(f"this server offers no record named {name!r}")
        if self._is_written(path := records[str(name)]):
            return _written_page(self._written_game, path, None, first)
        return _record_page(path, first, self._adopt)

    def read_upload(
        self, name: Path, content: bytes, game: Game | None, first: int
    ) -> dict[str, Any]:
        """Without a `game`, it must be a record."""
        if game is not None and not is_record(name, content):
            return _written_page(game, name, content, first)
        with on_disk({"record": content}, "the file") as path:
            return _record_page(path, first, self._served)

    def count_masters(self, game: Game, files: Sequence[tuple[str, bytes]]) -> None:
        """They replace any earlier ones, for every tab."""
        if not files:
            raise PlygroundError("the form has no files")
        source = printable(files[0][0]) if len(files) == 1 else f"{len(files)} files"
        with on_disk(_safely_named(files), source) as path:
            self._masters[game] = source, Masters(game, path)

    def ask_masters(self, state: State) -> dict[str, Any]:
        source, masters = self._masters.get(state.game, (None, None))
        choices = masters.at(state) if masters else Choices(0, {}, {})
        return {"source": source, **choices.to_dict(state.game)}

    def _is_written(self, path: Path) -> bool:
        """A file that cannot be opened is left for the reader of records to explain."""
        with contextlib.suppress(OSError):
            return not is_record(path)
        return False

    def _adopt(self, header: Header) -> Game:
        """Another library's game would have to be imported, so a record on disk cannot add one."""
        if GameId.from_header(header).name not in DEFAULT_VERSIONS.keys() - LIBRARIES:
            return self._served(header)
        game = game_of(header)
        self._games[game.spec] = game
        return game

    def _served(self, header: Header) -> Game:
        if (spec := check_text("the header's game", header.get("game"))) not in self._games:
            raise PlygroundError(
                f"this server does not offer {spec!r}; open the file with: plyground serve FILE, "
                "and name a game of your own with --game python:class=MODULE.CLASS"
            )
        return game_of(header)


def _safely_named(files: Sequence[tuple[str, bytes]]) -> dict[str, bytes]:
    """Each keeps its suffix, which tells its format, and none takes another's name."""
    named: dict[str, bytes] = {}
    for given, content in files:
        path = Path(given)
        stem, suffix = (secure_filename(part)[-50:] for part in (path.stem, path.suffix))
        name = f"{stem or 'file'}.{suffix}".rstrip(".")
        while name.lower() in map(str.lower, named):
            name = f"{len(named)}-{name}"
        named[name] = content
    return named


def _record_page(path: Path, first: int, find_game: Callable[[Header], Game]) -> dict[str, Any]:
    lines = read_record(path)
    game = find_game(header := next(lines))

    def describe(number: int, line: Header) -> dict[str, Any]:
        try:
            opening = read_opening(header, line)
            return _listed(dataclasses.replace(read_game(game, line), opening=opening))
        except PlygroundError as error:
            raise PlygroundError(f"game {number} of {path}: {error}") from None

    return _page(game, lines, first, describe)


def _written_page(game: Game, file: Path, content: bytes | None, first: int) -> dict[str, Any]:
    """A bad game is listed with its `error`, and spoils no other."""
    usual_start, seats = game.initial_state(0), seat_names(game)

    def describe(_: int, written: WrittenGame) -> dict[str, Any]:
        named = itertools.zip_longest(written.players, seats)
        players = [printable(name or seat) for name, seat in named]
        try:
            played = written.replay()
        except PlygroundError as error:
            return {"players": players, "error": str(error)}
        start = "" if played.states[0] == usual_start else game.format_state(played.states[0])
        listed = _listed(RecordedGame(played, players, played.returns()))
        return listed | {"start": start, "event": printable(written.event)}

    return _page(game, list_games(game, file, content), first, describe)


def _page(
    game: Game, found: Iterable[Any], first: int, describe: Callable[[int, Any], dict[str, Any]]
) -> dict[str, Any]:
    """Some games of a file, from number `first`, which counts from 1."""
    wanted = list(itertools.islice(found, first - 1, first + GAMES_A_PAGE))
    numbered = enumerate(wanted[:GAMES_A_PAGE], start=first)
    games = [{"number": number, **describe(number, each)} for number, each in numbered]
    more = len(wanted) > GAMES_A_PAGE
    return {"game": game.spec, "games": games, "more": more, "about": {game.spec: about(game)}}


def _listed(recorded: RecordedGame) -> dict[str, Any]:
    rival = recorded.rival and _listed(recorded.rival)
    return {"forfeit": None, **recorded.line(), "rival": rival, "finished": recorded.is_finished}


DEEPEST, MOST_FILES = 3, 500


def files_under(folder: Path, pattern: str) -> list[Path]:
    """The shallowest first. The limits keep a folder such as the home from taking minutes."""
    levels = (sorted(folder.glob("*/" * depth + pattern)) for depth in range(DEEPEST + 1))
    found: list[Path] = []
    with contextlib.suppress(OSError):
        files = filter(Path.is_file, itertools.chain.from_iterable(levels))
        found.extend(itertools.islice(files, MOST_FILES))
    return found
