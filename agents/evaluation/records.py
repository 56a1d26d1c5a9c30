"""Game records: a header line, and then one line of JSON a game."""

import codecs
import json
import math
import os
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, get_args

import plyground
from plyground.agents.evaluation.played import Offence
from plyground.agents.evaluation.playthrough import Playthrough
from plyground.agents.outside.process import AgentError, Fault
from plyground.envs.errors import PlygroundError
from plyground.envs.files import user_path
from plyground.envs.game import Game
from plyground.envs.registry import make_game
from plyground.envs.state import State

FORMAT, VERSION = "plyground-games", 1
_LONGEST_LINE = 1 << 26


def read_record(path: str | os.PathLike[str]) -> Iterator[dict[str, Any]]:
    """The header, and then each game. A last line that a crash cut short is left out."""
    try:
        yield from (fields for _, _, fields in read_lines(user_path(Path(path))))
    except OSError as error:
        raise PlygroundError(f"cannot read the record {path}: {error.strerror}") from None


def replay(game: str | Game, line: Mapping[str, Any]) -> list[State]:
    """Every state of a recorded game, from its start, with the same dice, coins or cities."""
    return Playthrough(make_game(game), line["seed"], line["actions"]).states


def about() -> dict[str, object]:
    """How every header starts."""
    return {"format": FORMAT, "version": VERSION, "plyground": plyground.__version__}


def read_lines(path: Path) -> Iterator[tuple[int, int, dict[str, Any]]]:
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
            _check_format(fields, path)
            has_header = True
        elif not isinstance(fields, dict):
            if line.endswith((b"\n", b"\r")) or len(line) == _LONGEST_LINE:
                raise PlygroundError(f"line {number} of {path} is damaged")
            return
        yield number, end, fields
    if not has_header:
        _check_format(None, path)


def _split(path: Path) -> Iterator[bytes]:
    # Only text mode knows all three kinds of line end, and Latin-1 gives every byte back.
    with path.open(encoding="latin-1", newline="") as file:
        while line := file.readline(_LONGEST_LINE):
            yield line.encode("latin-1")


def _check_format(header: object, path: Path) -> None:
    if not isinstance(header, dict) or header.get("format") != FORMAT:
        raise PlygroundError(f"{path} is not a game record (JSON Lines in UTF-8, with a header)")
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
