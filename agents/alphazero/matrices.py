"""Sums of rows and products of matrices, at the small sizes of a network that runs on a CPU.

Every entry is summed in a fixed order, so a row's result never depends on the rest of its batch.
"""

from typing import Any

import numpy as np
from llvmlite import binding
from numba.core import cgutils, types
from numba.extending import intrinsic

from plyground.envs.arrays import Array, aligned_array
from plyground.envs.compiled import lanes
from plyground.envs.compiled.kernel import kernel

# A table's width is a multiple of `CHUNK`, and a product's of `NARROW`.
CHUNK, NARROW = 64, 16
# A product keeps this many rows of `_WIDE` sums in registers, and only AVX-512 has room for more.
_ROWS = 4
_WIDE = CHUNK if binding.get_host_cpu_features().get("avx512f") else NARROW
_HALF = max(_WIDE // 2, NARROW)
_FLOAT = np.dtype(np.float32).itemsize


def floats(*shape: int) -> Array:
    """Zeros for these kernels. NumPy asks for huge pages, so they are cheaper than torch's."""
    return aligned_array(shape, np.float32)


def padded(width: int) -> int:
    """The next width that a product can have."""
    return -(-width // NARROW) * NARROW


@intrinsic
def _load_like(typing_context: Any, array: Any, start: Any, like: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        data = context.make_array(array)(context, builder, args[0]).data
        address = builder.bitcast(builder.gep(data, [args[1]]), args[2].type.as_pointer())
        return builder.load(address, align=1)

    return like(array, types.int64, like), emit


@intrinsic
def _multiply_add(typing_context: Any, left: Any, right: Any, addend: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        vector = args[0].type
        shape = cgutils.ir.FunctionType(vector, [vector] * 3)
        name = f"llvm.fmuladd.v{vector.count}f32"
        return builder.call(cgutils.get_or_insert_function(builder.module, shape, name), args)

    return addend(left, right, addend), emit


@kernel(inline=True)
def sum_rows(table: Array, rows: Array, count: int, sums: Array) -> None:
    """`sums = table[rows[:count]].sum(axis=0)`, for a `count` of at least 1."""
    width = table.shape[1]
    for column in range(0, width, CHUNK):
        total = lanes.load(table, width * rows[0] + column, CHUNK)
        for index in range(1, count):
            total += lanes.load(table, width * rows[np.uint64(index)] + column, CHUNK)
        lanes.store(sums, column, total)


@kernel(inline=True)
def add_to_rows(table: Array, rows: Array, count: int, terms: Array) -> None:
    """`table[rows[:count]] += terms`, which is the gradient of `sum_rows`."""
    width = table.shape[1]
    for column in range(0, width, CHUNK):
        term = lanes.load(terms, column, CHUNK)
        for index in range(count):
            start = width * rows[np.uint64(index)] + column
            lanes.store(table, start, lanes.load(table, start, CHUNK) + term)


@intrinsic
def _strided(typing_context: Any, array: Any) -> Any:
    """The array with its layout forgotten, so that one compiled product serves every layout."""
    return array.copy(layout="A", readonly=False)(array), lambda _, __, ___, args: args[0]


@kernel(inline=True)
def add_product(left: Array, right: Array, sums: Array, rows: int) -> None:
    """`sums[:rows] += left[:rows] @ right`.

    `rows` is rounded up to a multiple of 4, and the arrays must have room for that. Any of them may
    be a slice, and `left` may be transposed.
    """
    _add_product(_strided(left), _strided(right), _strided(sums), rows)


@kernel
def _add_product(left: Array, right: Array, sums: Array, rows: int) -> None:
    width = sums.shape[1]
    wide, half = width - width % _WIDE, width - width % _HALF
    for column in range(0, wide, _WIDE):
        _add_columns(left, right, sums, rows, column, lanes.load(sums, 0, _WIDE))
    if wide < half:
        _add_columns(left, right, sums, rows, wide, lanes.load(sums, 0, _HALF))
    if half < width:
        _add_columns(left, right, sums, rows, half, lanes.load(sums, 0, NARROW))


@kernel(inline=True)
def _add_columns(
    left: Array, right: Array, sums: Array, rows: int, column: int, tile: lanes.Lanes
) -> None:
    """As many columns as `tile` has lanes."""
    down, across = left.strides[0] // _FLOAT, left.strides[1] // _FLOAT
    width, right_width = sums.strides[0] // _FLOAT, right.strides[0] // _FLOAT
    for row in range(0, rows, _ROWS):
        start = row * width + column
        first, second = _load_like(sums, start, tile), _load_like(sums, start + width, tile)
        third = _load_like(sums, start + 2 * width, tile)
        fourth = _load_like(sums, start + 3 * width, tile)
        for index in range(left.shape[1]):
            terms = _load_like(right, index * right_width + column, tile)
            at = row * down + index * across
            first = _multiply_add(_spread(left, at, tile), terms, first)
            second = _multiply_add(_spread(left, at + down, tile), terms, second)
            third = _multiply_add(_spread(left, at + 2 * down, tile), terms, third)
            fourth = _multiply_add(_spread(left, at + 3 * down, tile), terms, fourth)
        lanes.store(sums, start, first)
        lanes.store(sums, start + width, second)
        lanes.store(sums, start + 2 * width, third)
        lanes.store(sums, start + 3 * width, fourth)


@kernel(inline=True)
def _spread(array: Array, index: int, tile: lanes.Lanes) -> lanes.Lanes:
    return lanes.repeat(lanes.lane(lanes.load(array, index, 1), 0), tile)


@kernel(inline=True)
def small_exp(x: lanes.Lanes) -> lanes.Lanes:
    """Of numbers up to 0, as a series for `exp(x / 32)` squared five times. It stops at -32."""
    one = lanes.repeat(1, x)
    small = lanes.positive_part(x * lanes.repeat(1 / 32, x) + one) - one
    power = one
    for order in range(5, 0, -1):
        power = one + power * (small * lanes.repeat(1 / order, x))
    for _ in range(5):
        power *= power
    return power
