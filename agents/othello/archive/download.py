"""Fetching the WTHOR database from the Fédération Française d'Othello."""

import datetime
import http.client
import time
import urllib.error
import urllib.request
from http import HTTPStatus
from pathlib import Path, PurePath
from typing import NamedTuple

from plyground.agents.othello.archive.screening import Years, parse_years
from plyground.agents.othello.archive.wthor import is_whole
from plyground.support.console import Progress
from plyground.support.errors import PlygroundError
from plyground.support.files import cache_home, write_atomically

FFO_ADDRESS = "https://www.ffothello.org/wthor/base"
FIRST_YEAR = 1977

_NAME_FILES = ("WTHOR.JOU", "WTHOR.TRN")
_SECONDS_BEFORE_RETRIES = (1.0, 3.0, 9.0)
_SECONDS_OF_SILENCE = 20.0
# The largest year so far is 620 kB.
_MOST_BYTES = 1 << 26
_WORTH_RETRYING = (HTTPStatus.REQUEST_TIMEOUT, HTTPStatus.TOO_MANY_REQUESTS)


class Download(NamedTuple):
    """The names of the files that were fetched, were already there, and are not on the server."""

    fetched: list[str]
    kept: list[str]
    absent: list[str]


class _FetchError(Exception):
    """The message is the cause."""


def default_folder() -> Path:
    return cache_home() / "wthor"


def download_wthor(
    folder: Path, address: str, years: Years | None = None, *, refresh: bool = False
) -> Download:
    """Fetch what `folder` lacks, and again the files that grow: the names, and its latest year."""
    if not address.lower().startswith(("http://", "https://")):
        raise PlygroundError(f"--url must start with http:// or https://, not {address!r}")
    every_year = range(FIRST_YEAR, datetime.date.today().year + 1)
    wanted = every_year if years is None else parse_years("--years", years)
    game_files = [f"WTH_{year}.wtb" for year in every_year if year in wanted]
    if not game_files:
        raise PlygroundError(f"--years must include one from {FIRST_YEAR} to {every_year[-1]}")
    folder.mkdir(parents=True, exist_ok=True)
    whole = [name for name in game_files if _is_there(folder / name)]
    result = Download([], [] if refresh else whole[:-1], [])
    missing = [name for name in (*_NAME_FILES, *game_files) if name not in result.kept]
    with Progress("downloading", len(missing)) as progress:
        for done, name in enumerate(missing):
            progress.update(done, name)
            try:
                content = _fetch(address, name)
            except _FetchError as error:
                raise _by_hand(name, error, address, folder) from None
            if content is None and name in _NAME_FILES:
                raise _by_hand(name, "it is not there", address, folder)
            if content is None:
                (result.kept if name in whole else result.absent).append(name)
            else:
                write_atomically(folder / name, content)
                result.fetched.append(name)
    if result.absent == game_files:
        raise _by_hand("any of those years", "they are not there", address, folder)
    return result


def _is_there(path: Path) -> bool:
    return path.is_file() and is_whole(".wtb", path.read_bytes())


def _fetch(address: str, name: str) -> bytes | None:
    """A whole file, or None if the server has no such file."""
    for pause in (0.0, *_SECONDS_BEFORE_RETRIES):
        time.sleep(pause)
        try:
            url = f"{address.rstrip('/')}/{name}"
            request = urllib.request.Request(url, headers={"User-Agent": "plyground"})
            with urllib.request.urlopen(request, timeout=_SECONDS_OF_SILENCE) as response:
                content: bytes = response.read(_MOST_BYTES)
        except urllib.error.HTTPError as error:
            error.close()
            if error.code == HTTPStatus.NOT_FOUND:
                return None
            cause = f"the server answered {error.code}"
            if error.code < HTTPStatus.INTERNAL_SERVER_ERROR and error.code not in _WORTH_RETRYING:
                raise _FetchError(cause) from None
        except (ValueError, http.client.InvalidURL) as error:
            raise _FetchError(error) from None
        except (OSError, http.client.HTTPException) as error:
            cause = str(getattr(error, "reason", error))
        else:
            if is_whole(PurePath(name).suffix.lower(), content):
                return content
            cause = "what came is cut off, or is not a WTHOR file"
    raise _FetchError(f"{cause}, in {1 + len(_SECONDS_BEFORE_RETRIES)} tries")


def _by_hand(what: str, cause: object, address: str, folder: Path) -> PlygroundError:
    return PlygroundError(
        f"cannot download {what} from {address}: {cause}. Run this again to go on, or do it by "
        f"hand: get the WTHOR database (WTH_YEAR.wtb, {' and '.join(_NAME_FILES)}, zipped or not) "
        f"from the FFO at www.ffothello.org, put it in {folder}, and give that folder to --games"
    )
