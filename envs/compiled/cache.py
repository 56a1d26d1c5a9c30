"""The disk cache of compiled kernels.

numba's own cache misses a change to a callee in another file, and its shared index races between
processes. Here an entry is one file, named by a hash of all that its code was built from.
"""

import contextlib
import functools
import hashlib
import os
import pickle
import sys
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import llvmlite
import numba
import numpy as np
from numba.core import caching, compiler, serialize, types

from plyground.envs.compiled.sources import fingerprint
from plyground.support.files import cache_home, write_atomically

_SUFFIX = ".kernel"
_SECONDS_KEPT_UNUSED = 30 * 24 * 3600
_CHECKSUM_BYTES = hashlib.sha256().digest_size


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
        path = self._path(sig, target_context.codegen())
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
        return compiler.CompileResult._rebuild(target_context, *pickle.loads(payload))

    def save_overload(self, sig: Any, cres: Any) -> None:
        path = self._path(sig, cres.codegen)
        if path is None or cres.library.has_dynamic_globals:
            return
        payload = serialize.dumps(cres._reduce())
        # Without a folder to write to, every process compiles for itself.
        with contextlib.suppress(OSError):
            path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
            write_atomically(path, hashlib.sha256(payload).digest() + payload, durable=False)
            _remove_unused(path.parent)

    def _path(self, arguments: Any, codegen: Any) -> Path | None:
        function = self._function
        classes = [owner for argument in arguments for owner in _classes_in(argument)]
        sources = fingerprint([function.__module__, *(owner.__module__ for owner in classes)])
        folder = cache_folder()
        # What a function makes can differ from call to call, under one name and one source.
        made_at_run_time = any("<locals>" in each.__qualname__ for each in (function, *classes))
        if sources is None or folder is None or made_at_run_time or function.__closure__:
            return None
        identity = (
            (function.__module__, function.__qualname__, self._options, sources),
            ([str(argument) for argument in arguments], classes),
            (sys.version, numba.__version__, llvmlite.__version__, np.__version__),
            (codegen.magic_tuple(), numba.config.BOUNDSCHECK, int(numba.config.OPT)),
        )
        digest = hashlib.sha256(repr(identity).encode()).hexdigest()[:32]
        return folder / f"{function.__name__}-{digest}{_SUFFIX}"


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
