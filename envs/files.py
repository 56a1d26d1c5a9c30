"""Paths as users type them, and writing files so that a crash never leaves half of one."""

import os
import uuid
from pathlib import Path

from plyground.envs.errors import PlygroundError

PARTIAL_SUFFIX = ".partial"


def user_path(location: str | Path) -> Path:
    """With a leading `~` expanded, which a shell does not do inside a spec or after `--flag=`."""
    try:
        return Path(location).expanduser()
    except RuntimeError:
        raise PlygroundError(f"cannot find the home folder that {location} starts with") from None


def write_atomically(path: Path, content: bytes, *, durable: bool = True) -> None:
    """Replace `path` in one step. `durable` also waits for the disk, against a power cut."""
    partial = path.with_name(f".{path.name}.{uuid.uuid4().hex}{PARTIAL_SUFFIX}")
    try:
        with partial.open("wb") as file:
            file.write(content)
            if durable:
                file.flush()
                os.fsync(file.fileno())
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)
