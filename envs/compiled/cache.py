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
from typing import IO, Any

import llvmlite
import llvmlite.binding as llvm
import numba
import numpy as np
from numba.core import bytecode, caching, codegen, compiler, registry, serialize, types
from numba.core.runtime import rtsys

from plyground.envs.compiled.sources import fingerprint
from plyground.envs.compiled.user_code import Dependencies, UncacheableError
from plyground.support.files import cache_home, write_atomically
from plyground.support.wait_notice import AT_WORK, COMPILING

_COMPILER = "plyground.envs.compiled.kernel"
_SUFFIX, _LOCK_FILE = ".kernel", "locks"
# A process that is stopped keeps its lock. No kernel takes nearly as long as this.
_SECONDS_OF_PATIENCE, _SECONDS_BETWEEN_TRIES = 120.0, 0.02
_SECONDS_KEPT_UNUSED = 30 * 24 * 3600
_CHECKSUM_BYTES = hashlib.sha256().digest_size


def _count_from_anywhere() -> None:
    """numba names machine code by a count, which must differ in every process and every fork.

    If two versions of a function shared a name, a process that loaded both would run one for both.
    """
    bytecode.FunctionIdentity._unique_ids = itertools.count(secrets.randbits(48))


_count_from_anywhere()
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_count_from_anywhere)


def cache_folder() -> Path | None:
    """Never beside the sources, so that a read-only install has a cache too."""
    if chosen := os.environ.get("NUMBA_CACHE_DIR"):
        return Path(chosen) / "plyground"
    try:
        return cache_home() / "kernels"
    except RuntimeError:
        return None


class _Cache(caching.NullCache):
    """Stores one function's compiled versions, in the shape that a numba dispatcher expects."""

    def __init__(self, function: Callable[..., object], options: dict[str, object]) -> None:
        self._function = function
        self._options = options

    def load_overload(self, sig: Any, target_context: Any) -> Any:
        path, classes = self._entry(sig)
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
        return self._rebuild(target_context, _Reader(payload, classes).load())

    def save_overload(self, sig: Any, cres: Any) -> None:
        path, classes = self._entry(sig)
        if path is None:
            return
        # An empty entry tells other processes not to wait for each other.
        content = b""
        if self._can_store(cres.library):
            _Writer(file := io.BytesIO(), classes).dump(self._reduce(cres))
            content = hashlib.sha256(file.getvalue()).digest() + file.getvalue()
        # Without a folder to write to, every process compiles for itself.
        with contextlib.suppress(OSError):
            path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
            write_atomically(path, content, durable=False)
            _remove_unused(path.parent)

    def _can_store(self, library: Any) -> bool:
        raise NotImplementedError

    def _reduce(self, result: Any) -> tuple[Any, ...]:
        raise NotImplementedError

    def _rebuild(self, context: Any, stored: tuple[Any, ...]) -> Any:
        raise NotImplementedError

    def _entry(self, arguments: Any) -> tuple[Path | None, list[type]]:
        """The entry's file, if it may have one, and the classes from outside that it refers to."""
        function = self._function
        classes = [owner for argument in arguments for owner in _classes_in(argument)]
        try:
            reached = Dependencies([function, *classes])
        except UncacheableError:
            return None, []
        sources, folder = fingerprint([_COMPILER, *reached.modules]), cache_folder()
        if sources is None or folder is None:
            return None, []
        identity = (
            (type(self).__name__, self._options, sources, reached.digest()),
            # A type's name may end in the address of its class, which differs in each process.
            [re.sub(r"@\d+|at 0x\w+", "", str(argument)) for argument in arguments],
            (sys.version, numba.__version__, llvmlite.__version__, np.__version__),
            (_processor(), numba.config.BOUNDSCHECK, int(numba.config.OPT)),
        )
        digest = hashlib.sha256(repr(identity).encode()).hexdigest()[:32]
        return folder / f"{function.__name__.strip('<>')}-{digest}{_SUFFIX}", reached.classes


class CalleeCache(_Cache):
    """LLVM code, for other kernels to build on."""

    def _can_store(self, library: Any) -> bool:
        return not (library.has_dynamic_globals or library.calls_in_a_circle)

    def _reduce(self, result: Any) -> tuple[Any, ...]:
        return result.library, result.fndesc, result.signature

    def _rebuild(self, context: Any, stored: tuple[Any, ...]) -> Any:
        pieces, description, signature = stored
        context.refresh()
        pieces.codegen = context.codegen()
        for initialise in pieces._reload_init:
            initialise()
        return compiler.compile_result(
            typing_context=context.typing_context,
            target_context=context,
            entry_point=pieces,
            library=pieces,
            fndesc=description,
            signature=signature,
            objectmode=False,
            lifted=(),
        )


class EntryCache(_Cache):
    """Machine code, for Python to call."""

    @contextlib.contextmanager
    def turn_to_compile(self, sig: Any) -> Iterator[None]:
        """Waits while another process compiles this version, and makes later ones wait."""
        path, _ = self._entry(sig)
        with contextlib.ExitStack() as held:
            # Where there is no lock to be had, every process compiles for itself.
            with contextlib.suppress(OSError):
                if path is not None and not path.exists():
                    path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
                    _wait_for(path, held.enter_context((path.parent / _LOCK_FILE).open("ab")))
            yield

    def _can_store(self, library: Any) -> bool:
        names = [variable.name for variable in library._final_module.global_variables]
        calls_in_a_circle = any(name.startswith(codegen.RuntimeLinker.PREFIX) for name in names)
        return not (library.has_dynamic_globals or calls_in_a_circle)

    def _reduce(self, result: Any) -> tuple[Any, ...]:
        module = result.library._final_module
        values = *module.functions, *module.global_variables
        needed = [value.name for value in values if value.is_declaration]
        return [name for name in needed if not name.startswith("llvm.")], *result._reduce()

    def _rebuild(self, context: Any, stored: tuple[Any, ...]) -> Any:
        needed, *state = stored
        # To load all that numba has takes as long as the rest of a short program.
        for load in (functools.partial(rtsys.initialize, context), context.refresh):
            if not all(map(llvm.address_of_symbol, needed)):
                load()
        return compiler.CompileResult._rebuild(context, *state)


def _wait_for(entry: Path, locks: IO[bytes]) -> None:
    """Until the entry is there, or this process holds its byte of `locks`.

    The system frees the byte when its holder dies, and a forked child does not inherit it.
    """
    if sys.platform == "win32":
        return
    import fcntl

    deadline = time.monotonic() + _SECONDS_OF_PATIENCE
    AT_WORK[entry] = COMPILING
    try:
        while not entry.exists() and time.monotonic() < deadline:
            try:
                fcntl.lockf(locks, fcntl.LOCK_EX | fcntl.LOCK_NB, 1, int(entry.stem[-7:], 16))
                return
            except (BlockingIOError, PermissionError):
                time.sleep(_SECONDS_BETWEEN_TRIES)
    finally:
        del AT_WORK[entry]


@functools.cache
def _processor() -> Any:
    return registry.cpu_target.target_context.codegen().magic_tuple()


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
