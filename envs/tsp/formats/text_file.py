"""The text of an instance or a tour, however it was saved."""

import gzip
import re
import zlib
from pathlib import Path
from typing import NamedTuple

from plyground.support.errors import PlygroundError, warn
from plyground.support.files import decode_text, user_path

MAX_BYTES = 1 << 29


class Line(NamedTuple):
    number: int
    text: str


class TextFile:
    """A file, gzipped or not. Its errors name it and, where there is one, the line.

    Args:
        read_as: What the user says that it holds, where the file itself does not.
    """

    def __init__(self, path: str | Path, read_as: str = "") -> None:
        self.path, self.read_as = user_path(path), read_as
        self.lines = re.split(r"\r*\n|\r", decode_text(self._read()).rstrip("\x1a"))

    @property
    def suffix(self) -> str:
        return Path(self.path.name.lower().removesuffix(".gz")).suffix

    @property
    def stem(self) -> str:
        return Path(self.path.stem).stem if self.path.suffix.lower() == ".gz" else self.path.stem

    def error(self, message: str, line: Line | int | None = None) -> PlygroundError:
        number = line.number if isinstance(line, Line) else line
        return PlygroundError(f"{self.path}{f', line {number}' if number else ''}: {message}")

    def doubt(self, cause: str, choices: str, line: int | None = None) -> PlygroundError:
        """The error for a file that can be read in several ways."""
        return self.error(f"{cause}: say --read-as {choices} (read_as= in a spec)", line)

    def warn(self, message: str) -> None:
        warn(f"{self.path}: {message}")

    def _read(self) -> bytes:
        try:
            with self.path.open("rb") as file:
                is_zipped = file.peek(2).startswith(b"\x1f\x8b")
                content = (gzip.GzipFile(fileobj=file) if is_zipped else file).read(MAX_BYTES + 1)
        except (OSError, EOFError, ValueError, zlib.error) as error:
            raise self.error(f"cannot be read: {getattr(error, 'strerror', '') or error}") from None
        if len(content) > MAX_BYTES:
            raise self.error(f"the limit is {MAX_BYTES >> 20} MB")
        if content.startswith((b"PK\x03\x04", b"\xd0\xcf\x11\xe0")):
            raise self.error("this is a workbook or an archive, not text; save it as CSV")
        return content
