"""What a long-running kernel needs from the interpreter: the clock, and Ctrl-C."""

import sys
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba.core import cgutils, types
from numba.extending import intrinsic

from plyground.support.threads import check_stop

_INT32, _INT64 = ir.IntType(32), ir.IntType(64)
_STOP_MODULE = check_stop.__module__


def _call(builder: Any, name: str, result: Any, *args: Any) -> Any:
    signature = ir.FunctionType(result, [argument.type for argument in args])
    return builder.call(cgutils.get_or_insert_function(builder.module, signature, name), args)


def _emit_clock(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    if sys.version_info >= (3, 13):
        result = cgutils.alloca_once(builder, _INT64)
        _call(builder, "PyTime_PerfCounterRaw", _INT32, result)
        return builder.load(result)
    else:
        return _call(builder, "_PyTime_GetPerfCounter", _INT64)


def _emit_signal_check(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    python = context.get_python_api(builder)
    lock = python.gil_ensure()
    with builder.if_then(cgutils.is_null(builder, _call(builder, "PyErr_CheckSignals", _INT32))):
        # By name, since an address would not survive in the cache.
        module = python.import_module(context.insert_const_string(builder.module, _STOP_MODULE))
        with builder.if_then(cgutils.is_not_null(builder, module)):
            python.decref(python.call_method(module, check_stop.__name__))
            python.decref(module)
    failed = python.err_occurred()
    python.gil_release(lock)
    with cgutils.if_unlikely(builder, cgutils.is_not_null(builder, failed)):
        context.call_conv.return_exc(builder)
    return context.get_dummy_value()


@intrinsic
def _clock(typing_context: Any) -> Any:
    return types.int64(), _emit_clock


@intrinsic
def _check_signals(typing_context: Any) -> Any:
    return types.none(), _emit_signal_check


# `time.perf_counter_ns()`, without taking the GIL.
nanoseconds: Callable[[], int] = _clock

# Raises `KeyboardInterrupt` out of a kernel on the main thread after Ctrl-C, and `Stopped` on a
# thread whose `Stop` is set. It takes the GIL, so call it a few times a second at most.
check_signals: Callable[[], None] = _check_signals
