"""An ordered map over threads, or over a Ray cluster."""

import queue
import threading
import time
from collections import deque
from collections.abc import Callable, Generator, Iterable
from concurrent.futures import Future
from typing import Any, Self, TypeVar

from plyground.support.errors import check_integer
from plyground.support.threads import Stop, call_if_present, core_count

Task = TypeVar("Task")
Result = TypeVar("Result")

MAX_WORKERS = 4096
# Enough to keep every worker busy behind one slow task, and few enough to bound memory.
_TASKS_AHEAD = 4
_SECONDS_TO_STOP = 1.0


class Workers:
    """Threads, which suit kernels, or the cores of a Ray cluster. Use it in a `with` block.

    Args:
        count: How many; by default one a core. One local worker is the calling thread itself.
        ray: The address of a Ray cluster.
    """

    def __init__(self, count: int | None = None, ray: str | None = None) -> None:
        if count is not None:
            count = check_integer("workers", count, 1, MAX_WORKERS)
        self._cluster = None
        if ray is not None:
            from plyground.support.ray_pool import Cluster

            self._cluster = Cluster(ray)
            count = min(count or MAX_WORKERS, self._cluster.cores)
        self.count = count or core_count()
        self.is_local = ray is None
        self.is_inline = self.is_local and self.count == 1

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        if self._cluster is not None:
            self._cluster.close()

    def map(
        self, make_worker: Callable[[], Callable[[Task], Result]], tasks: Iterable[Task]
    ) -> Generator[Result, None, None]:
        """The result of each task, in order. Tasks are drawn only a little ahead of need.

        Each worker calls `make_worker` once, for a function of its own that does a task. If that
        has a `close` method, it is called at the end. If it has `cancel`, another thread calls
        that when the caller stops early: close the generator to do so. Searches then end too.
        """
        if self._cluster is not None:
            return _map_on_threads(self._cluster.share(make_worker), tasks, self.count)
        if self.is_inline:
            return _map_inline(make_worker, tasks)
        return _map_on_threads(make_worker, tasks, self.count)


def _map_inline(
    make_worker: Callable[[], Callable[[Task], Result]], tasks: Iterable[Task]
) -> Generator[Result, None, None]:
    worker = make_worker()
    try:
        yield from map(worker, tasks)
    finally:
        call_if_present(worker, "close")


def _map_on_threads(
    make_worker: Callable[[], Callable[[Task], Result]], tasks: Iterable[Task], count: int
) -> Generator[Result, None, None]:
    waiting: queue.SimpleQueue[tuple[Task, Future[Result]] | None] = queue.SimpleQueue()
    pending: deque[Future[Result]] = deque()
    workers: list[Any] = []
    threads: list[threading.Thread] = []
    stop = Stop()

    def serve() -> None:
        worker = None
        while (job := waiting.get()) is not None:
            task, future = job
            if not future.set_running_or_notify_cancel():
                continue
            try:
                if worker is None:
                    workers.append(worker := stop.run(make_worker))
                future.set_result(stop.run(worker, task))
            except BaseException as error:
                future.set_exception(error)
        call_if_present(worker, "close")

    # At first one task each, so that whoever makes the tasks can learn from the first results.
    ahead = count
    try:
        for task in tasks:
            pending.append(Future())
            waiting.put((task, pending[-1]))
            if len(threads) < count:
                # A daemon, because nothing can stop a thread while it compiles.
                thread = threading.Thread(target=serve, daemon=True)
                try:
                    thread.start()
                    threads.append(thread)
                except RuntimeError:
                    if not threads:
                        raise
                    # The system has no more, and those that started give the same results.
                    count = len(threads)
            if len(pending) >= ahead:
                yield pending[0].result()
                pending.popleft()
                ahead = min(ahead + 1, _TASKS_AHEAD * count)
        while pending:
            yield pending[0].result()
            pending.popleft()
    finally:
        unfinished = [each for each in pending if not each.cancel() and not each.done()]
        stop.set()
        for _ in threads:
            waiting.put(None)
        for worker in workers if unfinished else ():
            call_if_present(worker, "cancel")
        deadline = time.monotonic() + _SECONDS_TO_STOP
        for thread in threads:
            thread.join(max(deadline - time.monotonic(), 0) if unfinished else None)
