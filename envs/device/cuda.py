"""Loading PTX and launching it on torch's stream, through NVIDIA's `cuda-bindings`."""

import ctypes
import functools
from collections.abc import Callable, Sequence
from typing import Any

import torch

from plyground.envs.device.one_game import NeedsHostError
from plyground.envs.device.ptx import ENTRY, compile_ptx
from plyground.support.errors import PlygroundError

THREADS = 128

# Takes the number of games, and the kernel's addresses.
Launch = Callable[[int, Sequence[int]], None]


@functools.cache
def load_kernel(code: str, device: torch.device) -> Launch:
    """The kernel stays loaded for the life of the process, since a CUDA graph may refer to it."""
    driver = _driver()
    is_recent = torch.cuda.get_device_capability(device) >= (8, 0)
    ptx = compile_ptx(code, "sm_80" if is_recent else "sm_70")
    with torch.cuda.device(device):
        # This makes torch's context the current one.
        torch.zeros(1, device=device)
        _, context = driver.cuCtxGetCurrent()
        status, module = driver.cuModuleLoadData(ptx.encode() + b"\0")
        if status == driver.CUresult.CUDA_SUCCESS:
            status, function = driver.cuModuleGetFunction(module, ENTRY.encode())
    if status != driver.CUresult.CUDA_SUCCESS:
        raise NeedsHostError(f"the driver refused its kernel with {status.name}")

    def launch(count: int, addresses: Sequence[int]) -> None:
        arguments = (count, *addresses), (ctypes.c_int64, *[ctypes.c_void_p] * len(addresses))
        grid, block = (-(-count // THREADS), 1, 1), (THREADS, 1, 1)
        stream = torch.cuda.current_stream(device).cuda_stream
        # A new thread has no current context, even inside `torch.cuda.device`.
        (status,) = driver.cuCtxPushCurrent(context)
        if status == driver.CUresult.CUDA_SUCCESS:
            try:
                (status,) = driver.cuLaunchKernel(function, *grid, *block, 0, stream, arguments, 0)
            finally:
                driver.cuCtxPopCurrent()
        if status != driver.CUresult.CUDA_SUCCESS:
            raise RuntimeError(f"the games' kernel could not start on {device}: {status.name}")

    return launch


def _driver() -> Any:
    try:
        from cuda.bindings import driver
    except ImportError:
        raise PlygroundError(
            "stepping games on a GPU needs cuda-bindings: pip install 'plyground[cuda]'"
        ) from None
    return driver
