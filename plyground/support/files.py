"""Users' files: their paths, their text, and writing so that a crash leaves no half file."""

import contextlib
import errno
import io
import os
import tempfile
import uuid
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path
from typing import TYPE_CHECKING

from plyground.support.errors import PlygroundError

if TYPE_CHECKING:
    from matplotlib.figure import Figure

PARTIAL_SUFFIX = ".partial"
_TELLING_BYTES = 4096


def user_path(location: str | Path) -> Path:
    """With a leading `~` expanded, which a shell does not do inside a spec or after `--flag=`."""
    try:
        path = Path(location).expanduser()
    except RuntimeError:
        raise PlygroundError(f"cannot find the home folder that {location} starts with") from None
    _refuse_link_loop(path)
    return path


def _refuse_link_loop(path: Path) -> None:
    """`exists` takes a loop for a free name, and `resolve` raises `RuntimeError` at one."""
    try:
        path.stat()
    except (OSError, ValueError) as error:
        if getattr(error, "errno", None) == errno.ELOOP:
            raise PlygroundError(f"{path} leads into a loop of symbolic links") from None


def cache_home() -> Path:
    """Raises `RuntimeError` for a user with no home folder, as in some containers."""
    return Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "plyground"


def decode_text(content: bytes) -> str:
    """UTF-8, UTF-16 with a byte-order mark, or else Windows-1252."""
    from bs4.dammit import UnicodeDammit

    # It would log a complaint about an empty file.
    found = content and UnicodeDammit(content, user_encodings=["utf-8", "windows-1252"])
    return (found and found.unicode_markup) or ""


def write_atomically(path: Path, content: bytes, *, durable: bool = True) -> None:
    """Replace `path` in one step. `durable` also waits for the disk, against a power cut."""
    partial = path.with_name(f".{path.name}.{uuid.uuid4().hex}{PARTIAL_SUFFIX}")
    try:
        with naming_failures(path):
            with partial.open("wb") as file:
                file.write(content)
                if durable:
                    file.flush()
                    os.fsync(file.fileno())
            partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)


def partial_files(pattern: str) -> str:
    """A pattern for what a killed `write_atomically` leaves of the files that match `pattern`."""
    folder, slash, name = pattern.rpartition("/")
    return f"{folder}{slash}.{name}.{32 * '[0-9a-f]'}{PARTIAL_SUFFIX}"


@contextlib.contextmanager
def naming_failures(path: Path) -> Iterator[None]:
    """The system's error for a full disk names no file."""
    try:
        yield
    except OSError as error:
        raise OSError(error.errno, error.strerror, str(path)) from None


def check_writable(path: Path) -> None:
    """Fail before the work whose result would otherwise be lost. It makes no folder."""
    _refuse_link_loop(path)
    if path.exists() and not path.is_file():
        raise PlygroundError(f"cannot write to {path}: it is not a plain file")
    folder = next(parent for parent in path.absolute().parents if parent.exists())
    if not folder.is_dir() or not os.access(folder, os.W_OK):
        raise PlygroundError(f"cannot write in {folder}: choose another place for {path.name}")


def check_output(
    path: Path, kind: str, is_earlier: Callable[[bytes], object], overwrite: bool
) -> None:
    """`check_writable`, and refuse to replace a file of another kind without `--overwrite`.

    Args:
        kind: What will be written, such as "a GIF".
        is_earlier: Says from a file's first bytes whether it is of that kind.
    """
    check_writable(path)
    if path.exists() and not overwrite:
        with path.open("rb") as file:
            start = file.read(_TELLING_BYTES)
        if start and not is_earlier(start):
            raise PlygroundError(
                f"{path} exists, and is not {kind}: add --overwrite, or choose another name"
            )


def write_output(path: Path, content: bytes) -> None:
    """Replace `path` in one step, with any folders that it needs."""
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        write_atomically(path, content)
    except OSError as error:
        raise PlygroundError(f"cannot write to {path}: {error.strerror}") from None


def write_figure(path: Path, figure: "Figure") -> None:
    image = io.BytesIO()
    figure.savefig(image, format="png", dpi=110)
    write_output(path, image.getvalue())


@contextlib.contextmanager
def on_disk(files: Mapping[str, bytes], called: str) -> Iterator[Path]:
    """The file, or a folder of several, for a reader that takes a path. No error names it.

    The names must be safe to write to.
    """
    with tempfile.TemporaryDirectory() as folder:
        for name, content in files.items():
            (path := Path(folder) / name).write_bytes(content)
        path = path if len(files) == 1 else Path(folder)
        try:
            yield path
        except PlygroundError as error:
            named = str(error).replace(str(path), called) if len(files) == 1 else str(error)
            raise PlygroundError(
                named.replace(folder + os.sep, "").replace(folder, called)
            ) from None
