"""SIMD vectors for kernels. LLVM maps them to whatever vector instructions the processor has.

Vectors take `+ - * & | ^ << >> ~` lane by lane, against a vector of the same type. Integer
lanes wrap round, and `>>` shifts zeros in.
"""

import operator
from collections.abc import Callable, Iterable
from typing import Any

from llvmlite import ir
from numba.core import cgutils, types
from numba.core.imputils import lower_builtin
from numba.core.typing import templates
from numba.extending import intrinsic, models, register_model

Lanes = Any
_INDEX = ir.IntType(32)


class LanesType(types.Type):
    def __init__(self, dtype: Any, count: int) -> None:
        self.dtype = dtype
        self.count = count
        super().__init__(f"lanes({dtype} x {count})")


@register_model(LanesType)
class _LanesModel(models.PrimitiveModel):
    def __init__(self, manager: Any, lanes: LanesType) -> None:
        item = manager.lookup(lanes.dtype).get_value_type()
        super().__init__(manager, lanes, ir.VectorType(item, lanes.count))


def _define_operator(operations: list[Any], on_integers: str, on_floats: str = "") -> None:
    class Typing(templates.AbstractTemplate):
        def generic(self, args: Any, kws: Any) -> Any:
            if isinstance(args[0], LanesType) and len(set(args)) == 1:
                return args[0](*args)
            return None

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        is_float = isinstance(signature.return_type.dtype, types.Float)
        return getattr(builder, on_floats if is_float else on_integers)(*args)

    for operation in operations:
        templates.infer_global(operation)(type("Typing", (Typing,), {}))
        arity = 1 if operation is operator.invert else 2
        lower_builtin(operation, *[LanesType] * arity)(emit)


_define_operator([operator.add, operator.iadd], "add", "fadd")
_define_operator([operator.sub, operator.isub], "sub", "fsub")
_define_operator([operator.mul, operator.imul], "mul", "fmul")
_define_operator([operator.and_, operator.iand], "and_")
_define_operator([operator.or_, operator.ior], "or_")
_define_operator([operator.xor, operator.ixor], "xor")
_define_operator([operator.lshift], "shl")
_define_operator([operator.rshift], "lshr")
_define_operator([operator.invert], "not_")


def _intrinsic(definition: Callable[..., Any]) -> Callable[..., Any]:
    return intrinsic(prefer_literal=True)(definition)  # type: ignore[no-any-return]


def _address(
    context: Any, builder: Any, array_type: Any, array: Any, start: Any, lanes: Any
) -> Any:
    data = context.make_array(array_type)(context, builder, array).data
    return builder.bitcast(builder.gep(data, [start]), context.get_value_type(lanes).as_pointer())


@_intrinsic
def load(typing_context: Any, array: Any, start: Any, count: Any) -> Any:
    """`count` items of a C-contiguous array, from flat index `start`. `count` is a constant."""
    if not isinstance(count, types.IntegerLiteral):
        return None
    lanes = LanesType(array.dtype, count.literal_value)

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.load(_address(context, builder, array, args[0], args[1], lanes), align=1)

    return lanes(array, types.int64, count), emit


@_intrinsic
def store(typing_context: Any, array: Any, start: Any, lanes: Any) -> Any:
    """Write the lanes into a C-contiguous array of their type, from flat index `start`."""
    if array.dtype != lanes.dtype:
        return None

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> None:
        builder.store(args[2], _address(context, builder, array, args[0], args[1], lanes), align=1)

    return types.none(array, types.int64, lanes), emit


@_intrinsic
def repeat(typing_context: Any, value: Any, like: Any) -> Any:
    """`value` in every lane of a vector of the same type as `like`."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        first = builder.insert_element(args[1].type(ir.Undefined), args[0], _INDEX(0))
        return builder.shuffle_vector(first, first, ir.VectorType(_INDEX, like.count)(None))

    return like(like.dtype, like), emit


@_intrinsic
def lane(typing_context: Any, lanes: Any, index: Any) -> Any:
    """One lane's value."""
    return lanes.dtype(lanes, types.int64), lambda _, builder, __, args: builder.extract_element(
        *args
    )


def _keep_where(comparison: str) -> Callable[..., Any]:
    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        kept = builder.icmp_unsigned(comparison, args[0], args[0].type(None))
        return builder.select(kept, args[1], args[1].type(None))

    return _intrinsic(lambda typing_context, test, lanes: (lanes(test, lanes), emit))


# `where_zero(test, lanes)`: the lanes for which the integer vector `test` is zero, and else zeros.
where_zero, where_nonzero = _keep_where("=="), _keep_where("!=")


def _call(builder: Any, name: str, args: Any) -> Any:
    vector = args[0].type
    shape = ir.FunctionType(vector, [vector] * len(args))
    name = f"llvm.{name}.v{vector.count}{vector.element}"
    return builder.call(cgutils.get_or_insert_function(builder.module, shape, name), args)


@_intrinsic
def count_each(typing_context: Any, lanes: Any) -> Any:
    """The number of set bits in each integer lane."""
    return lanes(lanes), lambda _, builder, __, args: _call(builder, "ctpop", args)


@_intrinsic
def saturating_add(typing_context: Any, left: Any, right: Any) -> Any:
    """Sums of signed integer lanes, which stop at the ends of their range."""
    return left(left, right), lambda _, builder, __, args: _call(builder, "sadd.sat", args)


@_intrinsic
def high_product(typing_context: Any, left: Any, right: Any) -> Any:
    """The high halves of the products of 16-bit lanes, which are read as unsigned."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        wide = ir.VectorType(_INDEX, left.count)
        product = builder.mul(*(builder.zext(each, wide) for each in args))
        return builder.trunc(builder.lshr(product, wide([16] * left.count)), args[0].type)

    return left(left, right), emit


@_intrinsic
def pair_products(typing_context: Any, left: Any, right: Any) -> Any:
    """The 32-bit products of signed 16-bit lanes, with neighbours added: half as many lanes."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        wide = ir.VectorType(_INDEX, left.count)
        product = builder.mul(*(builder.sext(each, wide) for each in args))
        halves = (list(range(first, left.count, 2)) for first in (0, 1))
        return builder.add(*(_pick(builder, product, product, half) for half in halves))

    return LanesType(types.int32, left.count // 2)(left, right), emit


@_intrinsic
def positive_part(typing_context: Any, lanes: Any) -> Any:
    """Signed integer or float lanes, with zero in place of each negative one."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        zeros = args[0].type(None)
        is_float = isinstance(lanes.dtype, types.Float)
        compare = builder.fcmp_ordered if is_float else builder.icmp_signed
        return builder.select(compare(">", args[0], zeros), args[0], zeros)

    return lanes(lanes), emit


def _conversion(instruction: str, dtype: Any) -> Callable[..., Any]:
    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return getattr(builder, instruction)(args[0], context.get_value_type(signature.return_type))

    return _intrinsic(lambda typing_context, lanes: (LanesType(dtype, lanes.count)(lanes), emit))


# Signed integer lanes as floats, and narrower unsigned lanes widened.
to_float32, to_uint32 = _conversion("sitofp", types.float32), _conversion("zext", types.uint32)
# Signed bytes, widened.
to_int16 = _conversion("sext", types.int16)


@_intrinsic
def spread_bits(typing_context: Any, bits: Any) -> Any:
    """A word as 64 `int8` lanes of 0 or 1, lowest bit first."""
    lanes = LanesType(types.int8, 64)

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        flags = builder.bitcast(args[0], ir.VectorType(ir.IntType(1), 64))
        return builder.zext(flags, context.get_value_type(lanes))

    return lanes(types.int64), emit


@_intrinsic
def nonzero_bits(typing_context: Any, lanes: Any) -> Any:
    """A word with a bit for each of up to 64 integer lanes: the inverse of `spread_bits`."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        flags = builder.icmp_unsigned("!=", args[0], args[0].type(None))
        return builder.zext(builder.bitcast(flags, ir.IntType(lanes.count)), ir.IntType(64))

    return types.int64(lanes), emit


def _pick(builder: Any, left: Any, right: Any, indices: list[int]) -> Any:
    return builder.shuffle_vector(left, right, ir.VectorType(_INDEX, len(indices))(indices))


@_intrinsic
def interleave(typing_context: Any, even: Any, odd: Any) -> Any:
    """A vector twice as long that takes its lanes from each in turn."""
    order = [index + side * even.count for index in range(even.count) for side in (0, 1)]
    doubled = LanesType(even.dtype, 2 * even.count)
    return doubled(even, odd), lambda _, builder, __, args: _pick(builder, args[0], args[1], order)


def bit_picker(order: Iterable[int]) -> Callable[[int, int], Lanes]:
    """Make `pick(first, second)`, which gives chosen bits of two words as `int8` lanes of 0 or 1.

    `order` names a bit for each lane: 0 to 63 in the first word, 64 to 127 in the second.
    """
    bits = list(order)
    lanes = LanesType(types.int8, len(bits))

    # One shuffle brings each lane the byte that holds its bit, and one mask tests it.
    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        vector = context.get_value_type(lanes)
        first, second = (builder.bitcast(word, ir.VectorType(vector.element, 8)) for word in args)
        holders = _pick(builder, first, second, [bit // 8 for bit in bits])
        tested = builder.and_(holders, vector([1 << bit % 8 for bit in bits]))
        return builder.zext(builder.icmp_unsigned("!=", tested, vector(None)), vector)

    @_intrinsic
    def pick(typing_context: Any, first: Any, second: Any) -> Any:
        return lanes(types.int64, types.int64), emit

    return pick


def _reduction(instruction: str) -> Callable[..., Any]:
    """Fold by halves. The order is fixed, so a sum of floats is the same on every processor."""

    @_intrinsic
    def fold(typing_context: Any, lanes: Any) -> Any:
        def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
            vector = args[0]
            while vector.type.count > 1:
                half = vector.type.count // 2
                low = _pick(builder, vector, vector, list(range(half)))
                high = _pick(builder, vector, vector, list(range(half, 2 * half)))
                vector = getattr(builder, instruction)(low, high)
            return builder.extract_element(vector, cgutils.int32_t(0))

        return lanes.dtype(lanes), emit

    return fold


union = _reduction("or_")
float_sum, integer_sum = _reduction("fadd"), _reduction("add")
