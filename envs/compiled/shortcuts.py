"""Quicker ways to the same types. They stand in for numba's own only while a kernel compiles."""

import contextlib
import functools
import importlib.util
import operator
from collections.abc import Iterator
from typing import Any

from numba.core import errors, imputils, postproc, targetconfig, transforms, typeinfer, types
from numba.cpython import builtins

from plyground.envs.compiled.pipeline import is_plain

_get_call_type = types.BaseFunction.get_call_type
_return_types_from_partial = typeinfer.TypeInferer.return_types_from_partial
_propagate, _post_process = typeinfer.ConstraintNetwork.propagate, postproc.PostProcessor.run
_CALLS: dict[object, tuple[Any, Any]] = {}


def _convert(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    return context.cast(builder, args[0], signature.args[0], signature.return_type)


def _least(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    return builtins.do_minmax(context, builder, signature.args, args, operator.lt)


def _greatest(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    return builtins.do_minmax(context, builder, signature.args, args, operator.gt)


for _emit in (_convert, _least, _greatest):
    imputils.lower_builtin(_emit, types.VarArg(types.Any))(_emit)


def _type_on_numbers(function: Any, context: Any, args: Any) -> tuple[Any, Any] | None:
    """numba would compile a whole function for each use of `int`, `min` and `max`."""
    args = [types.unliteral(each) for each in args]
    if not all(isinstance(each, types.Integer | types.Float | types.Boolean) for each in args):
        return None
    if function is int and len(args) == 1:
        return (args[0] if isinstance(args[0], types.Integer) else types.intp)(*args), _convert
    if (function is min or function is max) and len(args) > 1:
        return context.unify_types(*args)(*args), _least if function is min else _greatest
    return None


def _remember_call_type(function: Any, context: Any, args: Any, kws: Any) -> Any:
    """numba tries every overload of `+` or `[]` again at each use, in each round of inference."""
    flags = targetconfig.ConfigStack.top_or_none()
    if kws or flags is None or flags.fastmath:
        return _get_call_type(function, context, args, kws)
    key = function, tuple(args), flags.nrt, flags.error_model, flags.boundscheck
    if (found := _CALLS.get(key)) is None:
        if (found := _type_on_numbers(function.typing_key, context, args)) is None:
            signature = _get_call_type(function, context, args, kws)
            found = signature, function.get_impl_key(signature)
        _CALLS[key] = found
    signature, function._impl_keys[signature.args] = found
    return signature


class _NotedReads(typeinfer.TypeVarMap):
    def __getitem__(self, name: str) -> Any:
        self.reads.append(variable := super().__getitem__(name))
        return variable


def _propagate_changes(network: Any, inferer: Any) -> list[Exception]:
    """One round of inference, over only the constraints whose variables have changed."""
    vars(inferer).pop("returned", None)
    if not is_plain(inferer.func_id):
        return list(_propagate(network, inferer))
    variables, settled = inferer.typevars, vars(network).setdefault("settled", {})
    variables.__class__, faults = _NotedReads, []
    for constraint in network.constraints:
        if (seen := settled.get(constraint)) and all(each.type is was for each, was in seen):
            continue
        reads: list[Any] = []
        variables.reads = reads
        try:
            constraint(inferer)
        except errors.TypingError as error:
            faults.append(error)
            reads = []
        # What a recursive call returns depends on the whole function.
        is_recursive = any(isinstance(each.type, types.RecursiveCall) for each in reads)
        settled[constraint] = [] if is_recursive else [(each, each.type) for each in reads]
    return faults


def _remember_return_type(inferer: Any) -> Any:
    """numba infers a whole function again at each recursive call. Once a round is enough."""
    if vars(inferer).get("returned") is None:
        inferer.returned = _return_types_from_partial(inferer)
    return inferer.returned


def _skip_lifetimes(processor: Any, emit_dels: bool = False, **options: Any) -> None:
    """numba works out where each variable lives after most passes, for counting references."""
    code = processor.func_ir
    if emit_dels or not is_plain(code.func_id):
        _post_process(processor, emit_dels, **options)
    else:
        code.blocks, code.generator_info = transforms.canonicalize_cfg(code.blocks), None


_STAND_INS: list[tuple[Any, str, Any]] = [
    (types.BaseFunction, "get_call_type", _remember_call_type),
    (typeinfer.ConstraintNetwork, "propagate", _propagate_changes),
    (typeinfer.TypeInferer, "return_types_from_partial", _remember_return_type),
    (postproc.PostProcessor, "run", _skip_lifetimes),
]


@functools.cache
def _load_without_blas() -> None:
    """numba would import SciPy's linear algebra only to learn whether it is there."""
    if importlib.util.find_spec("scipy"):
        with _replaced([(importlib.import_module("numba.np.linalg"), "ensure_blas", lambda: None)]):
            importlib.import_module("numba.np.arraymath")


def shortcuts() -> contextlib.AbstractContextManager[None]:
    """Only for a thread that holds numba's lock."""
    _load_without_blas()
    return _replaced(_STAND_INS)


@contextlib.contextmanager
def _replaced(stand_ins: list[tuple[Any, str, Any]]) -> Iterator[None]:
    with contextlib.ExitStack() as undo:
        for owner, name, stand_in in stand_ins:
            undo.callback(setattr, owner, name, getattr(owner, name))
            setattr(owner, name, stand_in)
        yield
