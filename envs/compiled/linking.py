"""Compiling a kernel that only other kernels call.

numba copies a callee's LLVM code into each caller, and makes machine code for both. The callee's
own is needed only if it is called by address, so leaving it out otherwise saves time.
"""

from typing import Any

import llvmlite.binding as llvm
from numba.core import codegen, compiler, compiler_machinery, lowering, typed_passes

_ENVIRONMENT = "_ZN08NumbaEnv"


def calls_in_a_circle(library: Any) -> bool:
    """Kernels that call each other do so by addresses, which hold in this process only."""
    variables = library._final_module.global_variables
    return any(each.name.startswith(codegen.RuntimeLinker.PREFIX) for each in variables)


class _LinkedLibrary(codegen.JITCodeLibrary):
    _final_module: Any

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


class CalleeCompiler(compiler.Compiler):
    """Its result's `library._get_module_for_linking()` holds the code."""

    def define_pipelines(self) -> Any:
        (pipeline,) = super().define_pipelines()
        pipeline.passes = [
            (_Lowering if step is typed_passes.NativeLowering else step, description)
            for step, description in pipeline.passes
        ]
        pipeline.finalize()
        return [pipeline]

    def compile_extra(self, func: Any) -> Any:
        self.state.library = _LinkedLibrary(self.state.targetctx.codegen(), func.__qualname__)
        self.state.library.enable_object_caching()
        return super().compile_extra(func)
