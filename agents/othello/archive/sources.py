"""The files behind a path: itself, those in a folder, or those in a zip file."""

import bz2
import gzip
import io
import lzma
import zipfile
import zlib
from collections.abc import Callable, Iterator
from pathlib import Path, PurePath
from typing import Any, NamedTuple

from plyground.agents.othello.archive.screening import Screen
from plyground.agents.othello.archive.wthor import NAME_SIZES
from plyground.support.errors import PlygroundError
from plyground.support.files import decode_text

GAME_SUFFIXES = (".wtb", ".pgn", ".ggf", ".sgf", ".csv", ".tsv", ".txt", ".zip")
WHAT_IS_READ = f"games are read from {', '.join(GAME_SUFFIXES)} files"
MAX_BYTES = 1 << 29

_COMPRESSIONS: dict[str, Callable[..., Any]] = {
    ".gz": gzip.open,
    ".bz2": bz2.open,
    ".xz": lzma.open,
}
# A damaged name or offset is a ValueError, and damaged bzip2 an OSError.
_DAMAGE = (zipfile.BadZipFile, zlib.error, lzma.LZMAError, EOFError, ValueError, OSError)
# What operating systems leave in folders and zip files.
_LITTER = ("._*", ".ds_store", "thumbs.db", "desktop.ini")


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
        files = sorted(_files_in(path, screen))
    elif path.exists():
        is_wthor = _suffix(path) in (".wtb", ".zip")
        beside = sorted(path.parent.glob("[!.]*")) if is_wthor else []
        files = [path, *(each for each in beside if _suffix(each) in NAME_SIZES and each.is_file())]
    else:
        raise PlygroundError(f"{path} does not exist")
    for file in files:
        _check_size(str(file), file.stat().st_size)
        yield from open_sources(str(file), file.read_bytes(), screen)


def open_sources(name: str, content: bytes, screen: Screen) -> Iterator[Source]:
    """A file's own content, or what is packed in it."""
    source = _unpack(name, content, screen)
    if source and (source.suffix == ".zip" or source.content.startswith(b"PK\3\4")):
        yield from _unzip(source, screen)
    elif source:
        yield source


def _files_in(folder: Path, screen: Screen) -> Iterator[Path]:
    for path in sorted(folder.iterdir()):
        if not path.is_dir() or path.name.startswith("."):
            yield from [path] if _is_wanted(PurePath(path.name), str(path), screen) else []
        elif path.is_symlink():
            screen.pass_over(str(path), "links to folders are not followed")
        else:
            yield from _files_in(path, screen)


def _unpack(label: str, content: bytes, screen: Screen) -> Source | None:
    name = PurePath(label)
    if opener := _COMPRESSIONS.get(name.suffix.lower()):
        try:
            content = opener(io.BytesIO(content)).read(MAX_BYTES + 1)
        except _DAMAGE:
            screen.reject(f"{label} is cut off, or is not a {name.suffix} file")
            return None
        _check_size(label, len(content))
    return Source(label, _suffix(name), content)


def _unzip(source: Source, screen: Screen) -> Iterator[Source]:
    try:
        with zipfile.ZipFile(io.BytesIO(source.content)) as archive:
            members = []
            for member in sorted(archive.infolist(), key=lambda each: each.filename):
                label = f"{source.label}/{member.filename}"
                if not label.endswith("/") and _is_wanted(PurePath(member.filename), label, screen):
                    members.append((label, member))
            _check_size(source.label, sum(member.file_size for _, member in members))
            for label, member in members:
                if _suffix(PurePath(label)) == ".zip":
                    screen.reject(f"{label} is a zip file inside another; unpack the outer one")
                elif unpacked := _unpack(label, archive.read(member), screen):
                    yield unpacked
    except PlygroundError:
        raise
    except _DAMAGE:
        screen.reject(f"{source.label} is cut off, or is not a zip file")
    except (RuntimeError, NotImplementedError):
        screen.reject(f"{source.label} has a password or an unusual compression; unpack it first")


def _suffix(name: PurePath) -> str:
    """In lower case, and without that of a compression."""
    return (PurePath(name.stem) if name.suffix.lower() in _COMPRESSIONS else name).suffix.lower()


def _is_wanted(name: PurePath, label: str, screen: Screen) -> bool:
    if any(PurePath(name.name.lower()).match(pattern) for pattern in _LITTER):
        return False
    if any(part.startswith(".") for part in name.parts) or name.stem.lower() == "readme":
        screen.pass_over(label, "hidden files and READMEs are not read")
    elif _suffix(name) not in (*GAME_SUFFIXES, *NAME_SIZES):
        screen.pass_over(label, WHAT_IS_READ)
    else:
        return True
    return False


def _check_size(label: str, size: int) -> None:
    if size > MAX_BYTES:
        raise PlygroundError(f"{label} holds more than {MAX_BYTES >> 20} MB; split it")
