"""The disk cache of compiled kernels.

numba's own cache misses a change to a callee in another file, and its shared index races between
processes. Here an entry is one file, named by a hash of all that its code was built from.
"""

import contextlib
import functools
import hashlib
import io
import itertools
import os
import pickle
import re
import secrets
import sys
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import llvmlite
import numba
import numpy as np
from numba.core import bytecode, caching, compiler, serialize, types

from plyground.envs.compiled.linking import calls_in_a_circle
from plyground.envs.compiled.sources import fingerprint
from plyground.envs.compiled.user_code import Dependencies, UncacheableError
from plyground.support.files import cache_home, write_atomically

_SUFFIX = ".kernel"
_SECONDS_KEPT_UNUSED = 30 * 24 * 3600
_CHECKSUM_BYTES = hashlib.sha256().digest_size

# numba names machine code by a count from 1. Two versions of one function that two processes
# compiled could then share a name, and a process that loaded both would run the first for both.
bytecode.FunctionIdentity._unique_ids = itertools.count(secrets.randbits(48))


def cache_folder() -> Path | None:
    """Never beside the sources, so that a read-only install has a cache too."""
    if chosen := os.environ.get("NUMBA_CACHE_DIR"):
        return Path(chosen) / "plyground"
    try:
        return cache_home() / "kernels"
    except RuntimeError:
        return None


class KernelCache(caching.NullCache):
    """Stores one function's compiled versions, in the shape that a numba dispatcher expects."""

    def __init__(self, function: Callable[..., object], options: dict[str, object]) -> None:
        self._function = function
        self._options = options

    def load_overload(self, sig: Any, target_context: Any) -> Any:
        target_context.refresh()
        path, classes = self._entry(sig, target_context.codegen())
        if path is None:
            return None
        try:
            content = path.read_bytes()
        except OSError:
            return None
        checksum, payload = content[:_CHECKSUM_BYTES], content[_CHECKSUM_BYTES:]
        if checksum != hashlib.sha256(payload).digest():
            return None
        with contextlib.suppress(OSError):
            path.touch()
        return compiler.CompileResult._rebuild(target_context, *_Reader(payload, classes).load())

    def save_overload(self, sig: Any, cres: Any) -> None:
        path, classes = self._entry(sig, cres.codegen)
        if path is None or cres.library.has_dynamic_globals or calls_in_a_circle(cres.library):
            return
        _Writer(file := io.BytesIO(), classes).dump(cres._reduce())
        payload = file.getvalue()
        # Without a folder to write to, every process compiles for itself.
        with contextlib.suppress(OSError):
            path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
            write_atomically(path, hashlib.sha256(payload).digest() + payload, durable=False)
            _remove_unused(path.parent)

    def _entry(self, arguments: Any, codegen: Any) -> tuple[Path | None, list[type]]:
        """The entry's file, if it may have one, and the classes from outside that it refers to."""
        function = self._function
        classes = [owner for argument in arguments for owner in _classes_in(argument)]
        try:
            reached = Dependencies([function, *classes])
        except UncacheableError:
            return None, []
        sources, folder = fingerprint(reached.modules), cache_folder()
        if sources is None or folder is None:
            return None, []
        identity = (
            (self._options, sources, reached.digest()),
            # A type's name may end in the address of its class, which differs in each process.
            [re.sub(r"@\d+|at 0x\w+", "", str(argument)) for argument in arguments],
            (sys.version, numba.__version__, llvmlite.__version__, np.__version__),
            (codegen.magic_tuple(), numba.config.BOUNDSCHECK, int(numba.config.OPT)),
        )
        digest = hashlib.sha256(repr(identity).encode()).hexdigest()[:32]
        return folder / f"{function.__name__.strip('<>')}-{digest}{_SUFFIX}", reached.classes


class _Writer(serialize.NumbaPickler):
    """Writes a user's class as its place in a list, so that it comes back as the very same."""

    def __init__(self, file: io.BytesIO, classes: list[type]) -> None:
        super().__init__(file, protocol=4)
        self._places = {id(each): place for place, each in enumerate(classes)}

    def persistent_id(self, value: object) -> int | None:
        return self._places.get(id(value))


class _Reader(pickle.Unpickler):
    def __init__(self, payload: bytes, classes: list[type]) -> None:
        super().__init__(io.BytesIO(payload))
        self._classes = classes

    def persistent_load(self, place: int) -> type:
        return self._classes[place]


def _classes_in(argument: Any) -> Iterator[Any]:
    """The Python classes and functions whose code a kernel can reach through this argument."""
    if isinstance(argument, types.Dispatcher):
        yield argument.dispatcher.py_func
    if hasattr(argument, "instance_class"):
        yield argument.instance_class
    for part in argument if isinstance(argument, types.BaseTuple) else ():
        yield from _classes_in(part)
    for part in getattr(argument, "field_types", {}).values():
        yield from _classes_in(part)


@functools.cache
def _remove_unused(folder: Path) -> None:
    for path in folder.glob(f"*{_SUFFIX}*"):
        with contextlib.suppress(OSError):
            if time.time() - path.stat().st_mtime > _SECONDS_KEPT_UNUSED:
                path.unlink()
