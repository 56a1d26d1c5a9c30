"""Fingerprints, by which a resumed record knows that its game and its agents have not changed.

Where nothing can vouch for one of them, its fingerprint is None, and the record does not resume.
"""

import ast
import functools
import hashlib
import importlib.util
import io
import re
import shutil
import sys
from collections.abc import Callable, Iterable, Iterator
from importlib.machinery import EXTENSION_SUFFIXES, PathFinder
from pathlib import Path
from types import ModuleType
from typing import Any, TypeVar

import cloudpickle

from plyground.agents.agent import Agent
from plyground.envs.game import Game
from plyground.support.processes import split_command
from plyground.support.spec import parse_spec
from plyground.support.tensor_files import model_file

Root = TypeVar("Root")

_LOGS = (".log", ".out", ".err")
_WORD = re.compile(r"""'([^']*)'|"([^"]*)"|([^\s=]+)""")
_INSTALLED = {"site-packages", "dist-packages"}
# A match sets these attributes, and Python keeps the last.
_NOT_STATE = ("game", "_seed", "_rng", "_abc_impl")
# A script may add or change these arguments in order to resume.
_HOW_TO_RUN = ("resume", "workers", "ray", "progress")


def _hashed(parts_of: Callable[[Root], Iterable[bytes]]) -> Callable[[Root], str | None]:
    @functools.wraps(parts_of)
    def fingerprint(root: Root) -> str | None:
        try:
            return hashlib.sha256(b"".join(parts_of(root))).hexdigest()[:16]
        except Exception:
            # It may still play, and be recorded.
            return None

    return fingerprint


@_hashed
def of_game(game: Game) -> Iterator[bytes]:
    """A record holds the spec, which leaves the files that it names, and a user's source."""
    texts = [str(each) for each in game.options.values() if isinstance(each, str | Path)]
    yield from map(_file, texts)
    yield from _word(game)
    yield from _sources(game, texts)


@_hashed
def of_object(agent: Agent) -> Iterator[bytes]:
    """Its caller may have changed anything about it, so only its own word will do."""
    [word] = _word(agent)
    yield word
    yield from _sources(agent, ())


@_hashed
def of_spec(agent: Agent) -> Iterator[bytes]:
    """For an agent that has just been made from a spec."""
    assert agent._made_from is not None
    spec, weights = agent._made_from
    name, options = parse_spec(spec)
    yield repr((spec, weights)).encode()
    for key, text in options.items():
        named = [str(text)] if name == "python" or not weights else []
        if key == "command":
            arguments = ["".join(groups) for groups in _WORD.findall(text)][1:]
            named = [*arguments, str(shutil.which(split_command(text)[0])), *named]
        yield from (repr(each).encode() + _file(each) for each in named)
    yield from _sources(agent, options.values())
    if name == "python":
        yield from _word(agent) or [_state(agent)]


def of_code(root: object, texts: Iterable[str]) -> str | None:
    """The user's source behind an object, and behind any `module.name` among the texts."""
    return _hashed(lambda each: [*_word(each), *_sources(each, texts)])(root)


def _word(root: object) -> list[bytes]:
    word = getattr(root, "fingerprint", None)
    return [word.encode()] if isinstance(word, str) else []


def _file(text: str) -> bytes:
    """The hash of the file that the text names, if it names one."""
    try:
        if not text or text.endswith(_LOGS) or not (path := model_file(text)).is_file():
            return b""
    except (OSError, ValueError):
        return b""
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").digest()


def _sources(root: object, texts: Iterable[str]) -> Iterator[bytes]:
    """The modules of its class and of any `module.name` among the texts, and all that they import.

    Comments are left out, and so are installed libraries, unless the class itself is in one. A
    file that a module names, such as weights or a prompt, counts too. A script's may be its output.
    """
    modules = [kind.__module__ for kind in type(root).__mro__]
    if "__main__" in modules and _source_file("__main__") is None and not _word(root):
        raise LookupError("a notebook has no source to read")
    named = [name for text in texts if "." in text for name in (text, text.rpartition(".")[0])]
    modules += [name for name in named if name in sys.modules]
    own = modules[0].partition(".")[0]
    # The list grows while it is read.
    for place, name in enumerate(modules):
        top = name.partition(".")[0]
        if name in modules[:place] or top == "plyground" or top in sys.stdlib_module_names:
            continue
        if (path := _source_file(name)) is None or (top != own and _INSTALLED & set(path.parts)):
            continue
        if path.suffix in (".pyc", *EXTENSION_SUFFIXES):
            yield _file(str(path))
            continue
        tree = ast.parse(path.read_bytes())
        for node in ast.walk(tree):
            # A trainer's flags are checked as its options, and a script adds `--resume` to them.
            if isinstance(node, ast.Call) and getattr(node.func, "attr", "") == "main":
                node.args = []
        package = name if path.stem == "__init__" else name.rpartition(".")[0]
        modules += filter(None, [package])
        reads_files = name != "__main__" and not _word(root)
        for node in ast.walk(tree):
            if isinstance(node, ast.Import):
                modules += [each.name for each in node.names]
            elif isinstance(node, ast.ImportFrom):
                base = importlib.util.resolve_name("." * node.level + (node.module or ""), package)
                modules += [base, *(f"{base}.{each.name}" for each in node.names)]
            elif isinstance(node, ast.Constant) and reads_files and isinstance(node.value, str):
                yield b"" if node.value.endswith(".jsonl") else _file(node.value)
            elif isinstance(node, ast.Call) and name == "__main__":
                node.keywords = [each for each in node.keywords if each.arg not in _HOW_TO_RUN]
        yield ast.unparse(tree).encode()


def _source_file(module: str) -> Path | None:
    """It imports nothing. A name inside a module has no file."""
    if module in sys.modules:
        origin = vars(sys.modules[module]).get("__file__")
    else:
        top, *parts = module.split(".")
        spec = sys.modules[top].__spec__ if top in sys.modules else importlib.util.find_spec(top)
        for part in parts:
            spec = spec and PathFinder.find_spec(part, list(spec.submodule_search_locations or ()))
        origin = spec and spec.origin
    return Path(origin) if origin and Path(origin).is_file() else None


def _state(agent: Agent) -> bytes:
    """All the data of a user's agent, its class and its module: weights may be in any of them."""
    module = sys.modules[type(agent).__module__]
    shared = [
        {name: value for name, value in vars(owner).items() if _is_data(name, value)}
        for owner in (type(agent), module)
    ]
    own = {name: value for name, value in vars(agent).items() if name not in _NOT_STATE}
    _StablePickler(pickled := io.BytesIO()).dump([own, *shared])
    return pickled.getvalue()


def _is_data(name: str, value: object) -> bool:
    is_code = isinstance(value, ModuleType | type) or hasattr(value, "__get__")
    return not (is_code or name.startswith("__") or name in _NOT_STATE)


class _StablePickler(cloudpickle.Pickler):
    """What it writes is only hashed. Sets and tensors would be pickled differently each time."""

    def persistent_id(self, value: Any) -> object:
        if isinstance(value, set | frozenset):
            return sorted(map(repr, value))
        if (torch := sys.modules.get("torch")) is not None and isinstance(value, torch.Tensor):
            return value.detach().cpu().reshape(-1).contiguous().view(torch.uint8).numpy().tobytes()
        return value.spec if isinstance(value, Game) else None
