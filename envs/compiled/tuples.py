"""Moving a `NamedTuple` of ints in and out of an array, whichever game it belongs to."""

from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba.core import cgutils, types
from numba.extending import intrinsic


def _slots(context: Any, builder: Any, array_type: Any, array: Any, count: int) -> list[Any]:
    data = context.make_array(array_type)(context, builder, array).data
    return [builder.gep(data, [ir.IntType(64)(index)]) for index in range(count)]


def _is_words(array: Any, fields: Any) -> bool:
    return bool(array.dtype == types.int64 and array.layout == "C" and set(fields) == {array.dtype})


@intrinsic
def _read_tuple(typing_context: Any, words: Any, like: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        slots = _slots(context, builder, words, args[0], len(like))
        return context.make_tuple(builder, like, [builder.load(slot) for slot in slots])

    return (like(words, like), emit) if _is_words(words, like) else None


@intrinsic
def _write_tuple(typing_context: Any, words: Any, fields: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, args: Any) -> None:
        slots = _slots(context, builder, words, args[0], len(fields))
        for slot, value in zip(slots, cgutils.unpack_tuple(builder, args[1]), strict=True):
            builder.store(value, slot)

    return (types.none(words, fields), emit) if _is_words(words, fields) else None


# `read_tuple(words, like)`: the start of `words` as a tuple of the same class as `like`.
read_tuple: Callable[[Any, Any], Any] = _read_tuple

# `write_tuple(words, fields)`: copy a tuple to the start of `words`.
write_tuple: Callable[[Any, Any], None] = _write_tuple
