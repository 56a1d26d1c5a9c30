"""The games and the records that the page may choose from."""

import contextlib
import itertools
import os
import tempfile
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any

from plyground.agents.evaluation.records import RecordedGame, game_of, read_game, read_record
from plyground.envs.game import Game
from plyground.envs.identity import DEFAULT_VERSIONS, GameId
from plyground.envs.registry import GAMES, LIBRARIES, make_game
from plyground.support.errors import PlygroundError, check_text, unknown
from plyground.train.run import CURVES_FILE
from plyground.web.view import about

GAMES_A_PAGE = 50

Header = Mapping[str, Any]


class GameStore:
    """A game's spec may name a file, so only the command line and the user's disk can add one."""

    def __init__(self, runs: Path, games: Sequence[str] = (), records: Sequence[Path] = ()) -> None:
        self.runs, self._records = runs, records
        self._games = {game.spec: game for game in map(make_game, (*GAMES, *games))}
        for path in records:
            game = game_of(next(read_record(path)))
            self._games[game.spec] = game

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
        return _page(records[str(name)], first, self._adopt)

    def read_upload(self, content: bytes, first: int) -> dict[str, Any]:
        with tempfile.TemporaryDirectory() as folder:
            path = Path(folder) / "record"
            path.write_bytes(content)
            try:
                return _page(path, first, self._served)
            except PlygroundError as error:
                raise PlygroundError(str(error).replace(str(path), "the file")) from None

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


def _page(path: Path, first: int, find_game: Callable[[Header], Game]) -> dict[str, Any]:
    """Some games of a record, from number `first`, which counts from 1."""
    lines = read_record(path)
    game = find_game(next(lines))
    wanted = list(itertools.islice(lines, first - 1, first + GAMES_A_PAGE))
    games = []
    for number, line in enumerate(wanted[:GAMES_A_PAGE], start=first):
        try:
            recorded = read_game(game, line)
        except PlygroundError as error:
            raise PlygroundError(f"game {number} of {path}: {error}") from None
        games.append({"number": number, **_listed(recorded)})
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
