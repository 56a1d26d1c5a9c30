"""`@kernel`: the one decorator for compiled functions and methods."""

import functools
import gc
import inspect
from collections.abc import Callable
from types import FunctionType
from typing import Any, TypeVar, cast, overload

from numba.core import compiler, errors, event, types
from numba.core.compiler_lock import global_compiler_lock
from numba.core.registry import CPUDispatcher

from plyground.envs.compiled.cache import CalleeCache, EntryCache
from plyground.envs.compiled.linking import EntryCompiler
from plyground.envs.compiled.pipeline import CalleeCompiler
from plyground.envs.compiled.shortcuts import shortcuts
from plyground.support.garbage import collection_paused
from plyground.support.wait_notice import AT_WORK, COMPILING

Function = TypeVar("Function", bound=Callable[..., Any])


class _Notice(event.Listener):
    """Tells a command that waits why it does."""

    def on_start(self, started: Any) -> None:
        AT_WORK[id(started.data)] = COMPILING

    def on_end(self, ended: Any) -> None:
        del AT_WORK[id(ended.data)]


event.register("numba:compile", _Notice())


class _Callee(CPUDispatcher):
    """A kernel as other kernels call it."""

    def __init__(self, function: Any, options: dict[str, object]) -> None:
        twin = FunctionType(function.__code__, function.__globals__, closure=function.__closure__)
        functools.update_wrapper(twin, function)
        twin.__defaults__ = function.__defaults__
        super().__init__(twin, {}, options | {"no_cpython_wrapper": True}, CalleeCompiler)
        self._cache = CalleeCache(twin, self.targetoptions)

    def compile(self, sig: Any) -> Any:
        if known := self.overloads.get(sig):
            return known.entry_point
        with global_compiler_lock, collection_paused(), shortcuts():
            compiled = super().compile(sig)
            # This kernel's garbage is cheapest to collect now, and the next reuses its memory.
            gc.collect(0)
            return compiled

    def add_overload(self, cres: Any) -> None:
        self.overloads[tuple(cres.signature.args)] = cres

    # numba compiles a version for each literal argument, and a recursive one of those crashes
    # when it comes back from the cache. Both ways of typing a call forget the literals.
    def fold_argument_types(self, args: Any, kws: Any) -> Any:
        return super().fold_argument_types(*_without_literals(args, kws))

    def get_call_template(self, args: Any, kws: Any) -> Any:
        template, signature, args, kws = super().get_call_template(*_without_literals(args, kws))
        returned = self.overloads[tuple(args)].signature.return_type
        if not self.targetoptions["_nrt"] and _holds_array(returned):
            raise errors.TypingError(f"{self.__name__} returns an array: give it allocates=True")
        return template, signature, args, kws


class Kernel(CPUDispatcher):
    """A kernel as Python calls it."""

    def __init__(self, function: Any, options: dict[str, object]) -> None:
        self.callee = _Callee(function, options)
        pipeline: Any = functools.partial(EntryCompiler, self.callee)
        # A generator needs more wrappers than one.
        if inspect.isgeneratorfunction(function):
            pipeline = compiler.Compiler
        super().__init__(function, {}, options | {"forceinline": False}, pipeline)
        self._cache = EntryCache(function, options)
        self._type = self.callee._type
        self.typingctx._remove_global(self)
        self.typingctx.insert_global(self, self._type)

    def compile(self, sig: Any) -> Any:
        if known := self.overloads.get(sig):
            return known.entry_point
        with global_compiler_lock, collection_paused(), self._cache.turn_to_compile(sig):
            return super().compile(sig)

    @property
    def _numba_type_(self) -> Any:
        return self.callee._type

    def __reduce__(self) -> str:
        return str(self.__qualname__)


def _without_literals(args: Any, kws: Any) -> tuple[tuple[Any, ...], dict[str, Any]]:
    named = {name: types.unliteral(value) for name, value in dict(kws).items()}
    return tuple(types.unliteral(value) for value in args), named


def _holds_array(numba_type: Any) -> bool:
    if isinstance(numba_type, types.BaseTuple):
        return any(_holds_array(part) for part in numba_type)
    return isinstance(numba_type, types.Array)


@overload
def kernel(function: Function, /) -> Function: ...
@overload
def kernel(
    *, inline: bool = False, allocates: bool = False, checked: bool = False, gil: bool = False
) -> Callable[[Function], Function]: ...
def kernel(
    function: Function | None = None,
    /,
    *,
    inline: bool = False,
    allocates: bool = False,
    checked: bool = False,
    gil: bool = False,
) -> Any:
    """Compile a function on its first call, cache it on disk, and run it without the GIL.

    Args:
        inline: Always copy the body into its callers.
        allocates: Needed to create or return an array, and for `a[:] = b`. It costs
            reference counting, which other kernels go without.
        checked: Raise `IndexError` for an index out of bounds.
        gil: Keep the GIL in a call from Python, so that threads can share scratch space.
    """
    options: dict[str, object] = {
        "nopython": True,
        "nogil": not gil,
        "error_model": "numpy",
        "no_cfunc_wrapper": True,
        "forceinline": inline,
        "_nrt": allocates,
        "boundscheck": checked or None,
    }

    def decorate(plain: Function) -> Function:
        return cast(Function, Kernel(plain, options))

    return decorate if function is None else decorate(function)
