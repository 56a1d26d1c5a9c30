"""Compiling a kernel that only other kernels call.

numba copies a callee's LLVM code into each caller, and makes machine code for both. The callee's
own is needed only if it is called by address, so leaving it out otherwise saves time.
"""

from typing import Any

import llvmlite.binding as llvm
from numba.core import (
    codegen,
    compiler,
    compiler_machinery,
    ir,
    ir_utils,
    lowering,
    typed_passes,
    untyped_passes,
)

_AGENTS = "plyground.agents."
_ENVIRONMENT = "_ZN08NumbaEnv"


def calls_in_a_circle(library: Any) -> bool:
    """Kernels that call each other do so by addresses, which hold in this process only."""
    variables = library._final_module.global_variables
    return any(each.name.startswith(codegen.RuntimeLinker.PREFIX) for each in variables)


class _LinkedLibrary(codegen.JITCodeLibrary):
    _final_module: Any
    is_optimised_alone = True

    def _optimize_final_module(self) -> None:
        if self.is_optimised_alone or calls_in_a_circle(self):
            super()._optimize_final_module()

    def _finalize_final_module(self) -> None:
        if not calls_in_a_circle(self):
            self._finalize_dynamic_globals()
            self._finalized = True
            self._get_module_for_linking()
            # Through these, numba tells a kernel where its Python objects are.
            variables = self._final_module.global_variables
            kept = "\n".join(str(each) for each in variables if each.name.startswith(_ENVIRONMENT))
            empty = self._codegen._create_empty_module(self.name)
            self._final_module = llvm.parse_assembly(f"{empty}\n{kept}")
        super()._finalize_final_module()


class _Lower(lowering.Lower):
    def _lower_call_RecursiveCall(self, fnty: Any, expr: Any, signature: Any) -> Any:  # noqa: N802
        """numba would call a kernel's version for other types by address, even a finished one."""
        finished = fnty.dispatcher_type.dispatcher.overloads.get(tuple(signature.args))
        if finished is None:
            return super()._lower_call_RecursiveCall(fnty, expr, signature)
        values = self.fold_call_args(fnty, signature, expr.args, expr.vararg, expr.kws)
        self.context.add_linking_libs([finished.library])
        return self.context.call_internal(self.builder, finished.fndesc, signature, values)


@compiler_machinery.register_pass(mutates_CFG=True, analysis_only=False)
class _Lowering(typed_passes.NativeLowering):
    _name = "callee_lowering"
    lowering_class = _Lower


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


class CalleeCompiler(compiler.Compiler):
    """Its result's `library._get_module_for_linking()` holds the code."""

    def define_pipelines(self) -> Any:
        (pipeline,) = super().define_pipelines()
        pipeline.passes = [
            (_Lowering if step is typed_passes.NativeLowering else step, description)
            for step, description in pipeline.passes
        ]
        pipeline.add_pass_after(_FoldConstants, untyped_passes.RewriteSemanticConstants)
        pipeline.finalize()
        return [pipeline]

    def compile_extra(self, func: Any) -> Any:
        self.state.library = _LinkedLibrary(self.state.targetctx.codegen(), func.__qualname__)
        self.state.library.enable_object_caching()
        # A search would be optimised again for every kernel that leads to it, and gain nothing.
        # The games' loops do gain from that.
        self.state.library.is_optimised_alone = not str(func.__module__).startswith(_AGENTS)
        return super().compile_extra(func)
