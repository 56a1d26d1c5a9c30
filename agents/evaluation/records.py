"""Reading, replaying and saving game records: a header line, then one line of JSON a game."""

import codecs
import itertools
import json
import math
import os
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple, get_args

from plyground.agents.process_agent import AgentError, Fault, Offence
from plyground.envs.game import Game
from plyground.envs.identity import DEFAULT_VERSIONS, GameId
from plyground.envs.playthrough import Playthrough
from plyground.envs.registry import build_game, is_known, make_game
from plyground.envs.state import State
from plyground.support import version as release
from plyground.support.console import printable
from plyground.support.errors import PlygroundError, check_integer, check_text
from plyground.support.files import user_path, write_output

FORMAT, VERSION = "plyground-games", 1
_LONGEST_LINE, _HEADER_BYTES = 1 << 26, 4096


def is_record(path: Path, content: bytes | None = None) -> bool:
    """Whether a file is meant as one. `content` stands for the file's, if it is given."""
    if content is None:
        if path.is_dir():
            return False
        with path.open("rb") as file:
            content = file.read(_HEADER_BYTES)
    return path.suffix.lower() == ".jsonl" or FORMAT.encode() in content[:_HEADER_BYTES]


def read_record(path: str | os.PathLike[str]) -> Iterator[dict[str, Any]]:
    """The header, and then each game. A last line that a crash cut short is left out."""
    try:
        yield from (fields for _, _, fields in read_lines(user_path(Path(path))))
    except OSError as error:
        raise PlygroundError(f"cannot read the record {path}: {error.strerror}") from None


def replay(game: str | Game, line: Mapping[str, Any]) -> list[State]:
    """Every state of a recorded game, from its start, with the same dice, coins or cities.

    A text is taken to come from the record's header, so it imports nothing.
    """
    built = build_game(GameId.parse(game, DEFAULT_VERSIONS)) if isinstance(game, str) else game
    return Playthrough(make_game(built), line["seed"], line["actions"]).states


def about() -> dict[str, object]:
    """How every header starts."""
    return {"format": FORMAT, "version": VERSION, "plyground": release.VERSION}


def read_lines(path: Path, kind: str = FORMAT) -> Iterator[tuple[int, int, dict[str, Any]]]:
    """Each line's number, the offset of its end, and its fields."""
    has_header, end = False, 0
    for number, line in enumerate(_split(path), start=1):
        end += len(line)
        if not (text := line.removeprefix(codecs.BOM_UTF8).strip()):
            continue
        try:
            fields = json.loads(text.decode())
        except (ValueError, RecursionError):
            fields = None
        if not has_header:
            _check_format(fields, path, kind)
            has_header = True
        elif not isinstance(fields, dict):
            if line.endswith((b"\n", b"\r")) or len(line) == _LONGEST_LINE:
                raise PlygroundError(f"line {number} of {path} is damaged")
            return
        yield number, end, fields
    if not has_header:
        _check_format(None, path, kind)


def _split(path: Path) -> Iterator[bytes]:
    # Only text mode knows all three kinds of line end, and Latin-1 gives every byte back.
    with path.open(encoding="latin-1", newline="") as file:
        while line := file.readline(_LONGEST_LINE):
            yield line.encode("latin-1")


def _check_format(header: object, path: Path, kind: str) -> None:
    if not isinstance(header, dict) or header.get("format") != kind:
        name = "a game record" if kind == FORMAT else f"a record in the format {kind}"
        raise PlygroundError(f"{path} is not {name} (JSON Lines in UTF-8, with a header)")
    if header.get("version") != VERSION:
        raise PlygroundError(
            f"{path} is a record of version {header.get('version')!r}; this Plyground reads "
            f"version {VERSION}"
        )


def read_returns(values: Sequence[float], players: int) -> Sequence[float]:
    """NumPy would spread one number over both seats, and read null as NaN: both make a draw."""
    if len(values) != players or not all(map(math.isfinite, values)):
        raise ValueError(values)
    return values


def read_offence(forfeit: Mapping[str, Any], players: int) -> Offence:
    """The reason becomes one printable line, as it was when it was written."""
    if forfeit["fault"] not in get_args(Fault) or not isinstance(forfeit["reason"], str):
        raise ValueError(forfeit)
    failure = AgentError(forfeit["fault"], forfeit["reason"])
    return Offence(range(players).index(forfeit["seat"]), failure.fault, failure.reason)


class Holder(NamedTuple):
    """Who holds a seat from a step on, counted from 0."""

    step: int
    seat: int
    name: str


@dataclass(frozen=True)
class RecordedGame:
    """`players` and `returns` are by seat. The returns include what a forfeit paid.

    Attributes:
        holders: Only where a seat changed hands.
        rival: In a game for one, what another player made of the same seed.
        opening: How many steps a match played before the players took over.
    """

    playthrough: Playthrough
    players: Sequence[str]
    returns: Sequence[float]
    forfeit: Offence | None = None
    holders: Sequence[Holder] = ()
    rival: "RecordedGame | None" = None
    opening: int = 0

    @property
    def is_finished(self) -> bool:
        return self.forfeit is not None or self.playthrough.state.is_over

    def line(self) -> dict[str, Any]:
        """The fields that `read_game` reads."""
        extras = {
            "truncated": self.playthrough.state.is_truncated,
            "forfeit": self.forfeit and self.forfeit._asdict(),
            "holders": [each._asdict() for each in self.holders],
            "rival": self.rival and self.rival.line(),
            "opening_plies": self.opening,
        }
        return {
            "players": list(self.players),
            "seed": self.playthrough.seed,
            "actions": self.playthrough.moves,
            "returns": list(self.returns),
        } | {key: value for key, value in extras.items() if value}


def read_holder(fields: Mapping[str, Any], players: int) -> Holder:
    step, name = check_integer("step", fields["step"], 0), check_text("name", fields["name"])
    return Holder(step, range(players).index(fields["seat"]), printable(name))


def read_opening(header: Mapping[str, Any], line: Mapping[str, Any]) -> int:
    return check_integer("opening_plies", {**header, **line}.get("opening_plies", 0), 0)


def load_game(path: str | os.PathLike[str], number: int = 1) -> RecordedGame:
    """A game of a record, counted from 1. Every move is checked."""
    check_integer("the number of a game", number, 1, 2**62)
    lines = read_record(path)
    header, count = next(lines), 0
    for count, line in enumerate(itertools.islice(lines, number), start=1):
        if count == number:
            try:
                return read_game(game_of(header), line)
            except PlygroundError as error:
                raise PlygroundError(f"game {number} of {path}: {error}") from None
    raise PlygroundError(f"{path} has no game {number}: it holds {count}")


def game_of(header: Mapping[str, Any]) -> Game:
    if not is_known((identity := GameId.from_header(header)).name):
        raise PlygroundError(
            f"unknown game {identity.name!r}; a record imports nothing, so if it is yours, "
            "name it with --game python:class=MODULE.CLASS"
        )
    return build_game(identity)


def read_game(game: Game, line: Mapping[str, Any]) -> RecordedGame:
    """The game on one of the lines that `read_record` yields."""
    try:
        seed, moves, names = line["seed"], line["actions"], line["players"]
        if not (isinstance(moves, list) and isinstance(names, list) and len(names) == game.players):
            raise ValueError(line)
        returns = read_returns(line["returns"], game.players)
        forfeit = read_offence(line["forfeit"], game.players) if line.get("forfeit") else None
        holders = [read_holder(each, game.players) for each in line.get("holders") or ()]
        other = line.get("rival") if game.players == 1 else None
        rival_line = other and {**other, "seed": seed, "rival": None}
    except (KeyError, TypeError, ValueError, OverflowError):
        raise PlygroundError("its line is damaged") from None
    players = [printable(str(name)) for name in names]
    rival = read_game(game, rival_line) if rival_line else None
    return RecordedGame(Playthrough(game, seed, moves), players, returns, forfeit, holders, rival)


def format_game(recorded: RecordedGame) -> str:
    """A record of one game, finished or not."""
    header = about() | recorded.playthrough.game.identity.header()
    return f"{json.dumps(header)}\n{json.dumps(recorded.line())}\n"


def save_game(path: Path, playthrough: Playthrough, players: Sequence[str]) -> None:
    """Write `format_game` in place of whatever is at `path`."""
    recorded = RecordedGame(playthrough, players, playthrough.returns())
    write_output(path, format_game(recorded).encode())
