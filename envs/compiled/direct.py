"""Calls from Python that skip numba's look at the arguments' types, which costs 0.7 µs a call."""

import functools
from typing import Any, TypeVar, cast

import numba

from plyground.envs.compiled.kernel import Kernel

Owner = TypeVar("Owner")
_ENTRY_POINTS: dict[object, Any] = {}


class _Direct:
    def __init__(self, owner: Any) -> None:
        self._owner = owner

    def __reduce__(self) -> tuple[Any, ...]:
        return _Direct, (self._owner,)

    def __getattr__(self, name: str) -> Any:
        if name.startswith("__"):
            raise AttributeError(name)
        member = getattr(self._owner, name)
        if isinstance(getattr(member, "__func__", None), Kernel):
            return functools.partial(self._call_first, name, member.__func__)
        return vars(self).setdefault(name, member)

    def _call_first(self, name: str, kernel: Kernel, *arguments: Any) -> Any:
        key = kernel, self._numba_type_._code, *[getattr(each, "dtype", 0) for each in arguments]
        if key not in _ENTRY_POINTS:
            _ENTRY_POINTS[key] = kernel.compile(tuple(map(numba.typeof, (self._owner, *arguments))))
        vars(self)[name] = call = functools.partial(_ENTRY_POINTS[key], self._owner)
        return call(*arguments)


def direct(owner: Owner) -> Owner:
    """A stand-in for a `Compiled` object whose number fields never change.

    Nothing checks the arguments: a kernel must always get the same types, in C-contiguous arrays.
    """
    return cast(Owner, _Direct(owner))


def owner_of(stand_in: Owner) -> Owner:
    """The object itself, which is what a kernel or another `Compiled` must be given."""
    return cast(Owner, cast(_Direct, stand_in)._owner)
