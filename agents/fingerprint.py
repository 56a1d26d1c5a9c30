"""Fingerprints of agents and games: equal from one process to the next, unless they have changed.

One covers weights, and as much of a user's code as the agent or game can reach. The rest of a
script is left out, so that adding `resume=True` to it changes nothing.
"""

import contextlib
import dis
import functools
import hashlib
import importlib.util
import inspect
import re
import shutil
import sys
from collections import deque
from collections.abc import Iterable, Iterator, Mapping, Set
from enum import Enum
from pathlib import Path
from types import CodeType, FunctionType, MethodType, ModuleType, SimpleNamespace
from typing import Any

import numpy as np

from plyground.agents.agent import Agent
from plyground.envs.compiled.objects import Compiled
from plyground.envs.compiled.user_code import nested_code
from plyground.envs.game import Game
from plyground.support.errors import PlygroundError
from plyground.support.files import user_path
from plyground.support.processes import split_command
from plyground.support.spec import parse_spec
from plyground.support.tensor_files import model_file
from plyground.support.tensors import library_of

_PLAIN = (type(None), bool, int, float, complex, str, bytes, Path, Enum, np.generic)
# Files that agents write to, and do not play by.
_OUTPUTS = (".csv", ".err", ".jsonl", ".log", ".out", ".txt")
_WORD = re.compile(r"""'([^']*)'|"([^"]*)"|([^\s=]+)""")
_INSTALLED = {"site-packages", "dist-packages"}
# A match sets these, so they say nothing about the agent.
_NOT_TRAITS = ("game", "_made_from", "_name", "_seed", "_rng", "rng", "seed")
_DIGITS = 16


def fingerprint(root: Agent | Game) -> str:
    walk = _Walk(root)
    if isinstance(root, Game):
        # A record holds the game's spec, so only the files that it names are left to hash.
        walk.add([type(root)], is_own=True)
        for value in root.options.values():
            if isinstance(value, str | Path):
                with contextlib.suppress(OSError, ValueError):
                    walk.write_file(user_path(value))
    else:
        walk.add([root], is_own=True)
    return walk.finish()


class _Walk:
    """Hashes values in the order in which it meets them.

    A value `is_own` if a user chose it. Inside a library's objects, only arrays count.
    """

    def __init__(self, root: object) -> None:
        self._digest = hashlib.sha256()
        self._waiting: deque[tuple[Any, bool]] = deque()
        # The values are kept, so that no other takes an `id`.
        self._seen: dict[int, object] = {}
        # These count as a user's even where pip installed them.
        self._packages = {_package(type(root).__module__)}

    def add(self, values: Iterable[object], is_own: bool) -> None:
        self._waiting.extend((value, is_own) for value in values)

    def finish(self) -> str:
        while self._waiting:
            value, is_own = self._waiting.popleft()
            # A user's object may raise anything when it is looked at, and must still play.
            with contextlib.suppress(Exception):
                if not isinstance(value, _PLAIN):
                    if id(value) not in self._seen:
                        self._seen[id(value)] = value
                        self._visit(value, is_own)
                elif is_own:
                    self._write(value)
                    if isinstance(value, str | Path) and _may_name_an_input(Path(value)):
                        self.write_file(model_file(value))
        return self._digest.hexdigest()[:_DIGITS]

    def _visit(self, value: Any, is_own: bool) -> None:
        torch = sys.modules.get("torch")
        if isinstance(value, type):
            self._visit_class(value)
        elif isinstance(value, Mapping):
            self.add([*value.keys(), *value.values()], is_own)
        elif isinstance(value, Set):
            self.add(sorted((each for each in value if isinstance(each, _PLAIN)), key=repr), is_own)
        elif isinstance(value, list | tuple | deque):
            self.add(value, is_own)
        elif hasattr(type(value), "__array__"):
            self._write_array(value)
        elif torch is not None and isinstance(value, torch.nn.Module):
            # Its other attributes may hold what it last computed.
            self.add([*map(type, value.modules()), *value.state_dict().values()], is_own=False)
        elif isinstance(value, functools.partial):
            self.add([value.func, value.args, value.keywords], is_own)
        elif isinstance(value, MethodType):
            self.add([value.__func__, value.__self__], is_own)
        elif isinstance(value, property | functools.cached_property):
            self.add([value.fget if isinstance(value, property) else value.func], is_own)
        elif isinstance(value, FunctionType) and self._is_users(value.__globals__["__name__"]):
            self._visit_function(value)
        elif hasattr(value, "__wrapped__"):
            self.add([value.__wrapped__], is_own)
        elif not isinstance(value, Game | ModuleType | FunctionType):
            self._visit_object(value, is_own)

    def _visit_object(self, value: Any, is_own: bool) -> None:
        kind = type(value)
        package, is_users = _package(kind.__module__), self._is_users(kind.__module__)
        if package in sys.stdlib_module_names and not is_users and kind is not SimpleNamespace:
            return
        self.add([kind], is_own)
        if isinstance(value, Agent) and value._made_from is not None:
            self._visit_spec(*value._made_from)
            if not is_users:
                # So that a later release, with other insides, finds the same fingerprint.
                return
        arguments = inspect.signature(kind.__init__).parameters
        is_ours = package == "plyground"
        members = dict(_attributes(value))
        if is_ours and isinstance(value, Agent):
            # Some of our agents show a setting only as a property, or keep it for a kernel.
            members |= {name: getattr(value, name, None) for name in arguments}
            if isinstance(settings := members.get("_settings"), Compiled):
                self.add((getattr(settings, name) for name in settings._annotations), is_own)
        for name, member in members.items():
            if name in _NOT_TRAITS or (is_ours and _is_scratch(value, name, member)):
                continue
            if not isinstance(member, _PLAIN):
                self.add([member], is_users)
            elif (is_users or (is_ours and is_own)) and name.lstrip("_") in arguments:
                # Any other number may be a counter, or the time of day.
                self.add([member], is_own=True)

    def _visit_spec(self, spec: str, weights: tuple[str, ...]) -> None:
        self._write((spec, weights))
        for key, text in parse_spec(spec).options.items():
            words = ["".join(groups) for groups in _WORD.findall(text)]
            if key == "command":
                self.add(words[1:], is_own=True)
                with contextlib.suppress(PlygroundError):
                    self.add([shutil.which(split_command(text)[0])], is_own=True)
            module, _, name = text.rpartition(".")
            if module in sys.modules:
                self._packages.add(_package(module))
                self.add([getattr(sys.modules[module], name, None)], is_own=True)
            elif not weights:
                self.add([str(text)], is_own=True)

    def _visit_class(self, kind: type) -> None:
        if self._is_users(kind.__module__):
            for name, member in sorted(vars(kind).items()):
                # Python adds data of its own under such names, some of it only when it pickles.
                if callable(member) or not name.startswith("__"):
                    self.add([name, member], is_own=True)
            self.add(kind.__bases__, is_own=True)

    def _visit_function(self, function: FunctionType) -> None:
        codes = list(nested_code(function.__code__))
        names = sorted({name for code in codes for name in code.co_names})
        for code in codes:
            self._write((code.co_code, code.co_names))
            self.add([each for each in code.co_consts if not isinstance(each, CodeType)], True)
            for step in dis.get_instructions(code):
                if step.opname == "LOAD_GLOBAL":
                    self._add_global(function.__globals__.get(step.argval), names)
                elif step.opname == "IMPORT_NAME":
                    self._write_unloaded(step.argval)
        self.add([function.__defaults__, function.__kwdefaults__], is_own=True)
        self.add((cell.cell_contents for cell in function.__closure__ or ()), is_own=True)

    def _add_global(self, value: object, names: list[str], outer: tuple[object, ...] = ()) -> None:
        """Of a module, only the attributes that have one of these names."""
        if not isinstance(value, ModuleType):
            self.add([value], is_own=True)
        elif value not in outer and self._is_users(value.__name__):
            for name in names:
                if name in vars(value):
                    self._add_global(vars(value)[name], names, (*outer, value))

    def _write_unloaded(self, module: str) -> None:
        """A module that a function imports when it runs. Its source stands for it."""
        with contextlib.suppress(ImportError, ValueError):
            found = self._is_users(module) and importlib.util.find_spec(module)
            if found and found.origin:
                self.write_file(Path(found.origin))

    def _is_users(self, module: str) -> bool:
        package = _package(module)
        if package == "plyground" or package in sys.stdlib_module_names:
            return False
        if package in self._packages or package == "__main__":
            return True
        if package not in sys.modules:
            found = importlib.util.find_spec(package)
            return found is not None and not _INSTALLED & set(Path(found.origin or "").parts)
        return not _INSTALLED & set(Path(vars(sys.modules[package]).get("__file__") or "").parts)

    def _write(self, value: object) -> None:
        self._digest.update(repr(value).encode())

    def write_file(self, path: Path) -> None:
        if path.is_file():
            with path.open("rb") as file:
                self._digest.update(hashlib.file_digest(file, "sha256").digest())

    def _write_array(self, value: Any) -> None:
        if (library := library_of(value)) is not np:
            # As bytes, since NumPy lacks some of torch's types.
            value = value.detach().cpu().reshape(-1).contiguous().view(library.uint8)
        array = np.ascontiguousarray(value)
        if array.dtype.hasobject:
            self.add(array.flat, is_own=False)
        else:
            self._digest.update(array.tobytes())


def _package(module: str) -> str:
    return module.partition(".")[0]


def _may_name_an_input(path: Path) -> bool:
    return bool(path.name) and path.suffix not in _OUTPUTS


def _attributes(value: object) -> Iterator[tuple[str, object]]:
    yield from getattr(value, "__dict__", {}).items()
    for name in getattr(value, "__slots__", ()):
        yield name, getattr(value, name, None)


def _is_scratch(owner: object, name: str, member: object) -> bool:
    """In our own objects, weights are public, and a `Compiled` one has them read-only."""
    is_written = isinstance(member, np.ndarray) and member.flags.writeable
    return name.startswith("_") or (isinstance(owner, Compiled) and is_written)
