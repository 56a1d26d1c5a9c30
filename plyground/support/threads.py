"""Sharing work between threads, and stopping it. Kernels release the GIL, so they use all cores."""

import functools
import itertools
import os
import threading
import weakref
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor, wait
from contextvars import ContextVar
from typing import Any, TypeVar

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


class Stopped(BaseException):
    """What Ctrl-C is to the main thread. Like that, it passes through `except Exception`."""


class Stop:
    """Ends work on other threads, which Ctrl-C does not reach. It is set when its maker's is."""

    def __init__(self) -> None:
        self._outer, self._is_set = _STOP.get(), False

    def set(self) -> None:
        self._is_set = True

    def is_set(self) -> bool:
        return self._is_set or (self._outer is not None and self._outer.is_set())

    def run(self, job: Callable[..., Result], *arguments: Any) -> Result:
        """Call `job`. Once this is set, `check_stop` raises in it, as do kernels that search."""
        token = _STOP.set(self)
        try:
            return job(*arguments)
        finally:
            _STOP.reset(token)


_STOP: ContextVar[Stop | None] = ContextVar("stop", default=None)


def check_stop() -> None:
    """For a long loop that may run on a worker thread."""
    if (stop := _STOP.get()) is not None and stop.is_set():
        raise Stopped


def share_out(job: Callable[[int, int, int], Result], count: int, parts: int) -> list[Result]:
    """Call `job(part, first, last)` at once on `parts` equal ranges that cover `range(count)`."""
    bounds = itertools.pairwise(count * part // parts for part in range(parts + 1))
    own, *others = ((part, first, last) for part, (first, last) in enumerate(bounds))
    stop, futures = Stop(), []
    try:
        for arguments in others:
            futures.append(_pool(os.getpid()).submit(stop.run, job, *arguments))
        return [job(*own), *(future.result() for future in futures)]
    except BaseException:
        stop.set()
        # The caller may use the job's arrays again at once.
        wait(futures)
        raise


@functools.cache
def _pool(process: int) -> ThreadPoolExecutor:
    """A pool for each process, because threads do not survive a fork."""
    return ThreadPoolExecutor(MAX_WORKERS, thread_name_prefix="plyground")


# Kept apart from their owners, which must stay fit to copy and to pickle.
_LOCKS: "dict[int, threading.RLock]" = {}
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_LOCKS.clear)


def lock_of(owner: object) -> "threading.RLock":
    """The lock by which threads take turns at an object."""
    if (lock := _LOCKS.get(id(owner))) is None:
        lock = _LOCKS.setdefault(id(owner), threading.RLock())
        weakref.finalize(owner, _LOCKS.pop, id(owner), None)
    return lock


def call_if_present(worker: object, method: str) -> None:
    getattr(worker, method, lambda: None)()
