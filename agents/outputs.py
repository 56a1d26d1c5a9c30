"""Files that a user asks a command to write: reports, pictures and saved games."""

import io
import os
from pathlib import Path
from typing import TYPE_CHECKING

from plyground.envs.errors import PlygroundError
from plyground.envs.files import write_atomically

if TYPE_CHECKING:
    from matplotlib.figure import Figure


def check_writable(path: Path) -> None:
    """Fail before the work whose result would otherwise be lost. It makes no folder."""
    if path.exists() and not path.is_file():
        raise PlygroundError(f"cannot write to {path}: it is not a plain file")
    folder = next(parent for parent in path.absolute().parents if parent.exists())
    if not folder.is_dir() or not os.access(folder, os.W_OK):
        raise PlygroundError(f"cannot write in {folder}: choose another place for {path.name}")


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
