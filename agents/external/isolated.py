"""Any agent, moved to a process of its own, where a hang or a crash harms nothing else."""

import contextlib
import copy
import os
import pickle
import subprocess
import sys
import time
from collections.abc import Callable
from typing import IO, Any, NoReturn, Self

import cloudpickle
import numpy as np
from numba.core.compiler_lock import global_compiler_lock

from plyground.agents.agent import Agent
from plyground.agents.external.host import MARKER, STANDARD_ERROR, STANDARD_OUTPUT, send, serve
from plyground.agents.process_agent import HANG_SECONDS, AgentError, ProcessAgent
from plyground.agents.registry import make_agent
from plyground.envs.arrays import Array, Words
from plyground.envs.engine.opponents import Turns
from plyground.envs.game import Game
from plyground.support.processes import (
    STARTING,
    Output,
    ProcessGroup,
    check_may_start_workers,
    describe_exit,
)

# Unlike `multiprocessing`, this never runs the user's script again, so that needs no guard.
_HOST = (
    "import sys; sys.path[:] = sys.argv[1:]; "
    "from plyground.agents.external.host import serve_pickled; serve_pickled()"
)
# Matches already use every core.
_ONE_THREAD = {"OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1", "MKL_NUM_THREADS": "1"}
_SECONDS_TO_START, _SECONDS_TO_CLOSE = 300.0, 5.0
_INTERPRETER_BYTES = 100 << 20
_KILL = 9


class _Child:
    """A running host: a new interpreter, or if there is no `payload`, a fork of this one."""

    def __init__(
        self, group: ProcessGroup, payload: bytes | None, agent: str | Agent, game: Game
    ) -> None:
        self._process: subprocess.Popen[bytes] | None = None
        self._status: int | None = None
        with STARTING:
            (far_input, requests), (replies, far_output) = os.pipe(), os.pipe()
            self._requests, output = os.fdopen(requests, "wb"), os.fdopen(replies, "rb")
            with os.fdopen(far_input, "rb") as stdin, os.fdopen(far_output, "wb") as stdout:
                if payload is None:
                    self._id = _fork(group, stdin, stdout, agent, game)
                else:
                    command = [sys.executable, "-c", _HOST, *map(str, sys.path)]
                    environment = _ONE_THREAD | dict(os.environ)
                    self._process = group.start(
                        command, stdin=stdin, stdout=stdout, env=environment
                    )
                    self._id = self._process.pid
        self._replies = Output(output, _Replies(is_marked=payload is not None).read)

    def status(self, wait: bool = False) -> int | None:
        """The exit status, or None while it runs."""
        if self._process is not None:
            return self._process.wait() if wait else self._process.poll()
        if self._status is None:
            ended, status = os.waitpid(self._id, 0 if wait else os.WNOHANG)
            self._status = os.waitstatus_to_exitcode(status) if ended else None
        return self._status

    def exchange(self, message: object, dumps: Callable[[Any], bytes], seconds: float) -> Any:
        """Send the message, unless it is None, and return the reply."""
        if message is not None:
            with contextlib.suppress(OSError):
                send(self._requests, message, dumps)
        try:
            return self._replies.take(time.monotonic() + seconds, lambda: self.status() is not None)
        except TimeoutError:
            raise AgentError("timeout", f"gave no answer within {seconds:g} s") from None
        except EOFError:
            ending = describe_exit(self.close())
            raise AgentError("died", f"its process ended with {ending}") from None

    def close(self) -> int:
        if self.status() is None:
            with contextlib.suppress(OSError):
                os.kill(self._id, _KILL)
        self._replies.close()
        with contextlib.suppress(OSError):
            self._requests.close()
        return self.status(wait=True) or 0


class _Replies:
    def __init__(self, is_marked: bool) -> None:
        self._awaits_marker = is_marked

    def read(self, pipe: IO[bytes]) -> Any:
        while self._awaits_marker and (line := pipe.readline()):
            self._awaits_marker = not line.endswith(MARKER)
        return pickle.load(pipe)


def _fork(
    group: ProcessGroup, requests: IO[bytes], replies: IO[bytes], agent: str | Agent, game: Game
) -> int:
    sys.stdout.flush()
    # The child could never compile if another thread held this lock.
    with global_compiler_lock:
        child = os.fork()
    if child == 0:
        _serve_in_fork(group, requests, replies, agent, game)
    return child


def _serve_in_fork(
    group: ProcessGroup, requests: IO[bytes], replies: IO[bytes], agent: str | Agent, game: Game
) -> NoReturn:
    try:
        group.enter()
        os.dup2(STANDARD_ERROR, STANDARD_OUTPUT)
        sys.stdout = sys.stderr = open(STANDARD_ERROR, "w", buffering=1, closefd=False)  # noqa: SIM115
        if "torch" in sys.modules:
            # Its pool of threads does not survive a fork.
            sys.modules["torch"].set_num_threads(1)
        serve(requests, replies, lambda: make_agent(agent, game))
    finally:
        os._exit(0)


class IsolatedAgent(ProcessAgent):
    """Stands in for an agent or a spec. The process gets a copy, and the original never moves."""

    _link: _Child | None = None
    _is_ready = _listens = False

    def __init__(self, agent: str | Agent, game: Game) -> None:
        check_may_start_workers()
        super().__init__(game)
        self._original = agent
        self._payload: bytes | None = None
        with contextlib.suppress(Exception):
            self._payload = cloudpickle.dumps((agent, game))
        self.least_memory = _INTERPRETER_BYTES + len(self._payload or b"")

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
        if self._payload is None and not hasattr(os, "fork"):
            raise AgentError(
                "error",
                "it cannot be pickled for another process, and this system cannot fork: "
                "name it as python:class=module.Class, or use workers=1",
            )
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

    def fingerprint(self) -> str | None:
        found: str | None = self._ask(_SECONDS_TO_START, "fingerprint")
        return found

    def close(self) -> None:
        if self._link is not None and self._is_ready:
            with contextlib.suppress(AgentError):
                self._ask(_SECONDS_TO_CLOSE, "close")
        self._stop()

    def _ask(self, seconds: float, *request: object) -> Any:
        self.prepare()
        reply = self._exchange(request, seconds)
        if isinstance(reply, Exception):
            raise reply
        return reply

    def _exchange(self, message: object, seconds: float) -> Any:
        assert self._link is not None
        try:
            # A state brings its game along, whose class may have no name to be imported by.
            dumps = cloudpickle.dumps if self.needs_states else pickle.dumps
            return self._link.exchange(message, dumps, seconds)
        except BaseException:
            self._stop()
            raise
