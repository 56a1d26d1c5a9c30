"""Workers on a Ray cluster. Ray is an optional extra, imported only here."""

import contextlib
import logging
import os
import queue
import socket
from collections.abc import Callable
from typing import Any
from urllib.parse import urlsplit

import cloudpickle

from plyground.support.errors import PlygroundError
from plyground.support.threads import call_if_present

# How often a task is tried, each time in a new process, when the process or its machine is lost.
_ATTEMPTS = 3
_SECONDS_TO_CONNECT = 10
_LOOPBACK = ("127.0.0.1", "::1", "localhost")


class Cluster:
    """A connection to a running cluster, and the actors that have been started on it."""

    def __init__(self, address: str) -> None:
        host, port = _split_address(address)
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
        self.cores = max(int(ray.cluster_resources().get("CPU", 0)), 1)
        self._actor_class = ray.remote(num_cpus=1)(_Host)
        self._idle: queue.SimpleQueue[Any] = queue.SimpleQueue()

    def share(self, make_worker: Callable[[], Any]) -> Callable[[], Any]:
        """What makes, in a local thread, a stand-in for a worker that runs on the cluster."""
        # As plain bytes: Ray would hand over arrays read-only, and scratch space is written to.
        try:
            payload = self.ray.put(cloudpickle.dumps(make_worker))
        except Exception as error:
            raise PlygroundError(f"cannot send the work to Ray: {error}") from error
        return lambda: _StandIn(self, payload)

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

    def begin(self, payload: bytes) -> None:
        self.worker = cloudpickle.loads(payload)()

    def work(self, task: object) -> bytes:
        result: bytes = cloudpickle.dumps(self.worker(task))
        return result

    def end(self) -> None:
        call_if_present(self.worker, "close")
        self.worker = None


class _StandIn:
    def __init__(self, cluster: Cluster, payload: object) -> None:
        self._cluster, self._ray, self._payload = cluster, cluster.ray, payload
        self._actor: Any = None
        self._is_cancelled = False

    def __call__(self, task: object) -> Any:
        ray, loss = self._ray, ""
        for _ in range(_ATTEMPTS):
            if self._is_cancelled:
                break
            try:
                if self._actor is None:
                    self._actor = self._cluster.take_actor()
                    ray.get(self._actor.begin.remote(self._payload))
                return cloudpickle.loads(ray.get(self._actor.work.remote(task)))
            except ray.exceptions.RayTaskError as error:
                raise error.cause from None
            except ray.exceptions.RayActorError as error:
                self._actor, loss = None, str(error).strip().splitlines()[-1]
        raise PlygroundError(f"a Ray worker was lost {_ATTEMPTS} times over: {loss}")

    def cancel(self) -> None:
        self._is_cancelled = True
        if (actor := self._actor) is not None:
            self._ray.kill(actor)

    def close(self) -> None:
        if self._actor is not None and not self._is_cancelled:
            with contextlib.suppress(self._ray.exceptions.RayError):
                self._ray.get(self._actor.end.remote())
                self._cluster.give_back(self._actor)
