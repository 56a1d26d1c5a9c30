"""Arrays over memory that is known only by its address, as a field's or a tensor's is."""

from collections.abc import Callable
from typing import Any

from numba.core import cgutils, types
from numba.extending import intrinsic
from numba.np import numpy_support

# The members of numba's description of an array. The first two say who owns the memory.
_MEMINFO, _PARENT, _ITEMS, _ITEM_SIZE, DATA, SHAPE, _STRIDES = range(7)


def describe_array(
    context: Any, builder: Any, kind: Any, data: Any, shape: list[Any], within: Any = None
) -> Any:
    """A C-contiguous array. With `within`, it has the owner and the last strides of that one."""
    array = context.get_value_type(kind)(None)
    if within is None:
        strides = [cgutils.intp_t(numpy_support.as_dtype(kind.dtype).itemsize)]
        for length in reversed(shape[1:]):
            strides.insert(0, builder.mul(strides[0], length))
        array = builder.insert_value(array, strides[-1], _ITEM_SIZE)
    else:
        axes = range(within.type.elements[SHAPE].count)[-len(shape) :]
        strides = [builder.extract_value(within, [_STRIDES, axis]) for axis in axes]
        for member in (_MEMINFO, _PARENT, _ITEM_SIZE):
            array = builder.insert_value(array, builder.extract_value(within, member), member)
    items = shape[0]
    for length in shape[1:]:
        items = builder.mul(items, length, flags=["nsw"])
    array = builder.insert_value(builder.insert_value(array, items, _ITEMS), data, DATA)
    for axis, (length, stride) in enumerate(zip(shape, strides, strict=True)):
        array = builder.insert_value(array, length, [SHAPE, axis])
        array = builder.insert_value(array, stride, [_STRIDES, axis])
    return array


@intrinsic
def _array_at(typing_context: Any, address: Any, shape: Any, dtype: Any) -> Any:
    result = types.Array(dtype.dtype, len(shape), "C")

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        data = builder.inttoptr(args[0], context.get_data_type(result.dtype).as_pointer())
        lengths = cgutils.unpack_tuple(builder, args[1])
        return describe_array(context, builder, result, data, lengths)

    return result(types.int64, types.UniTuple(types.int64, len(shape)), dtype), emit


# `array_at(address, shape, dtype)`: numba's `carray`, for kernels that count no references.
array_at: Callable[[int, tuple[int, ...], Any], Any] = _array_at
