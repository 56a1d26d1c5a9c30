"""From kernels' LLVM code to machine code.

numba would copy a callee into each caller, and optimise it and make machine code at every level.
Here a kernel keeps only a list of pieces. They are joined and optimised once, when Python calls.
"""

import copy
import functools
from typing import Any

import llvmlite.binding as llvm
from numba.core import cgutils, codegen, compiler, environment, targetconfig
from numba.core.runtime import rtsys

_ENVIRONMENT = "_ZN08NumbaEnv"
_IF_USED = "linkonce_odr"
# Its loops gather scattered rows, so vectors would only take time to compile.
_BOOKKEEPING = "plyground.agents.evaluation."


class Pieces:
    """A kernel's code and that of all that it reaches, in the shape of a numba `CodeLibrary`.

    Attributes:
        bitcodes: LLVM modules, each after those that it calls.
        environments: By their names, the lists of Python objects that the code uses.
        has_dynamic_globals: Whether the code holds addresses, which no other process can use.
        calls_in_a_circle: Kernels that call each other do so by addresses too.
        is_simplified_first: Whether the kernel's own code is simplified before it is joined.
    """

    recorded_timings = None

    def __init__(self, generator: Any) -> None:
        self.codegen = generator
        self.bitcodes: dict[bytes, None] = {}
        self.environments: dict[str, Any] = {}
        self.has_dynamic_globals = self.calls_in_a_circle = self.is_simplified_first = False
        self._reload_init: set[Any] = set()
        self._exported: list[str] = []

    def __getstate__(self) -> dict[str, Any]:
        kept = {name: each for name, each in self.environments.items() if each.can_cache()}
        return vars(self) | {"codegen": None, "environments": kept}

    def create_ir_module(self, name: str) -> Any:
        return self.codegen._create_empty_module(name)

    def add_linking_library(self, library: Any) -> None:
        other = library if isinstance(library, Pieces) else _as_pieces(library)
        self.bitcodes |= other.bitcodes
        self.environments |= other.environments
        self._reload_init |= other._reload_init
        self.has_dynamic_globals |= other.has_dynamic_globals
        self.calls_in_a_circle |= other.calls_in_a_circle

    def add_ir_module(self, source: Any) -> None:
        module = llvm.parse_assembly(cgutils.normalize_ir_text(str(source)))
        module.verify()
        for function in source.functions:
            if not function.is_declaration and function.linkage in ("", "external"):
                self._exported.append(function.name)
        for name in self._exported if self.is_simplified_first else ():
            passes, builder = self.codegen._function_pass_manager()
            passes.run(module.get_function(name), builder)
        _set_linkage(module, self._exported, _IF_USED)
        self._add(module, list(source.globals))

    def _add(self, module: Any, names: list[str]) -> None:
        self.bitcodes[module.as_bitcode()] = None
        for name in names:
            self.has_dynamic_globals |= name.startswith("numba.dynamic.globals")
            self.calls_in_a_circle |= name.startswith(codegen.RuntimeLinker.PREFIX)
            if name.startswith(_ENVIRONMENT) and (found := environment.lookup_environment(name)):
                self.environments[name] = found

    def _ensure_finalized(self) -> None:
        pass

    def _get_module_for_linking(self) -> Any:
        """All the pieces as one module."""
        self._define_environments()
        # A function is linked in only if something before it has asked for it.
        module, *callees = map(llvm.parse_bitcode, reversed(self.bitcodes))
        for callee in callees:
            module.link_in(callee)
        return module

    def _define_environments(self) -> None:
        is_defined = self.codegen._engine.is_symbol_defined
        if names := [name for name in self.environments if not is_defined(name)]:
            library = self.codegen.create_library("environments")
            library._final_module.link_in(_variables(names))
            library._finalize_final_module()
            for name in names:
                self.codegen.set_env(name, self.environments[name])

    def optimise(self) -> None:
        """Make one optimised piece of them all."""
        module = self._get_module_for_linking()
        _set_linkage(module, self._exported, "external")
        _optimise(module, self.codegen)
        _set_linkage(module, self._exported, _IF_USED)
        self.bitcodes, self.has_dynamic_globals = {}, False
        self._add(module, [variable.name for variable in module.global_variables])

    def publish(self) -> None:
        """Make machine code now, so that a call by address finds it."""
        library = self.codegen.create_library("circle")
        library._final_module = module = self._get_module_for_linking()
        _set_linkage(module, self._exported, "external")
        library.finalize()


def _variables(names: list[str]) -> Any:
    return llvm.parse_assembly("".join(f'@"{name}" = common global ptr null\n' for name in names))


def _set_linkage(module: Any, names: list[str], linkage: str) -> None:
    for name in names:
        module.get_function(name).linkage = linkage


def _optimise(module: Any, generator: Any, **options: Any) -> None:
    passes, builder = generator._module_pass_manager(**options)
    passes.run(module, builder)


@functools.cache
def _as_pieces(library: Any) -> Pieces:
    """What numba compiled in its own way: its runtime, its overloads, or a user's `njit`."""
    pieces, module = Pieces(library.codegen), library._get_module_for_linking()
    pieces._add(module, [variable.name for variable in module.global_variables])
    pieces._reload_init |= library._reload_init
    return pieces


class _EntryLibrary(codegen.JITCodeLibrary):
    def __init__(self, generator: Any, description: Any) -> None:
        super().__init__(generator, description.qualname)
        self._description = description
        self.enable_object_caching()

    def _optimize_functions(self, module: Any) -> None:
        pass

    def _optimize_final_module(self) -> None:
        # Not "internal": LLVM would change its arguments, and later callers find it by its name.
        _set_linkage(self._final_module, [self._description.llvm_func_name], "external")
        if self._description.modname.startswith(_BOOKKEEPING):
            _optimise(self._final_module, self.codegen, loop_vectorize=False)
        else:
            _optimise(self._final_module, self.codegen)

    def _get_module_for_linking(self) -> Any:
        """Nothing links to an entry. numba stores this beside the machine code, for its names."""
        return _variables([self._description.llvm_cpython_wrapper_name])


class EntryCompiler(compiler.CompilerBase):
    """Wraps the version of a kernel that other kernels call, so that Python can call it."""

    def __init__(self, callee: Any, *arguments: Any) -> None:
        _, _, _, signature, *_ = arguments
        callee.compile(signature)
        self._called = callee.overloads[signature]
        super().__init__(*arguments)

    def compile_extra(self, func: Any) -> Any:
        state, called = self.state, self._called
        # The wrapper adds to its environment, and the callee's may be in the cache already.
        description = copy.copy(called.fndesc)
        description.env_name += "_entry"
        objects = environment.Environment.from_fndesc(description)
        context = state.targetctx.subtarget(environment=objects, fndesc=description)
        library = _EntryLibrary(context.codegen(), description)
        with targetconfig.ConfigStack().enter(state.flags), context.push_code_library(library):
            release_gil = state.flags.release_gil
            context.create_cpython_wrapper(library, description, objects, None, release_gil)
        library.add_linking_library(called.library)
        library.add_linking_library(rtsys.library)
        entry_point = context.get_executable(library, description, objects)
        return called._replace(
            library=library,
            fndesc=description,
            environment=objects,
            entry_point=entry_point,
            metadata={},
            reload_init=list(library._reload_init),
        )
