"""Workers on a Ray cluster. Ray is an optional extra, imported only here."""

import contextlib
import logging
import os
import queue
import socket
import time
from collections.abc import Callable
from concurrent.futures import CancelledError
from typing import Any
from urllib.parse import urlsplit

import cloudpickle

from plyground.support.errors import PlygroundError
from plyground.support.processes import check_may_start_workers, loading_work
from plyground.support.threads import call_if_present

# How often a task is tried, each time in a new process, when the process or its machine is lost.
_ATTEMPTS = 3
_SECONDS_TO_CONNECT = 10
# How long to wait with no worker at all. A cluster that has no CPU may be starting its first node.
_SECONDS_FOR_A_CPU, _SECONDS_FOR_A_NODE = 30, 600
_SECONDS_BETWEEN_LOOKS = 0.05
_LOOPBACK = ("127.0.0.1", "::1", "localhost")


class Cluster:
    """A connection to a running cluster, and the actors that have been started on it."""

    def __init__(self, address: str) -> None:
        host, port = _split_address(address)
        check_may_start_workers()
        os.environ.setdefault("RAY_USAGE_STATS_ENABLED", "0")
        if host in _LOOPBACK:
            # Otherwise Ray looks for this machine's outward address, and connects to that instead.
            os.environ.setdefault("RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER", "0")
        try:
            import ray
        except ImportError:
            raise PlygroundError("Ray is not installed: pip install 'plyground[ray]'") from None
        self.ray = ray
        self._is_ours = not ray.is_initialized()
        if self._is_ours:
            try:
                if host is not None:
                    # Ray itself would keep trying for minutes.
                    socket.create_connection((host, port), _SECONDS_TO_CONNECT).close()
                ray.init(address, logging_level=logging.ERROR, log_to_driver=False)
            except (OSError, ValueError, RuntimeError, ray.exceptions.RayError) as error:
                raise PlygroundError(f"cannot join Ray at {address}: {error}") from None
        # All of them, since one that is taken now may come free while the work goes on.
        cpus = int(ray.cluster_resources().get("CPU", 0))
        self.cores = max(cpus, 1)
        self.patience = _SECONDS_FOR_A_CPU if cpus else _SECONDS_FOR_A_NODE
        self._actor_class = ray.remote(num_cpus=1)(_Host)
        self._idle: queue.SimpleQueue[Any] = queue.SimpleQueue()

    def share(self, make_worker: Callable[[], Any]) -> Callable[[], Any]:
        """What makes, in a local thread, a stand-in for a worker that runs on the cluster."""
        # As plain bytes: Ray would hand over arrays read-only, and scratch space is written to.
        try:
            payload = self.ray.put(cloudpickle.dumps(make_worker))
        except Exception as error:
            raise PlygroundError(f"cannot send the work to Ray: {error}") from error
        team = _Team(payload)
        return lambda: _StandIn(self, team)

    def take_actor(self) -> Any:
        try:
            return self._idle.get_nowait()
        except queue.Empty:
            return self._actor_class.remote()

    def give_back(self, actor: Any) -> None:
        self._idle.put(actor)

    def close(self) -> None:
        while not self._idle.empty():
            self.ray.kill(self._idle.get())
        if self._is_ours:
            self.ray.shutdown()


def _split_address(address: str) -> tuple[str | None, int]:
    if address == "auto":
        return None, 0
    with contextlib.suppress(ValueError, TypeError):
        parts = urlsplit(address if "://" in address else f"//{address}")
        if parts.hostname and parts.port and parts.scheme in ("", "ray"):
            return parts.hostname, parts.port
    raise PlygroundError(f"a Ray address is HOST:PORT, ray://HOST:PORT or auto, not {address!r}")


class _Host:
    """The actor: it holds one worker at a time."""

    worker: Any = None

    def answer(self) -> None:
        """Returns once Ray has found a CPU for the actor."""

    def work(self, payload: list[Any], task: object) -> bytes:
        """In a list, the payload's reference stays unfetched."""
        if self.worker is None:
            import ray

            with loading_work():
                make_worker = cloudpickle.loads(ray.get(payload[0]))
            self.worker = make_worker()
        result: bytes = cloudpickle.dumps(self.worker(task))
        return result

    def end(self) -> None:
        call_if_present(self.worker, "close")
        self.worker = None


class _Team:
    """The actors of one map that have started. Any stand-in may use one that is idle."""

    def __init__(self, payload: object) -> None:
        self.payload = payload
        self.started: list[Any] = []
        self.idle: queue.SimpleQueue[Any] = queue.SimpleQueue()


class _StandIn:
    """Asks for one more actor, but gives no task to it until it starts, which may be never."""

    def __init__(self, cluster: Cluster, team: _Team) -> None:
        self._cluster, self._ray, self._team = cluster, cluster.ray, team
        self._starting: list[tuple[Any, Any]] = []
        self._at_work: Any = None
        self._is_cancelled = False
        self._ask_for_actor()

    def __call__(self, task: object) -> Any:
        ray, team, loss = self._ray, self._team, ""
        for _ in range(_ATTEMPTS):
            actor = self._at_work = self._wait_for_actor()
            try:
                result = ray.get(actor.work.remote([team.payload], task))
            except ray.exceptions.RayTaskError as error:
                team.idle.put(actor)
                raise error.cause from None
            except ray.exceptions.RayError as error:
                # Its process or its node died, or Ray ended it for want of memory.
                team.started.remove(actor)
                ray.kill(actor)
                loss = f"{type(error).__name__}: {error}".splitlines()[0]
                if not self._is_cancelled:
                    self._ask_for_actor()
            else:
                team.idle.put(actor)
                return cloudpickle.loads(result)
            finally:
                self._at_work = None
        raise PlygroundError(f"a Ray worker was lost {_ATTEMPTS} times over: {loss}")

    def _ask_for_actor(self) -> None:
        actor = self._cluster.take_actor()
        self._starting.append((actor, actor.answer.remote()))

    def _wait_for_actor(self) -> Any:
        team, patience = self._team, self._cluster.patience
        deadline = time.monotonic() + patience
        while not self._is_cancelled:
            if self._starting and self._ray.wait([self._starting[0][1]], timeout=0)[0]:
                team.started.append(actor := self._starting.pop(0)[0])
                return actor
            with contextlib.suppress(queue.Empty):
                return team.idle.get(timeout=_SECONDS_BETWEEN_LOOKS)
            if team.started:
                deadline = time.monotonic() + patience
            elif time.monotonic() > deadline:
                raise PlygroundError(
                    f"Ray started no worker within {patience} s, as the cluster has no free CPU: "
                    "end one of its other jobs, or add a node"
                )
        raise CancelledError

    def cancel(self) -> None:
        self._is_cancelled = True
        if (actor := self._at_work) is not None:
            self._ray.kill(actor)

    def close(self) -> None:
        for actor, _ in self._starting:
            self._ray.kill(actor)
        with contextlib.suppress(queue.Empty):
            while True:
                actor = self._team.idle.get_nowait()
                with contextlib.suppress(self._ray.exceptions.RayError):
                    self._ray.get(actor.end.remote())
                    self._cluster.give_back(actor)
