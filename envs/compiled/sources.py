"""Fingerprints of the source code that a kernel is compiled from."""

import functools
import hashlib
import re
from collections.abc import Iterable, Iterator
from pathlib import Path

_ENVS = Path(__file__).resolve().parent.parent
_FOLDERS = {"plyground.envs": _ENVS, "plyground.agents": _ENVS.parent / "agents"}
# An import as ruff lays it out. Parsing each file would take a tenth of a short program's time.
_IMPORT = re.compile(r"(?:from|import) (plyground[\w.]*)( import \((?s:.*?)\n *\)|.*)")


def _find_modules() -> Iterator[tuple[str, Path]]:
    for package, folder in _FOLDERS.items():
        for path in folder.rglob("*.py"):
            parts = path.relative_to(folder).with_suffix("").parts
            yield ".".join((package, *parts)).removesuffix(".__init__"), path


def _stamp(path: Path) -> tuple[int, int, int] | None:
    try:
        status = path.stat()
    except OSError:
        return None
    return status.st_mtime_ns, status.st_ctime_ns, status.st_size


def _draws(module: str) -> bool:
    """No kernel reaches drawing code, so a change of colour need not recompile a game."""
    return module.startswith("plyground.envs.drawing") or module.endswith(".picture")


_PATHS = {module: path for module, path in _find_modules() if not _draws(module)}
_STAMPS_AT_IMPORT = {module: _stamp(path) for module, path in _PATHS.items()}


def fingerprint(modules: Iterable[str]) -> str | None:
    """A hash of these modules and of every module of ours that they import, however indirectly.

    None where no hash can vouch for the running code: for a module that holds no kernels, and
    for one that was edited after this process started.
    """
    digests: dict[str, str] = {}
    # No kernel compiles anything from the bottom layer, whose errors it may raise.
    waiting = [module for module in modules if not module.startswith("plyground.support.")]
    while waiting:
        module = waiting.pop()
        if module in digests:
            continue
        if module not in _PATHS or _stamp(_PATHS[module]) != _STAMPS_AT_IMPORT[module]:
            return None
        digests[module], imported = _read(module)
        waiting.extend(imported)
    return hashlib.sha256(repr(sorted(digests.items())).encode()).hexdigest()


@functools.cache
def _read(module: str) -> tuple[str, frozenset[str]]:
    """A module's hash and what it imports. ruff bans relative imports, so names are whole."""
    source = _PATHS[module].read_bytes()
    names: set[str] = set()
    for package, members in _IMPORT.findall(source.decode()):
        names.update([package, *(f"{package}.{each}" for each in re.findall(r"\w+", members))])
    return hashlib.sha256(source).hexdigest(), frozenset(names & _PATHS.keys())
