"""`Compiled`: objects with fields and methods that work both in Python and inside kernels."""

import copy
import functools
import inspect
import typing
from typing import Any, ClassVar, Self, dataclass_transform

import numba
import numpy as np
from llvmlite import ir
from numba.core import cgutils, imputils, types
from numba.core.typing import templates
from numba.extending import NativeValue, models, register_model, unbox

from plyground.envs.compiled.arrays import describe_array
from plyground.envs.compiled.kernel import Kernel
from plyground.envs.compiled.user_code import is_in_package

_WORD = ir.IntType(64)


class ObjectType(types.Type):
    """A field takes one word of the block; an array takes its address and then its shape."""

    def __init__(self, instance_class: type, field_types: dict[str, Any]) -> None:
        self.instance_class = instance_class
        self.field_types = field_types
        self.offsets: dict[str, int] = {}
        self.words = 0
        for name, field in field_types.items():
            self.offsets[name] = self.words
            self.words += 1 + getattr(field, "ndim", 0)
        label = f"{instance_class.__module__}.{instance_class.__qualname__}"
        if not is_in_package(instance_class):
            # Symbols are named after types, and a notebook can define a class again.
            label += f"@{id(instance_class)}"
        parts = (str(field) for field in field_types.values() if not field.name.endswith("64"))
        super().__init__(f"{label}({', '.join(parts)})")

    @property
    def key(self) -> Any:
        return self.instance_class, tuple(self.field_types.items())


@register_model(ObjectType)
class _ObjectModel(models.PrimitiveModel):
    def __init__(self, manager: Any, numba_type: Any) -> None:
        super().__init__(manager, numba_type, _WORD.as_pointer())


class _Method(types.BoundFunction):
    """`owner.method`, resolved while compiling: a call to it is a plain, inlinable call."""

    def __init__(self, method: Kernel, owner: ObjectType) -> None:
        self.callee = method.callee._type
        self.this = owner
        self.typing_key = method
        types.Opaque.__init__(self, f"{owner}.{method.__name__}")

    @property
    def key(self) -> Any:
        return self.callee, self.this

    def get_call_type(self, context: Any, args: Any, kws: Any) -> Any:
        return self.callee.get_call_type(context, (self.this, *args), kws).as_method()

    def get_call_signatures(self) -> Any:
        return (), True

    def get_impl_key(self, sig: Any) -> Any:
        return self.callee.get_impl_key(sig)


@register_model(_Method)
def _method_model(manager: Any, method: _Method) -> Any:
    return manager[method.this]


_CONSTANT_TYPES = {bool: types.boolean, int: types.int64, float: types.float64}


@templates.infer_getattr
class _Attributes(templates.AttributeTemplate):
    key = ObjectType

    def generic_resolve(self, owner: ObjectType, name: str) -> Any:
        if name in owner.field_types:
            return owner.field_types[name]
        member = getattr(owner.instance_class, name, None)
        if isinstance(member, Kernel):
            return _Method(member, owner)
        return _CONSTANT_TYPES.get(type(member))


def _slot(builder: Any, block: Any, offset: int, value_type: Any) -> Any:
    return builder.bitcast(builder.gep(block, [_WORD(offset)]), value_type.as_pointer())


def _load_fixed(builder: Any, block: Any, offset: int, value_type: Any) -> Any:
    """Load a word that no kernel can change, so that LLVM may hoist it out of loops."""
    value = builder.load(_slot(builder, block, offset, value_type))
    value.set_metadata("invariant.load", builder.module.add_metadata([]))
    return value


@imputils.lower_getattr_generic(ObjectType)
def _get(context: Any, builder: Any, owner: ObjectType, block: Any, name: str) -> Any:
    if name not in owner.field_types:
        constant = getattr(owner.instance_class, name)
        return context.get_constant(_CONSTANT_TYPES[type(constant)], constant)
    field, offset = owner.field_types[name], owner.offsets[name]
    if isinstance(field, ObjectType):
        return _load_fixed(builder, block, offset, _WORD.as_pointer())
    if not isinstance(field, types.Array):
        slot = _slot(builder, block, offset, context.get_data_type(field))
        return context.unpack_value(builder, field, slot)
    item = context.get_data_type(field.dtype)
    shape = [_load_fixed(builder, block, offset + 1 + axis, _WORD) for axis in range(field.ndim)]
    data = _load_fixed(builder, block, offset, item.as_pointer())
    return describe_array(context, builder, field, data, shape)


@imputils.lower_setattr_generic(ObjectType)
def _set(context: Any, builder: Any, signature: Any, args: Any, name: str) -> None:
    (owner, given), (block, value) = signature.args, args
    field = owner.field_types.get(name)
    if field not in _CONSTANT_TYPES.values():
        raise TypeError(f"a kernel can assign only to number fields, not to {name!r}")
    slot = _slot(builder, block, owner.offsets[name], context.get_data_type(field))
    context.pack_value(builder, field, context.cast(builder, value, given, field), slot)


@unbox(ObjectType)
def _unbox(owner: ObjectType, instance: Any, boxer: Any) -> Any:
    address = boxer.pyapi.object_getattr_string(instance, "_address")
    block = boxer.builder.bitcast(boxer.pyapi.long_as_voidptr(address), _WORD.as_pointer())
    boxer.pyapi.decref(address)
    return NativeValue(block, is_error=cgutils.false_bit)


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
        return _array_type(value.dtype, value.ndim)
    raise TypeError(f"field {name!r} must be a C-contiguous array or a Compiled object")


@functools.cache
def _array_type(dtype: np.dtype[Any], dimensions: int) -> Any:
    return types.Array(numba.from_dtype(dtype), dimensions, "C")


def _is_read_only(value: object) -> bool:
    return isinstance(value, np.ndarray) and not value.flags.writeable
