"""The files behind a path: itself, those in a folder, or those in a zip file."""

import io
import lzma
import zipfile
import zlib
from collections.abc import Iterable, Iterator
from pathlib import Path, PurePath
from typing import NamedTuple

from plyground.agents.othello.archive.screening import Screen
from plyground.agents.othello.archive.wthor import NAME_SIZES
from plyground.support.errors import PlygroundError
from plyground.support.files import decode_text

GAME_SUFFIXES = (".wtb", ".pgn", ".txt", ".zip")
MAX_BYTES = 1 << 29


class Source(NamedTuple):
    """A file. `label` names it in messages, and `suffix` is in lower case."""

    label: str
    suffix: str
    content: bytes

    def text(self) -> str:
        return decode_text(self.content)


def find_sources(path: Path, screen: Screen) -> Iterator[Source]:
    """In the order of their names. A single file comes with the lists of names beside it."""
    if path.is_dir():
        files = [file for file in sorted(path.rglob("*")) if _is_wanted(file.relative_to(path))]
    elif path.exists():
        is_wthor = path.suffix.lower() in (".wtb", ".zip")
        beside = sorted(path.parent.glob("*")) if is_wthor else []
        files = [path, *(file for file in beside if _is_wanted(PurePath(file.name), NAME_SIZES))]
    else:
        raise PlygroundError(f"{path} does not exist")
    for file in files:
        if not file.is_dir():
            _check_size(str(file), file.stat().st_size)
            source = Source(str(file), file.suffix.lower(), file.read_bytes())
            is_zip = source.suffix == ".zip" or source.content.startswith(b"PK\3\4")
            yield from _unzip(source, screen) if is_zip else [source]


def _unzip(source: Source, screen: Screen) -> Iterator[Source]:
    try:
        with zipfile.ZipFile(io.BytesIO(source.content)) as archive:
            members = [each for each in archive.infolist() if _is_wanted(PurePath(each.filename))]
            _check_size(source.label, sum(member.file_size for member in members))
            for member in sorted(members, key=lambda each: each.filename):
                label = f"{source.label}/{member.filename}"
                suffix = PurePath(member.filename).suffix.lower()
                if suffix == ".zip":
                    screen.reject(f"{label} is a zip file inside another; unpack the outer one")
                else:
                    yield Source(label, suffix, archive.read(member))
    except PlygroundError:
        raise
    # A damaged name or offset is a ValueError, and damaged bzip2 an OSError.
    except (zipfile.BadZipFile, zlib.error, lzma.LZMAError, EOFError, ValueError, OSError):
        screen.reject(f"{source.label} is cut off, or is not a zip file")
    except (RuntimeError, NotImplementedError):
        screen.reject(f"{source.label} has a password or an unusual compression; unpack it first")


def _is_wanted(name: PurePath, suffixes: Iterable[str] = (*GAME_SUFFIXES, *NAME_SIZES)) -> bool:
    is_hidden = any(part.startswith(".") for part in name.parts)
    return name.suffix.lower() in suffixes and not is_hidden and name.stem.lower() != "readme"


def _check_size(label: str, size: int) -> None:
    if size > MAX_BYTES:
        raise PlygroundError(f"{label} holds more than {MAX_BYTES >> 20} MB; split it")
