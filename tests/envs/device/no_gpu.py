"""A GPU's kernel on the CPU: the same LLVM code, entry point and arguments, a thread at a time."""

import ctypes
import functools
import re

import llvmlite.binding as llvm
import torch

import plyground
from plyground.envs.device import batch, cuda, ptx


@functools.cache
def load_kernel(code, device):
    # The registers that number a thread become variables, which the launch sets.
    code = re.sub(r"declare i32 @llvm.nvvm.read.ptx.sreg.(\w+).x\(\)", r"@\1 = global i32 0", code)
    code = re.sub(r"call i32 @llvm.nvvm.read.ptx.sreg.(\w+).x\(\)", r"load i32, ptr @\1", code)
    machine = llvm.Target.from_default_triple().create_target_machine(opt=0, jit=True)
    engine = llvm.create_mcjit_compiler(
        llvm.parse_assembly(code.replace("ptx_kernel", "")), machine
    )
    engine.finalize_object()
    thread, threads, block = (
        ctypes.c_int32.from_address(engine.get_global_value_address(name))
        for name in ("tid", "ntid", "ctaid")
    )

    def launch(count, addresses):
        signature = ctypes.CFUNCTYPE(None, ctypes.c_int64, *[ctypes.c_void_p] * len(addresses))
        entry, threads.value = signature(engine.get_function_address(ptx.ENTRY)), cuda.THREADS
        # Backwards, and with the last block's idle threads: no order may matter.
        for number in reversed(range(-(-count // cuda.THREADS) * cuda.THREADS)):
            block.value, thread.value = divmod(number, cuda.THREADS)
            entry(count, *addresses)

    return launch


def make_batch(monkeypatch, game, num_envs, **options):
    """`make_batch(device="cuda")`, with the CPU's memory in place of the GPU's."""
    monkeypatch.setattr(batch, "load_kernel", load_kernel)
    monkeypatch.setattr(batch, "build_tensor_batch", batch.build_cuda_batch)
    return plyground.make_batch(game, num_envs, device=torch.device("cpu"), **options)
