"""Looking through the folder of runs."""

import contextlib
import itertools
from pathlib import Path

DEEPEST, MOST_FILES = 3, 500


def files_under(folder: Path, pattern: str) -> list[Path]:
    """The shallowest first. The limits keep a folder such as the home from taking minutes."""
    levels = (sorted(folder.glob("*/" * depth + pattern)) for depth in range(DEEPEST + 1))
    found: list[Path] = []
    with contextlib.suppress(OSError):
        files = filter(Path.is_file, itertools.chain.from_iterable(levels))
        found.extend(itertools.islice(files, MOST_FILES))
    return found
