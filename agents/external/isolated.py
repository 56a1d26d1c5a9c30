"""Any agent, moved to a process of its own, where a hang or a crash harms nothing else."""

import contextlib
import copy
import multiprocessing
import os
import pickle
import signal
import subprocess
import sys
import time
from multiprocessing.connection import Connection
from typing import Any, NoReturn, Self

import cloudpickle
import numpy as np
from numba.core.compiler_lock import global_compiler_lock

from plyground.agents.agent import Agent
from plyground.agents.external.host import serve
from plyground.agents.process_agent import (
    HANG_SECONDS,
    STARTING,
    AgentError,
    ProcessAgent,
    ProcessGroup,
    describe_exit,
)
from plyground.agents.registry import make_agent
from plyground.envs.arrays import Array, Words
from plyground.envs.engine.opponents import Turns
from plyground.envs.game import Game

# Unlike `multiprocessing`, this never runs the user's script again, so that needs no guard.
_HOST = (
    "import sys; sys.path[:] = sys.argv[2:]; "
    "from plyground.agents.external.host import serve_pickled; serve_pickled(int(sys.argv[1]))"
)
# Matches already use every core.
_ONE_THREAD = {"OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1", "MKL_NUM_THREADS": "1"}
_SECONDS_TO_START, _SECONDS_TO_CLOSE, _SECONDS_BETWEEN_LOOKS = 300.0, 5.0, 0.25
_STANDARD_OUTPUT, _STANDARD_ERROR = 1, 2


class _Child:
    """A running host: a new interpreter, or if there is no `payload`, a fork of this one."""

    def __init__(
        self, group: ProcessGroup, payload: bytes | None, agent: str | Agent, game: Game
    ) -> None:
        self._process: subprocess.Popen[bytes] | None = None
        self._status: int | None = None
        with STARTING:
            self.connection, far_end = multiprocessing.Pipe()
            with far_end:
                if payload is None:
                    self._id = _fork(group, far_end, agent, game)
                    return
                self._process = subprocess.Popen(
                    [sys.executable, "-c", _HOST, str(far_end.fileno()), *map(str, sys.path)],
                    stdin=subprocess.DEVNULL,
                    stdout=_STANDARD_ERROR,
                    env=_ONE_THREAD | dict(os.environ),
                    pass_fds=[far_end.fileno()],
                    process_group=group.id,
                )
                self._id = self._process.pid

    def status(self, wait: bool = False) -> int | None:
        """The exit status, or None while it runs."""
        if self._process is not None:
            return self._process.wait() if wait else self._process.poll()
        if self._status is None:
            ended, status = os.waitpid(self._id, 0 if wait else os.WNOHANG)
            self._status = os.waitstatus_to_exitcode(status) if ended else None
        return self._status

    def receive(self, seconds: float) -> Any:
        deadline = time.monotonic() + seconds
        with contextlib.suppress(EOFError, ConnectionError):
            # The agent's own children may hold the pipe open after it has died.
            while not self.connection.poll(min(seconds, _SECONDS_BETWEEN_LOOKS)):
                if self.status() is not None:
                    raise EOFError
                if time.monotonic() >= deadline:
                    raise AgentError("timeout", f"gave no answer within {seconds:g} s")
            return self.connection.recv()
        raise AgentError("died", f"its process ended with {describe_exit(self.close())}")

    def close(self) -> int:
        if self.status() is None:
            os.kill(self._id, signal.SIGKILL)
        self.connection.close()
        return self.status(wait=True) or 0


def _fork(group: ProcessGroup, connection: Connection, agent: str | Agent, game: Game) -> int:
    sys.stdout.flush()
    # The child could never compile if another thread held this lock.
    with global_compiler_lock:
        child = os.fork()
    if child == 0:
        _serve_in_fork(group, connection, agent, game)
    return child


def _serve_in_fork(
    group: ProcessGroup, connection: Connection, agent: str | Agent, game: Game
) -> NoReturn:
    try:
        os.setpgid(0, group.id)
        os.dup2(_STANDARD_ERROR, _STANDARD_OUTPUT)
        sys.stdout = sys.stderr = open(_STANDARD_ERROR, "w", buffering=1, closefd=False)  # noqa: SIM115
        if "torch" in sys.modules:
            # Its pool of threads does not survive a fork.
            sys.modules["torch"].set_num_threads(1)
        serve(connection, lambda: make_agent(agent, game))
    finally:
        os._exit(0)


class IsolatedAgent(ProcessAgent):
    """Stands in for an agent or a spec. The process gets a copy, and the original never moves."""

    _link: _Child | None = None
    _is_ready = _listens = False

    def __init__(self, agent: str | Agent, game: Game) -> None:
        super().__init__(game)
        self._original = agent
        self._payload: bytes | None = None
        with contextlib.suppress(Exception):
            self._payload = cloudpickle.dumps((agent, game))

    def clone(self) -> Self:
        twin = copy.copy(self)
        twin._original = self._original
        return twin

    def __getstate__(self) -> dict[str, Any]:
        """An object that is in the payload is not sent a second time."""
        state = super().__getstate__()
        is_packed = self._payload is not None and isinstance(self._original, Agent)
        return state | {"_original": ""} if is_packed else state

    def launch(self) -> None:
        if self._link is None:
            self._group, self._is_ready = ProcessGroup(), False
            self._link = _Child(self._group, self._payload, self._original, self.game)

    def prepare(self) -> None:
        self.launch()
        if self._is_ready:
            return
        greeting = self._exchange(self._payload, _SECONDS_TO_START)
        if greeting is None and self._original != "":
            # It was pickled by a name that a new interpreter cannot import.
            self._stop()
            self._payload = None
            self.prepare()
        elif isinstance(greeting, tuple):
            self.takes_batches, self.needs_states, self._listens = greeting
            self._is_ready = True
        else:
            self._stop()
            raise greeting or AgentError("error", "its class cannot be imported by the workers")

    def act(self, observation: Array, action_mask: Array) -> int:
        return int(self.answer(Turns(observation[None], action_mask[None], None))[0][0])

    def answer(self, turns: Turns) -> tuple[Words, Words]:
        actions, costs = self._ask(self.timeout, "answer", *turns)
        return np.array(actions), np.array(costs)

    def reset(self, seed: int | None = None) -> None:
        super().reset(seed)
        request = "reset" if seed is None else "start_game"
        self._ask(max(self.timeout, HANG_SECONDS), request, seed)

    def observe(self, player: int, action: int) -> None:
        if self._listens:
            self._ask(self.timeout, "observe", player, action)

    def close(self) -> None:
        if self._link is not None and self._is_ready:
            with contextlib.suppress(AgentError):
                self._ask(_SECONDS_TO_CLOSE, "close")
        self._stop()

    def _ask(self, seconds: float, *request: object) -> Any:
        self.prepare()
        # A state brings its game along, whose class may have no name to be imported by.
        dumps = cloudpickle.dumps if self.needs_states else pickle.dumps
        reply = self._exchange(dumps(request), seconds)
        if isinstance(reply, AgentError):
            raise reply
        return reply

    def _exchange(self, message: bytes | None, seconds: float) -> Any:
        assert self._link is not None
        try:
            if message is not None:
                with contextlib.suppress(ConnectionError):
                    self._link.connection.send_bytes(message)
            return self._link.receive(seconds)
        except BaseException:
            self._stop()
            raise
