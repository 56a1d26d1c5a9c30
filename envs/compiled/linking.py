"""Compiling a kernel that only other kernels call.

numba copies a callee's LLVM code into each caller, and makes machine code for both. The callee's
own is never needed, so leaving it out saves time and changes nothing that runs.
"""

from typing import Any

import llvmlite.binding as llvm
from numba.core import codegen, compiler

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


class CalleeCompiler(compiler.Compiler):
    """Its result's `library._get_module_for_linking()` holds the code."""

    def compile_extra(self, func: Any) -> Any:
        self.state.library = _LinkedLibrary(self.state.targetctx.codegen(), func.__qualname__)
        self.state.library.enable_object_caching()
        return super().compile_extra(func)
