"""From a kernel's bytecode to LLVM code, by those of numba's passes that it needs."""

import functools
from types import CodeType
from typing import Any

from numba.core import (
    analysis,
    callconv,
    cgutils,
    compiler,
    compiler_machinery,
    funcdesc,
    ir,
    ir_utils,
    lowering,
    types,
)
from numba.core import typed_passes as typed
from numba.core import untyped_passes as untyped
from numba.cpython import slicing

from plyground.envs.compiled.arrays import DATA, SHAPE, describe_array
from plyground.envs.compiled.linking import Pieces
from plyground.envs.compiled.user_code import is_in_package

_NOT_RULES = ("plyground.agents.", "plyground.envs.compiled.", "plyground.envs.engine.")
_NO_FAULT = callconv.RETCODE_OK, callconv.RETCODE_NONE
_ONLY_FOR_INSPECTION = {typed.AnnotateTypes, typed.DumpParforDiagnostics}
# These serve closures, `with`, array expressions, reference counts and the names below.
_FOR_WHAT_IS_NOT_PLAIN = {
    untyped.WithLifting,
    untyped.InlineClosureLikes,
    untyped.MakeFunctionToJitFunction,
    untyped.InlineInlinables,
    untyped.FindLiterallyCalls,
    untyped.LiteralUnroll,
    untyped.LiteralPropagationSubPipelinePass,
    typed.NopythonRewrites,
    typed.NoPythonSupportedFeatureValidation,
    typed.IRLegalization,
}
_NOT_PLAIN = {"objmode", "literally", "literal_unroll", "isinstance", "hasattr"}


def is_plain(identity: Any) -> bool:
    """Whether this is one of our own kernels, in which nothing needs the passes above."""
    return bool(getattr(identity, "is_plain", False))


def _has_plain_code(identity: Any) -> bool:
    return (
        is_in_package(identity.func)
        and not (identity.is_generator or identity.code.co_exceptiontable)
        and _NOT_PLAIN.isdisjoint(identity.code.co_names)
        and not any(isinstance(constant, CodeType) for constant in identity.code.co_consts)
    )


def _is_worth_optimising_alone(code: Any) -> bool:
    """Reference counts, and the short loops of a game's rules, come out faster so."""
    if not is_in_package(code.func_id.func):
        return True
    is_rule = not code.func_id.modname.startswith(_NOT_RULES)
    return is_rule and bool(analysis.compute_cfg_from_blocks(code.blocks).loops())


def _has_fixed_loop(state: Any) -> bool:
    """LLVM unrolls a loop of fixed length only while it is small, before its calls are inlined."""
    code, kinds = state.func_ir, state.typemap
    for loop in (each for block in code.blocks.values() for each in block.find_exprs("getiter")):
        source = ir_utils.guard(ir_utils.get_definition, code, loop.value)
        given = source.args if getattr(source, "op", None) == "call" else ()
        bounds = [kinds[each.name] for each in given]
        is_fixed_range = bounds and all(isinstance(each, types.Literal) for each in bounds)
        if is_fixed_range or isinstance(kinds[loop.value.name], types.BaseTuple):
            return True
    return False


def _short_name(name: str, arguments: Any, *, abi_tags: Any = (), uid: int | None = None) -> Any:
    """`uid` is different for each version of a function, so its types need no spelling out."""
    return funcdesc.default_mangler(name, arguments if uid is None else (), uid=uid)


class _Lower(lowering.Lower):
    def emit_environment_object(self) -> None:
        """The few kernels that use Python objects declare theirs when they do."""

    def lower_assign(self, kind: Any, statement: Any) -> Any:
        """The name of a kernel would become its object's address, which no call needs."""
        is_name = isinstance(statement.value, ir.Global | ir.FreeVar)
        if is_name and isinstance(kind, types.Dispatcher) and is_plain(self.func_ir.func_id):
            return self.context.get_dummy_value()
        return super().lower_assign(kind, statement)

    def _lower_call_RecursiveCall(self, fnty: Any, expr: Any, signature: Any) -> Any:  # noqa: N802
        """numba would call a kernel's version for other types by address, even a finished one."""
        finished = fnty.dispatcher_type.dispatcher.overloads.get(tuple(signature.args))
        if finished is None:
            return super()._lower_call_RecursiveCall(fnty, expr, signature)
        values = self.fold_call_args(fnty, signature, expr.args, expr.vararg, expr.kws)
        self.context.add_linking_libs([finished.library])
        return self.context.call_internal(self.builder, finished.fndesc, signature, values)

    def _lower_call_normal(self, fnty: Any, expr: Any, signature: Any) -> Any:
        """With no `try` to serve, a call takes a third of numba's instructions."""
        callee, returned = getattr(fnty, "callee", fnty), signature.return_type
        is_simple = isinstance(callee, types.Dispatcher) and is_plain(self.func_ir.func_id)
        if not is_simple or isinstance(returned, types.Optional):
            return super()._lower_call_normal(fnty, expr, signature)
        context, builder, kinds = self.context, self.builder, signature.as_function().args
        compiled = callee.dispatcher.overloads[kinds]
        context.add_linking_libs([compiled.library])
        values = [self.loadvar(expr.func.name)] if signature.recvr else []
        values += self.fold_call_args(fnty, signature, expr.args, expr.vararg, expr.kws)
        arguments = context.get_arg_packer(kinds).as_arguments(builder, values)
        function = context.declare_function(self.module, compiled.fndesc)
        result = cgutils.alloca_once(builder, function.args[0].type.pointee)
        # The callee describes an exception where this kernel's own caller will look for it.
        status = builder.call(function, [result, self.function.args[1], *arguments])
        faults = [builder.icmp_signed("!=", status, each) for each in _NO_FAULT]
        with cgutils.if_unlikely(builder, builder.and_(*faults)):
            builder.ret(status)
        return context.get_returned_value(builder, returned, builder.load(result))

    # numba's own indexing copies the array's description to the stack and back at every use.
    def lower_getitem(self, resty: Any, expr: Any, value: Any, index: Any, signature: Any) -> Any:
        if not (count := self._count_plain_indices(value, signature)):
            return super().lower_getitem(resty, expr, value, index, signature)
        kind, array, builder = signature.args[0], self.loadvar(value.name), self.builder
        address = self._address(kind, array, index, signature.args[1])
        if count == kind.ndim:
            item = self.context.unpack_value(builder, kind.dtype, address)
        else:
            shape = [builder.extract_value(array, [SHAPE, n]) for n in range(count, kind.ndim)]
            view = signature.return_type
            item = describe_array(self.context, builder, view, address, shape, array)
        return self.context.cast(builder, item, signature.return_type, resty)

    def lower_setitem(self, target: Any, index: Any, value: Any, signature: Any) -> Any:
        kind, count = signature.args[0], self._count_plain_indices(target, signature)
        if not count or count != kind.ndim:
            return super().lower_setitem(target, index, value, signature)
        address = self._address(kind, self.loadvar(target.name), index, signature.args[1])
        item = self._cast_var(value, signature.args[2])
        item = self.context.cast(self.builder, item, signature.args[2], kind.dtype)
        return self.context.pack_value(self.builder, kind.dtype, item, address)

    def _count_plain_indices(self, array: Any, signature: Any) -> int:
        """0, unless whole numbers index a C-contiguous array of numbers, with nothing to check."""
        kind, index = signature.args[:2]
        parts = tuple(index) if isinstance(index, types.BaseAnonymousTuple) else (index,)
        is_simple = (
            not (self.context.enable_nrt or self.context.enable_boundscheck)
            and type(kind) is types.Array
            and kind == self.typeof(array.name)
            and kind.layout == "C"
            and kind.aligned
            and isinstance(kind.dtype, types.Number | types.Boolean)
            and all(isinstance(part, types.Integer) for part in parts)
        )
        return len(parts) if is_simple else 0

    def _address(self, kind: Any, array: Any, index: Any, index_type: Any) -> Any:
        context, builder, given = self.context, self.builder, self._cast_var(index, index_type)
        parts = [(index_type, given)]
        if not isinstance(index_type, types.Integer):
            parts = [(each, builder.extract_value(given, n)) for n, each in enumerate(index_type)]
        shape = [builder.extract_value(array, [SHAPE, axis]) for axis in range(kind.ndim)]
        terms = []
        for axis, (part_type, part) in enumerate(parts):
            place = context.cast(builder, part, part_type, types.intp)
            if part_type.signed:
                place = slicing.fix_index(builder, place, shape[axis])
            if later := shape[axis + 1 :]:
                place = builder.mul(place, functools.reduce(builder.mul, later))
            terms.append(place)
        offset = functools.reduce(builder.add, terms)
        return builder.gep(builder.extract_value(array, DATA), [offset])


@compiler_machinery.register_pass(mutates_CFG=True, analysis_only=False)
class _Lowering(typed.NativeLowering):
    _name = "callee_lowering"
    lowering_class = _Lower

    def run_pass(self, state: Any) -> Any:
        # Not sooner, or a `with objmode` block would inherit it.
        state.flags.no_compile = True
        is_needed = _is_worth_optimising_alone(state.func_ir) or _has_fixed_loop(state)
        state.library.is_simplified_first = is_needed
        return super().run_pass(state)


@compiler_machinery.register_pass(mutates_CFG=False, analysis_only=False)
class _FoldConstants(compiler_machinery.FunctionPass):
    """Writes the flags of a `Compiled` class as constants, so that no dead branch is compiled."""

    _name = "fold_class_constants"

    def __init__(self) -> None:
        super().__init__()

    def run_pass(self, state: Any) -> bool:
        for block in state.func_ir.blocks.values():
            for statement in block.find_insts(ir.Assign):
                if isinstance(flag := _resolve(state, statement.value), bool):
                    statement.value = ir.Const(flag, statement.loc)
        state.func_ir._definitions = ir_utils.build_definitions(state.func_ir.blocks)
        return True


def _resolve(state: Any, value: Any) -> Any:
    """For a chain of attributes from an argument: a field's type, or a class's own member."""
    if isinstance(value, ir.Arg):
        return state.args[value.index]
    if not (isinstance(value, ir.Expr) and value.op == "getattr"):
        return None
    owner = _resolve(state, ir_utils.guard(ir_utils.get_definition, state.func_ir, value.value))
    if not hasattr(owner, "field_types"):
        return None
    return owner.field_types.get(value.attr) or getattr(owner.instance_class, value.attr, None)


class _Unwatched(compiler_machinery.PassManager):
    def _runPass(self, index: int, step: Any, state: Any) -> None:  # noqa: N802
        """To time and announce a pass takes longer than most passes over a short kernel."""
        step.analysis = self._analysis
        step.run_pass(state)


def _make_pipeline(state: Any, is_short: bool) -> Any:
    pipeline = (_Unwatched if is_short else compiler_machinery.PassManager)("nopython")
    skipped = _ONLY_FOR_INSPECTION | (_FOR_WHAT_IS_NOT_PLAIN if is_short else set())
    pipeline.passes = [
        (_Lowering if step is typed.NativeLowering else step, description)
        for step, description in compiler.DefaultPassBuilder.define_nopython_pipeline(state).passes
        if step not in skipped
    ]
    pipeline.add_pass_after(_FoldConstants, untyped.RewriteSemanticConstants)
    pipeline.finalize()
    return pipeline


class CalleeCompiler(compiler.Compiler):
    """Its result has no machine code, and its `library` is `Pieces`."""

    _short_pipeline: Any = None

    def define_pipelines(self) -> Any:
        if not is_plain(self.state.func_id):
            return [_make_pipeline(self.state, is_short=False)]
        if self._short_pipeline is None:
            CalleeCompiler._short_pipeline = _make_pipeline(self.state, is_short=True)
        return [self._short_pipeline]

    def _compile_core(self) -> Any:
        state = self.state
        state.library = Pieces(state.targetctx.codegen())
        state.targetctx.mangler = _short_name
        state.func_id.is_plain = not state.flags.nrt and _has_plain_code(state.func_id)
        result = super()._compile_core()
        # Optimising also removes the addresses that nothing uses, which would bar the cache.
        if result.library.calls_in_a_circle:
            result.library.publish()
        elif result.library.has_dynamic_globals or _is_worth_optimising_alone(state.func_ir):
            result.library.optimise()
        result.fndesc.typemap = result.fndesc.calltypes = None
        state.targetctx.insert_user_function(result.library, result.fndesc, [result.library])
        return result._replace(entry_point=result.library)
