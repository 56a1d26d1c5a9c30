"""`plyground tournament GAME AGENT...`, or `plyground tournament FILE.toml`."""

import json
import re
import tomllib
from collections.abc import Sequence
from dataclasses import dataclass, fields
from pathlib import Path
from typing import Annotated, Any

from tyro.conf import Positional, arg

from plyground.cli.contest import ContestOptions, warn
from plyground.support.command import parse_options
from plyground.support.errors import PlygroundError
from plyground.support.files import check_output, decode_text, user_path, write_output

_TEXT_KEYS = ("game", "openings", "judged_by", "anchor", "ray", "record", "csv", "html")
_NOT_KEYS = ("json", "resume", "overwrite")
# How each report starts, in this release and in earlier ones.
_REPORT_STARTS = {
    "csv": re.compile(rb"rank,name,games,.*,vs "),
    "html": re.compile(rb'(?s)<!doctype html>\s*<html lang="en">.*<title>Tournament: '),
}


@dataclass(kw_only=True)
class Options(ContestOptions):
    """Rate agents by a round robin or a gauntlet. Options override those of a TOML file."""

    game: Annotated[Positional[str], arg(metavar="GAME|FILE.toml")]
    """A game, or a file that describes the tournament."""
    agents: Annotated[Positional[tuple[str, ...]], arg(metavar="AGENT ...")] = ()
    """Two or more specs."""
    games: int | None = None
    """For each pairing; 200 unless given."""
    gauntlet: int | None = None
    """Each of the first so many agents plays each of the rest, and no others meet."""
    self_play: bool = False
    """Each agent also meets itself, which fills the cross-table's diagonal."""
    anchor: str | None = None
    """The agent whose rating is fixed; the mean rating unless given."""
    anchor_elo: float | None = None
    """That fixed rating; 0 unless given."""
    csv: Path | None = None
    """A file for the standings and the cross-table."""
    html: Path | None = None
    """A file for a self-contained report."""
    overwrite: bool = False
    """Let --csv and --html replace a file that is not an earlier report."""


def main(arguments: Sequence[str]) -> None:
    options = parse_options(Options, arguments, "plyground tournament").given()
    from plyground.agents.evaluation.tournament import tournament

    if not options["self_play"]:
        # A flag that was left out overrides nothing.
        del options["self_play"]
    files = []
    if options["game"].lower().endswith(".toml"):
        if options.pop("agents"):
            raise PlygroundError("name the agents either in the file or after the game, not both")
        files.append(user_path(options.pop("game")))
        options = read_settings(files[0]) | options
    as_json = options.pop("json")
    reports = {kind: user_path(options.pop(kind)) for kind in _REPORT_STARTS if kind in options}
    files += [user_path(options[key]) for key in ("record", "openings") if key in options]
    _check_reports(reports, files, options.pop("overwrite"))
    result = tournament(**options, progress=True)
    try:
        print(json.dumps(result.to_dict()) if as_json else result)
    finally:
        for kind, path in reports.items():
            write_output(path, getattr(result, f"to_{kind}")().encode())
    if as_json:
        warn(result.warnings)


def _check_reports(reports: dict[str, Path], others: list[Path], overwrite: bool) -> None:
    """Fail now, and not after the games."""
    taken = [path.resolve() for path in others]
    for kind, path in reports.items():
        if path.resolve() in taken:
            raise PlygroundError(f"{path} is named twice, and would be overwritten")
        taken.append(path.resolve())
        report = f"a tournament's {kind.upper()} report"
        check_output(path, report, _REPORT_STARTS[kind].match, overwrite)


def read_settings(path: Path) -> dict[str, Any]:
    """The keys are the command's options, with `agents` as a list or a table, and `pairings`."""
    try:
        text = decode_text(path.read_bytes())
        written = tomllib.loads(text.replace("\r\n", "\n").replace("\r", "\n"))
    except tomllib.TOMLDecodeError as error:
        raise PlygroundError(f"{path} is not valid TOML: {error}") from None
    settings = {key.strip().lower().replace("-", "_"): value for key, value in written.items()}
    if len(settings) < len(written):
        raise PlygroundError(f"{path} gives a key twice")
    known = [each.name for each in fields(Options) if each.name not in _NOT_KEYS]
    known.append("pairings")
    for key, value in settings.items():
        if key not in known:
            raise PlygroundError(
                f"unknown key {key!r} in {path}; valid choices: {', '.join(known)}"
            )
        if key in _TEXT_KEYS and not isinstance(value, str):
            raise PlygroundError(f"{key} in {path} must be text, not {value!r}")
    for key in ("game", "agents"):
        if key not in settings:
            raise PlygroundError(f"{path} needs the key {key!r}")
    return settings
