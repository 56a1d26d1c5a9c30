"""Fingerprints of users' kernels, made from the values that the compiler would freeze into them.

A user's constant may come from a file or the environment, so a hash of the source would not do.
"""

import contextlib
import hashlib
import inspect
import weakref
from collections.abc import Iterator
from enum import Enum
from types import CodeType, ModuleType
from typing import Any

import numpy as np
from numba.core import event
from numba.core.caching import FunctionCache
from numba.core.dispatcher import Dispatcher

# numba has its own versions of what these hold, and its version is in every entry's name.
_LIBRARIES = ("builtins", "cmath", "heapq", "math", "numba", "numpy", "operator", "_operator")
_PLAIN = (bool, int, float, complex, str, bytes, type(None), type(...), np.generic, np.dtype)
# What each function and class was when it was first seen, or None if it has differed since.
# Compiled code keeps the values and callees that it was compiled with, whatever they are later.
_FIRST_SEEN: weakref.WeakKeyDictionary[Any, object] = weakref.WeakKeyDictionary()


class UncacheableError(Exception):
    """A kernel depends on something that no hash can vouch for."""


def is_in_package(item: Any) -> bool:
    """Whether our source files alone decide what this function or class is."""
    is_made_later = "<locals>" in item.__qualname__ or vars(item).get("made_at_run_time", False)
    return str(item.__module__).startswith("plyground.") and not is_made_later


class Dependencies:
    """All that some functions and classes can reach.

    Attributes:
        modules: The package's own modules among that.
        classes: The other classes, in an order that is the same in every process.
    """

    def __init__(self, roots: list[Any]) -> None:
        self.modules: set[str] = set()
        self.classes: list[type] = []
        self._waiting = list(roots)
        self._seen: list[Any] = []
        self._parts: list[str] = []
        self._is_vouched_for = True
        # The walk goes on after a fault, so that every change is noted.
        while self._waiting:
            if (item := self._waiting.pop()) not in self._seen:
                self._seen.append(item)
                self._parts.append(self._note(item))
        if not self._is_vouched_for:
            raise UncacheableError

    def digest(self) -> str:
        return hashlib.sha256(repr(self._parts).encode()).hexdigest()

    def _note(self, item: Any) -> str:
        if is_in_package(item):
            self.modules.add(item.__module__)
            return _name(item)
        known = len(self._waiting)
        definition = self._define(item)
        # A callee that is defined again, as in a notebook, keeps its name.
        now = definition, [weakref.ref(each) for each in self._waiting[known:]]
        if _FIRST_SEEN.setdefault(original := _original(item), now) != now:
            _FIRST_SEEN[original], self._is_vouched_for = None, False
        return definition

    def _define(self, item: Any) -> str:
        if isinstance(item, type):
            self.classes.append(item)
            members = {
                name: self._describe(member, ())
                for name, member in sorted(vars(item).items())
                if isinstance(member, Dispatcher | int | float | Enum) and name[:2] != "__"
            }
            bases = [self._describe(base, ()) for base in item.__bases__]
            # A named tuple's, and a `Compiled` class's, whose order and types decide its layout.
            fields = (
                getattr(item, "_fields", ()),
                getattr(item, "_field_defaults", {}).items(),
                getattr(item, "_annotations", {}).items(),
            )
            return repr((_name(item), bases, members, self._describe(_tuples(fields), ())))
        # numba cannot iterate over a generator that it has loaded and not compiled.
        self._is_vouched_for &= not inspect.isgeneratorfunction(item)
        codes = list(nested_code(item.__code__))
        names = sorted({name for code in codes for name in code.co_names})
        used = [(name, item.__globals__[name]) for name in names if name in item.__globals__]
        cells = [cell.cell_contents for cell in item.__closure__ or ()]
        constants = [[c for c in code.co_consts if not isinstance(c, CodeType)] for code in codes]
        values = _tuples((used, cells, item.__defaults__, constants))
        shapes = [(c.co_code, c.co_names, c.co_varnames, c.co_exceptiontable) for c in codes]
        return repr((_name(item), shapes, self._describe(values, names)))

    def _describe(self, value: Any, names: Any, outer: tuple[ModuleType, ...] = ()) -> object:
        """`names` are those that the code uses, which may be attributes of a user's module."""
        if isinstance(value, Enum):
            return self._describe((type(value), value.value), names)
        if isinstance(value, _PLAIN):
            return type(value).__name__, value.tobytes() if isinstance(value, np.generic) else value
        if isinstance(value, np.ndarray) and not value.dtype.hasobject:
            return value.dtype, value.shape, value.strides, hashlib.sha256(value.tobytes()).digest()
        if isinstance(value, tuple):
            return [self._describe(each, names, outer) for each in (type(value), *value)]
        if isinstance(value, slice):
            return self._describe(("slice", value.start, value.stop, value.step), names)
        if isinstance(value, frozenset):
            return sorted(repr(self._describe(each, names)) for each in value)
        if isinstance(value, Dispatcher):
            self._waiting.append(value.py_func)
            if not is_in_package(value.py_func) and _has_unknown_code(value):
                _FIRST_SEEN[value.py_func] = None
            # The types that a plain `njit` was given. Without them, it compiles for each caller.
            given = repr((value.locals, () if value._can_compile else value.nopython_signatures))
            return _name(value.py_func), sorted(value.targetoptions.items()), given
        is_module = isinstance(value, ModuleType)
        # An intrinsic keeps the function that it was defined by.
        value = value if is_module else getattr(value, "_defn", value)
        home = str(value.__name__ if is_module else getattr(value, "__module__", ""))
        if isinstance(value, np.ufunc) or (home.split(".")[0] in _LIBRARIES and _is_named(value)):
            return home, value.__name__
        if home.startswith("plyground.") and _is_named(value) and not isinstance(value, type):
            self.modules.add(home)
            cells = getattr(value, "__closure__", None) or ()
            closure = tuple(cell.cell_contents for cell in cells)
            return home, value.__name__, self._describe(_tuples(closure), ())
        # A `jitclass`, which has a `class_type`, keeps its methods out of sight.
        if isinstance(value, type) and not hasattr(value, "class_type"):
            self._waiting.append(value)
            return _name(value)
        if is_module:
            used = tuple((name, vars(value)[name]) for name in names if name in vars(value))
            return home, value in outer or self._describe(used, names, (*outer, value))
        self._is_vouched_for = False
        return None


class _Witness(event.Listener):
    """Notes what a user's plain `njit` function is at the moment when numba compiles it."""

    def on_start(self, started: Any) -> None:
        function = getattr(started.data["dispatcher"], "py_func", None)
        if function and str(function.__module__).split(".")[0] not in (*_LIBRARIES, "plyground"):
            # A `ValueError` is a closure's empty cell, which numba itself reports better.
            with contextlib.suppress(UncacheableError, ValueError):
                Dependencies([function])

    def on_end(self, ended: Any) -> None:
        pass


event.register("numba:compile", _Witness())


def _has_unknown_code(dispatcher: Any) -> bool:
    """Whether it was compiled unseen, or may load code from numba's own cache, which goes stale."""
    is_unseen = dispatcher.overloads and dispatcher.py_func not in _FIRST_SEEN
    return bool(is_unseen) or isinstance(dispatcher._cache, FunctionCache)


def _original(item: Any) -> Any:
    """A kernel has a twin for other kernels to call, and the two are one function."""
    wrapped = vars(item).get("__wrapped__")
    is_twin = wrapped and getattr(wrapped, "__code__", None) is getattr(item, "__code__", item)
    return wrapped if is_twin else item


def _is_named(value: Any) -> bool:
    return isinstance(value, ModuleType) or hasattr(value, "__qualname__")


def _name(item: Any) -> str:
    return f"{item.__module__}.{item.__qualname__}"


def nested_code(code: CodeType) -> Iterator[CodeType]:
    yield code
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from nested_code(constant)


def _tuples(value: Any) -> Any:
    is_listed = type(value) in (list, tuple, type({}.items()))
    return tuple(map(_tuples, value)) if is_listed else value
