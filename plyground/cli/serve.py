"""`plyground serve`: the browser page."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated

from tyro.conf import Positional, UseAppendAction, arg

from plyground.support.command import parse_options
from plyground.support.errors import PlygroundError
from plyground.support.files import user_path


@dataclass(frozen=True)
class Options:
    """Play, watch and review games in a browser on this machine. Ctrl-C stops the server."""

    records: Annotated[Positional[tuple[Path, ...]], arg(metavar="FILE")] = ()
    """Files of games to offer, besides the records under --runs. One that is no record is taken
    for the first --game, or else for Othello."""
    runs: Annotated[Path | None, arg(metavar="FOLDER")] = None
    """Where to look for your runs and records. By default runs/."""
    game: Annotated[UseAppendAction[tuple[str, ...]], arg(metavar="SPEC")] = ()
    """Also offer this game, such as othello:size=6 or python:class=my.Game. May be repeated."""
    masters: Path | None = None
    """Show how often these master games played each move: a file, a zip file or a folder."""
    port: int = 8765
    """The port on 127.0.0.1; 0 takes any free one."""


def main(arguments: Sequence[str]) -> None:
    options = parse_options(Options, arguments, "plyground serve")
    runs = user_path(options.runs or "runs")
    if options.runs and not runs.is_dir():
        raise PlygroundError(f"--runs must be a folder, not {runs}")

    from plyground.web.app import HOST, make_server
    from plyground.web.games import GameStore

    files = [user_path(path) for path in options.records]
    store = GameStore(runs, options.game, files, options.masters and user_path(options.masters))
    server = make_server(store, options.port)
    print(f"Open http://{HOST}:{server.effective_port}/ in a browser. Ctrl-C stops.", flush=True)
    server.run()
