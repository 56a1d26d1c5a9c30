"""Sharing a batch between threads. Kernels release the GIL, so threads reach every core."""

import functools
import itertools
import os
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor, wait
from typing import TypeVar

from plyground.support.errors import check_integer

Result = TypeVar("Result")

MAX_WORKERS = 256


def core_count() -> int:
    """The cores that this process may use."""
    if hasattr(os, "sched_getaffinity"):
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1


def count_workers(workers: int | None) -> int:
    """`workers`, or by default one a core."""
    if workers is None:
        return min(core_count(), MAX_WORKERS)
    return check_integer("workers", workers, 1, MAX_WORKERS)


def share_out(job: Callable[[int, int, int], Result], count: int, parts: int) -> list[Result]:
    """Call `job(part, first, last)` at once on `parts` equal ranges that cover `range(count)`."""
    bounds = itertools.pairwise(count * part // parts for part in range(parts + 1))
    own, *others = ((part, first, last) for part, (first, last) in enumerate(bounds))
    futures = [_pool(os.getpid()).submit(job, *arguments) for arguments in others]
    try:
        result = job(*own)
    finally:
        wait(futures)
    return [result, *(future.result() for future in futures)]


@functools.cache
def _pool(process: int) -> ThreadPoolExecutor:
    """A pool for each process, because threads do not survive a fork."""
    return ThreadPoolExecutor(MAX_WORKERS, thread_name_prefix="plyground")


def call_if_present(worker: object, method: str) -> None:
    getattr(worker, method, lambda: None)()
