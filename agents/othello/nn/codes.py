"""Reading many patterns at once, from a board that has a byte for each square."""

from collections.abc import Callable, Sequence
from typing import Any

from llvmlite import ir
from numba.core import types
from numba.extending import intrinsic

from plyground.envs.compiled.lanes import Lanes, LanesType

_SQUARES = 64


def code_reader(patterns: Sequence[Sequence[int]], base: int, count: int) -> Callable[..., Lanes]:
    """Make `read(digits)`, which gives each pattern's code in one of `count` lanes of `uint32`.

    A pattern lists its squares from the lowest digit up, and `digits` has an `int8` lane for each
    square. Each half of a code must fit in a byte.
    """
    half = (max(map(len, patterns)) + 1) // 2
    assert base**half <= 256
    # A square beyond the board reads as 0.
    padded = [[*each, *[_SQUARES] * 2 * half] for each in [*patterns, *[[]] * count]][:count]

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        (digits,), pairs = args, ir.VectorType(ir.IntType(16), count)
        # One shuffle fetches a digit for both halves of every code, and no byte ever carries.
        total = pairs(None)
        for place in range(half):
            squares = [each[place + offset] for each in padded for offset in (0, half)]
            order = ir.VectorType(ir.IntType(32), 2 * count)(squares)
            fetched = builder.bitcast(
                builder.shuffle_vector(digits, digits.type(None), order), pairs
            )
            total = builder.add(total, builder.mul(fetched, pairs([base**place] * count)))
        high = builder.lshr(total, pairs([8] * count))
        codes = builder.sub(total, builder.mul(high, pairs([256 - base**half] * count)))
        return builder.zext(codes, context.get_value_type(signature.return_type))

    @intrinsic
    def read(typing_context: Any, digits: Any) -> Any:
        return LanesType(types.uint32, count)(LanesType(types.int8, _SQUARES)), emit

    return read  # type: ignore[no-any-return]
