"""The far side of an `IsolatedAgent`: a process that holds one agent and answers requests."""

import contextlib
import os
import pickle
import sys
import traceback
from collections.abc import Callable
from typing import IO, Any

import numpy as np

from plyground.agents.agent import Agent
from plyground.agents.calling import ask, start_game, takes_batches
from plyground.agents.fingerprint import of_spec
from plyground.agents.process_agent import AGENT_FAILURES, AgentError, as_agent_error
from plyground.agents.registry import make_agent
from plyground.envs.engine.opponents import Turns
from plyground.support.errors import PlygroundError, is_games_fault
from plyground.support.processes import RunsOnImportError, loading_work

# Ends whatever the interpreter printed as it started. Pickled replies follow.
MARKER = b"plyground host\n"
STANDARD_INPUT, STANDARD_OUTPUT, STANDARD_ERROR = range(3)


def _answer(agent: Agent, *fields: Any) -> tuple[list[int], list[list[int]]]:
    """In lists, which are pickled faster than small arrays."""
    turns = Turns(*fields)
    costs = np.zeros((len(turns.masks), 2), np.int64)
    return ask(agent, turns, costs).tolist(), costs.tolist()


def _as_reply(error: BaseException) -> BaseException:
    """The game's own fault stays that. A traceback cannot be pickled, so it goes as text."""
    if not is_games_fault(error):
        return as_agent_error(error)
    if type(error) is PlygroundError:
        return error
    report = "".join(traceback.format_exception(error)).rstrip()
    reply = RuntimeError(f"the game failed in an agent's process:\n{report}")
    reply.__notes__ = error.__notes__
    return reply


_REQUESTS: dict[str, Callable[..., Any]] = {
    "answer": _answer,
    "fingerprint": of_spec,
    "start_game": start_game,
}


def send(pipe: IO[bytes], message: object, dumps: Callable[[Any], bytes] = pickle.dumps) -> None:
    pipe.write(dumps(message))
    pipe.flush()


def serve_pickled() -> None:
    """Receive a game and an agent or its spec, and serve them. None says that they did not load."""
    # The pipes move out of the way of an agent that prints or reads.
    requests = os.fdopen(os.dup(STANDARD_INPUT), "rb")
    replies = os.fdopen(os.dup(STANDARD_OUTPUT), "wb")
    os.dup2(os.open(os.devnull, os.O_RDONLY), STANDARD_INPUT)
    os.dup2(STANDARD_ERROR, STANDARD_OUTPUT)
    replies.write(MARKER)
    payload = pickle.load(requests)
    try:
        with loading_work():
            agent, game = pickle.loads(payload)
    except RunsOnImportError as error:
        send(replies, AgentError("error", str(error)))
    except Exception:
        send(replies, None)
    else:
        serve(requests, replies, lambda: make_agent(agent, game))


def serve(requests: IO[bytes], replies: IO[bytes], make: Callable[[], Agent]) -> None:
    """Every reply is a result or an exception. The first says how to treat the agent."""
    try:
        with loading_work():
            agent = make()
        agent.prepare()
    except AGENT_FAILURES as error:
        is_plain = isinstance(error, PlygroundError) and not is_games_fault(error)
        send(replies, AgentError("error", str(error)) if is_plain else _as_reply(error))
        return
    listens = type(agent).observe is not Agent.observe
    send(replies, (takes_batches(agent), agent.needs_states, listens))
    with contextlib.suppress(EOFError, OSError):
        while True:
            request, *arguments = pickle.load(requests)
            reply = None
            try:
                if request in _REQUESTS:
                    reply = _REQUESTS[request](agent, *arguments)
                else:
                    getattr(agent, request)(*arguments)
            except AGENT_FAILURES as error:
                reply = _as_reply(error)
            # The process is ended without warning, which would lose what the agent printed.
            sys.stdout.flush()
            send(replies, reply)
