"""From the code that numba compiled for the CPU to PTX, through llvmlite's own NVPTX target."""

import re
from typing import Any

import llvmlite.binding as llvm
import numba
from numba import types

from plyground.envs.device.one_game import NeedsHostError, OneGame, step_one_game
from plyground.envs.engine.batch import Step

ENTRY = "step"
_TRIPLE = "nvptx64-nvidia-cuda"
_RECURSIVE = "its rules are recursive: write them with a loop"

# Each thread steps the game of its own number. A kernel that raises stops the device, as a failed
# assertion in one of torch's does.
_ENTRY_CODE = """
declare i32 @llvm.nvvm.read.ptx.sreg.tid.x()
declare i32 @llvm.nvvm.read.ptx.sreg.ntid.x()
declare i32 @llvm.nvvm.read.ptx.sreg.ctaid.x()
declare void @llvm.trap()

define ptx_kernel void @{entry}(i64 %count, ptr %one, {pointers}) {{
  %result = alloca i64
  %exception = alloca ptr
  %thread = call i32 @llvm.nvvm.read.ptx.sreg.tid.x()
  %threads = call i32 @llvm.nvvm.read.ptx.sreg.ntid.x()
  %block = call i32 @llvm.nvvm.read.ptx.sreg.ctaid.x()
  %first = mul i32 %threads, %block
  %number = add i32 %first, %thread
  %row = zext i32 %number to i64
  %inside = icmp ult i64 %row, %count
  br i1 %inside, label %work, label %end
work:
{casts}
  %status = call i32 @"{kernel}"(ptr %result, ptr %exception, i64 %row, ptr %one, {numbers})
  %raised = icmp ne i32 %status, 0
  br i1 %raised, label %stop, label %end
stop:
  call void @llvm.trap()
  unreachable
end:
  ret void
}}
"""

# x86's `pdep`, the one instruction of a particular processor that `compiled/bits.py` asks for.
_X86_DEPOSIT = "llvm.x86.bmi.pdep.64"
_DEPOSIT_CODE = """
define i64 @deposit(i64 %bits, i64 %mask) {
start:
  br label %loop
loop:
  %source = phi i64 [%bits, %start], [%next_source, %loop]
  %places = phi i64 [%mask, %start], [%next_places, %loop]
  %sum = phi i64 [0, %start], [%next_sum, %loop]
  %less = add i64 %places, -1
  %next_places = and i64 %places, %less
  %lowest = xor i64 %places, %next_places
  %is_set = trunc i64 %source to i1
  %placed = select i1 %is_set, i64 %lowest, i64 0
  %next_sum = or i64 %sum, %placed
  %next_source = lshr i64 %source, 1
  %more = icmp ne i64 %next_source, 0
  br i1 %more, label %loop, label %end
end:
  ret i64 %next_sum
}
"""

# numba calls the C library for a square root, which is one instruction on a GPU.
_SQUARE_ROOTS = {"sqrt": ("double", "llvm.sqrt.f64"), "sqrtf": ("float", "llvm.sqrt.f32")}

# LLVM ends the whole process on an instruction that its target lacks, so only these may remain.
_ON_THE_DEVICE = re.compile(
    r"llvm\.(nvvm|trap|assume|lifetime|experimental\.noalias|mem(set|cpy|move)|masked|vector\.reduce"
    r"|ct(pop|lz|tz)|bswap|bitreverse|fsh[lr]|abs|[su](min|max|cmp)|[su](add|sub|mul)"
    r"|sqrt|fabs|floor|ceil|trunc|rint|copysign|minnum|maxnum)\b"
)


def kernel_code(one: OneGame) -> str:
    """LLVM's text for the entry point, `step_one_game` and all that it calls, for no processor."""
    addresses = range(1 + len(Step._fields))
    signature = (types.int64, numba.typeof(one), *[types.int64 for _ in addresses])
    callee: Any = step_one_game.callee  # type: ignore[attr-defined]
    callee.compile(signature)
    compiled = callee.overloads[signature]
    # Unlike `inspect_llvm`, this also works for a kernel that came from the cache on disk.
    text = str(compiled.library._get_module_for_linking())
    if ".numba.unresolved$" in text:
        raise NeedsHostError(_RECURSIVE)
    if compiled.library.has_dynamic_globals:
        raise NeedsHostError("its rules read a global array of over 1 MB: make it a field")
    for_the_host = (
        rf'^target .*|"target-(cpu|features)"="[^"]*"|^declare .*@({_X86_DEPOSIT}|llvm.trap)\(.*'
    )
    text = re.sub(for_the_host, "", text, flags=re.MULTILINE).replace(_X86_DEPOSIT, "deposit")
    for name, (kind, intrinsic) in _SQUARE_ROOTS.items():
        text = re.sub(rf"^declare .*@({name}|{intrinsic})\(.*", "", text, flags=re.MULTILINE)
        text = (
            text.replace(f"@{name}(", f"@{intrinsic}(") + f"declare {kind} @{intrinsic}({kind})\n"
        )
    entry = _ENTRY_CODE.format(
        entry=ENTRY,
        kernel=compiled.fndesc.llvm_func_name,
        pointers=", ".join(f"ptr %pointer{each}" for each in addresses),
        casts="\n".join(
            f"%address{each} = ptrtoint ptr %pointer{each} to i64" for each in addresses
        ),
        numbers=", ".join(f"i64 %address{each}" for each in addresses),
    )
    return text + _DEPOSIT_CODE + entry


def compile_ptx(code: str, architecture: str) -> str:
    """`architecture` is such as `sm_80`. The driver translates the result for any later GPU."""
    llvm.initialize_all_targets()
    llvm.initialize_all_asmprinters()
    machine = llvm.Target.from_triple(_TRIPLE).create_target_machine(cpu=architecture, opt=3)
    module = llvm.parse_assembly(code)
    module.triple, module.data_layout = machine.triple, str(machine.target_data)
    for value in [*module.functions, *module.global_variables]:
        if not value.is_declaration and value.name != ENTRY:
            value.linkage = "internal"
    builder = llvm.create_pass_builder(machine, llvm.create_pipeline_tuning_options(speed_level=3))
    builder.getModulePassManager().run(module, builder)
    for value in [*module.functions, *module.global_variables]:
        if value.is_declaration and not _ON_THE_DEVICE.match(value.name):
            raise NeedsHostError(f"its rules use {value.name}, which exists only on the CPU")
    for function in module.functions:
        # A thread's stack is about 1 KB, and overrunning it would stop the device.
        if str(function).count(f"{function.name}(") > 1:
            raise NeedsHostError(_RECURSIVE)
    return str(machine.emit_assembly(module))
