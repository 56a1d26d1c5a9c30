"""Arrays over memory that is known only by its address, as a tensor's is."""

from collections.abc import Callable
from typing import Any

from numba.core import cgutils, types
from numba.extending import intrinsic
from numba.np.arrayobj import populate_array


@intrinsic
def _array_at(typing_context: Any, address: Any, shape: Any, dtype: Any) -> Any:
    result = types.Array(dtype.dtype, len(shape), "C")

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        item, lengths = context.get_data_type(result.dtype), cgutils.unpack_tuple(builder, args[1])
        strides = [cgutils.intp_t(context.get_abi_sizeof(item))]
        for length in reversed(lengths[1:]):
            strides.insert(0, builder.mul(strides[0], length))
        array = context.make_array(result)(context, builder)
        data = builder.inttoptr(args[0], item.as_pointer())
        return populate_array(array, data, lengths, strides, strides[-1], None)._getvalue()

    return result(types.int64, types.UniTuple(types.int64, len(shape)), dtype), emit


# `array_at(address, shape, dtype)`: numba's `carray`, for kernels that count no references.
array_at: Callable[[int, tuple[int, ...], Any], Any] = _array_at
