"""`plyground download wthor`."""

import sys
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

from tyro.conf import Positional

from plyground.agents.othello.archive.download import FFO_ADDRESS, default_folder, download_wthor
from plyground.support.command import parse_options
from plyground.support.files import user_path


@dataclass(kw_only=True)
class Options:
    """Download a public database, and print its folder. A second run fetches what is new."""

    database: Positional[Literal["wthor"]]
    """Othello's tournament games, compiled by the Fédération Française d'Othello: about 10 MB."""
    folder: str | None = None
    """Where the files go; by default ~/.cache/plyground/wthor."""
    years: str | None = None
    """Only these years, such as 2000-2018 or 2015-."""
    url: str = FFO_ADDRESS
    """The folder on the web that holds the files."""
    refresh: bool = False
    """Also fetch the files that are already there."""


def main(arguments: Sequence[str]) -> None:
    options = parse_options(Options, arguments, "plyground download")
    folder = user_path(options.folder) if options.folder else default_folder()
    result = download_wthor(folder, options.url, options.years, refresh=options.refresh)
    absent = f" Not on the server: {', '.join(result.absent)}." if result.absent else ""
    print(f"Fetched {len(result.fetched)} files, kept {len(result.kept)}.{absent}", file=sys.stderr)
    print(folder)
