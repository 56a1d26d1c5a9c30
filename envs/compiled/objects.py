"""`Compiled`: objects with fields and methods that work both in Python and inside kernels."""

import copy
import inspect
import typing
from typing import Any, ClassVar, Self, dataclass_transform

import numba
import numpy as np
from numba.core import types

from plyground.envs.compiled.object_type import ObjectType

_NUMBERS = {"int": types.int64, "float": types.float64, "bool": types.boolean}
_NUMPY_TYPES = {types.int64: np.int64, types.float64: np.float64, types.boolean: np.bool_}
# Keeps an object's fields off the cache lines of its neighbours, which other threads may write.
_MARGIN_WORDS = 16


@dataclass_transform(kw_only_default=True, eq_default=False)
class Compiled:
    """Declare fields as on a dataclass, and methods with `@kernel`.

    A kernel is compiled for the exact class that it is given, so `rules.play(...)` in a generic
    search is as fast as a call by name, and unlike numba's `jitclass` it can be cached.

    - An `int`, `float` or `bool` field can be read and assigned from either side.
    - Any other field is a C-contiguous array or another `Compiled`, and is never replaced.
    - A `ClassVar` number is a constant inside kernels.
    - A deep copy shares the arrays that are marked read-only.
    """

    _annotations: ClassVar[dict[str, str]] = {}
    _defaults: ClassVar[dict[str, Any]] = {}

    def __init_subclass__(cls) -> None:
        declared = {
            name: getattr(annotation, "__name__", str(annotation))
            for name, annotation in inspect.get_annotations(cls).items()
            if "ClassVar" not in str(annotation)
        }
        defaults = {name: vars(cls)[name] for name in declared if name in vars(cls)}
        for name in defaults:
            delattr(cls, name)
        cls._annotations = cls._annotations | declared
        cls._defaults = cls._defaults | defaults

    def __init__(self, **fields: Any) -> None:
        self.__setstate__(self._defaults | fields)

    def __setstate__(self, fields: dict[str, Any]) -> None:
        if fields.keys() != self._annotations.keys():
            raise TypeError(f"{type(self).__name__} has the fields {list(self._annotations)}")
        field_types = {
            name: _NUMBERS.get(annotation) or _type_of(name, fields[name])
            for name, annotation in self._annotations.items()
        }
        # The attribute `_numba_type_` is what numba's dispatcher looks for first.
        numba_type = ObjectType(type(self), field_types)
        padded = np.zeros(max(numba_type.words, 1) + 2 * _MARGIN_WORDS, np.int64)
        block = padded[_MARGIN_WORDS:-_MARGIN_WORDS]
        numbers: dict[str, Any] = {}
        vars(self).update(_numba_type_=numba_type, _address=block.ctypes.data)
        vars(self).update(_block=block, _numbers=numbers)
        for name, offset in numba_type.offsets.items():
            value = fields[name]
            if field_types[name] in _NUMPY_TYPES:
                numbers[name] = block[offset:].view(_NUMPY_TYPES[field_types[name]])
                numbers[name][0] = value
                continue
            vars(self)[name] = value
            if isinstance(value, Compiled):
                block[offset] = value._address
            else:
                block[offset : offset + 1 + value.ndim] = (value.ctypes.data, *value.shape)

    def __getstate__(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in self._annotations}

    def __deepcopy__(self, memo: dict[int, Any]) -> Self:
        twin = object.__new__(type(self))
        twin.__setstate__(
            {
                name: value if _is_read_only(value) else copy.deepcopy(value, memo)
                for name, value in self.__getstate__().items()
            }
        )
        return twin

    if typing.TYPE_CHECKING:
        _address: ClassVar[int]
    else:

        def __getattr__(self, name: str) -> Any:
            numbers = vars(self).get("_numbers", ())
            if name not in numbers:
                raise AttributeError(f"{type(self).__name__} has no attribute {name!r}")
            return numbers[name].item(0)

        def __setattr__(self, name: str, value: Any) -> None:
            if name not in self._numbers:
                raise AttributeError(f"only number fields can be assigned, not {name!r}")
            self._numbers[name][0] = value


def _type_of(name: str, value: object) -> Any:
    if isinstance(value, Compiled):
        return numba.typeof(value)
    if isinstance(value, np.ndarray) and value.ndim and value.flags.c_contiguous:
        return types.Array(numba.from_dtype(value.dtype), value.ndim, "C")
    raise TypeError(f"field {name!r} must be a C-contiguous array or a Compiled object")


def _is_read_only(value: object) -> bool:
    return isinstance(value, np.ndarray) and not value.flags.writeable
