"""Bit operations on 64-bit words, for use inside kernels.

Bitboards are `int64`, like Python's own ints when they enter a kernel: numba turns a mix of
`uint64` and `int64` into floats. The price is that `>>` copies the sign and that `+` and `-`
must not overflow, so this module has the versions that treat a word as plain bits.
"""

from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba.core import cgutils, types
from numba.extending import intrinsic

from plyground.envs.compiled.kernel import kernel

WORD_MASK = (1 << 64) - 1


def word(bits: int) -> int:
    """The `int64` with the low 64 bits of a Python int. For constants, outside kernels."""
    return (bits + (1 << 63) & WORD_MASK) - (1 << 63)


def _unary(emit: Callable[[Any, Any], Any]) -> Callable[[int], int]:
    @intrinsic
    def operation(typing_context: Any, bits: Any) -> Any:
        return types.int64(types.int64), lambda _, builder, __, args: emit(builder, *args)

    return operation  # type: ignore[no-any-return]


def _binary(emit: Callable[[Any, Any, Any], Any]) -> Callable[[int, int], int]:
    @intrinsic
    def operation(typing_context: Any, left: Any, right: Any) -> Any:
        signature = types.int64(types.int64, types.int64)
        return signature, lambda _, builder, __, args: emit(builder, *args)

    return operation  # type: ignore[no-any-return]


count_bits = _unary(lambda builder, bits: builder.ctpop(bits))
lowest_index = _unary(lambda builder, bits: builder.cttz(bits, ir.IntType(1)(0)))
leading_zeros = _unary(lambda builder, bits: builder.ctlz(bits, ir.IntType(1)(0)))
swap_bytes = _unary(lambda builder, bits: builder.bswap(bits))
lowest_bit = _unary(lambda builder, bits: builder.and_(bits, builder.neg(bits)))
without_lowest = _unary(lambda builder, bits: builder.and_(bits, builder.sub(bits, bits.type(1))))
shift_right = _binary(lambda builder, bits, places: builder.lshr(bits, places))
wrapping_add = _binary(lambda builder, left, right: builder.add(left, right))
wrapping_multiply = _binary(lambda builder, left, right: builder.mul(left, right))


@intrinsic
def _prefetch(typing_context: Any, array: Any, index: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, args: Any) -> None:
        item = builder.gep(context.make_array(array)(context, builder, args[0]).data, [args[1]])
        flag = cgutils.int32_t
        shape = ir.FunctionType(ir.VoidType(), [cgutils.voidptr_t, flag, flag, flag])
        function = cgutils.get_or_insert_function(builder.module, shape, "llvm.prefetch.p0")
        for_reading, keep_close, as_data = flag(0), flag(3), flag(1)
        address = builder.bitcast(item, cgutils.voidptr_t)
        builder.call(function, [address, for_reading, keep_close, as_data])

    return types.none(array, types.int64), emit


# `prefetch(array, flat_index)`: start fetching an item that will be needed soon.
prefetch: Callable[[Any, int], None] = _prefetch


def _nth_index_by_loop(bits: int, skipped: int) -> int:
    for _ in range(skipped):
        bits = without_lowest(bits)
    return lowest_index(bits)


@intrinsic
def _nth_index(typing_context: Any, bits: Any, skipped: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        if "+bmi2" not in context.codegen().magic_tuple()[2]:
            return context.compile_internal(builder, _nth_index_by_loop, signature, args)
        # One instruction moves bit n to the place of the nth set bit, with no loop to mispredict.
        whole = args[0].type
        shape = ir.FunctionType(whole, [whole, whole])
        deposit = cgutils.get_or_insert_function(builder.module, shape, "llvm.x86.bmi.pdep.64")
        chosen = builder.call(deposit, [builder.shl(whole(1), args[1]), args[0]])
        return builder.cttz(chosen, ir.IntType(1)(0))

    return types.int64(types.int64, types.int64), emit


@kernel(inline=True)
def nth_index(bits: int, skipped: int) -> int:
    """The index of the set bit that has `skipped` set bits below it."""
    index: int = _nth_index(bits, skipped)
    return index
