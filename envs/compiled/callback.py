"""Calling a Python function from a kernel, so that a compiled search can run a plain game."""

from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba.core import cgutils, types
from numba.extending import intrinsic


def _emit_call(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    python = context.get_python_api(builder)
    lock = python.gil_ensure()
    function = builder.inttoptr(args[0], python.pyobj)
    numbers = [python.long_from_longlong(each) for each in cgutils.unpack_tuple(builder, args[1])]
    answer = python.call_function_objargs(function, numbers)
    for number in numbers:
        python.decref(number)
    result = cgutils.alloca_once(builder, ir.DoubleType())
    with builder.if_then(cgutils.is_not_null(builder, answer)):
        builder.store(python.float_as_double(answer), result)
        python.decref(answer)
    failed = cgutils.is_not_null(builder, python.err_occurred())
    python.gil_release(lock)
    with cgutils.if_unlikely(builder, failed):
        context.call_conv.return_exc(builder)
    return builder.load(result)


@intrinsic
def _call_python(typing_context: Any, address: Any, numbers: Any) -> Any:
    return types.float64(types.int64, types.UniTuple(types.int64, len(numbers))), _emit_call


# `call_python(id(function), (1, 2))` is `float(function(1, 2))`, and raises whatever that does.
# The caller keeps the function alive. It takes the GIL.
call_python: Callable[[int, tuple[int, ...]], float] = _call_python
