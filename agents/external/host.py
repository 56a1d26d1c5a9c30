"""The far side of an `IsolatedAgent`: a process that holds one agent and answers requests."""

import contextlib
import pickle
import sys
from collections.abc import Callable
from multiprocessing.connection import Connection
from typing import Any

import numpy as np

from plyground.agents.agent import Agent
from plyground.agents.calling import ask, start_game, takes_batches
from plyground.agents.process_agent import AGENT_FAILURES, AgentError, as_agent_error
from plyground.agents.registry import make_agent
from plyground.envs.engine.opponents import Turns
from plyground.support.errors import PlygroundError


def _answer(agent: Agent, *fields: Any) -> tuple[list[int], list[list[int]]]:
    """In lists, which are pickled faster than small arrays."""
    turns = Turns(*fields)
    costs = np.zeros((len(turns.masks), 2), np.int64)
    return ask(agent, turns, costs).tolist(), costs.tolist()


_REQUESTS: dict[str, Callable[..., Any]] = {"answer": _answer, "start_game": start_game}


def serve_pickled(descriptor: int) -> None:
    """Receive a game and an agent or its spec, and serve them. None says that they did not load."""
    connection = Connection(descriptor)
    payload = connection.recv_bytes()
    try:
        agent, game = pickle.loads(payload)
    except Exception:
        connection.send(None)
        return
    serve(connection, lambda: make_agent(agent, game))


def serve(connection: Connection, make: Callable[[], Agent]) -> None:
    """Every reply is a result or an `AgentError`. The first says how to treat the agent."""
    try:
        agent = make()
        agent.prepare()
    except AGENT_FAILURES as error:
        is_plain = isinstance(error, PlygroundError)
        connection.send(AgentError("error", str(error)) if is_plain else as_agent_error(error))
        return
    listens = type(agent).observe is not Agent.observe
    connection.send((takes_batches(agent), agent.needs_states, listens))
    with contextlib.suppress(EOFError, ConnectionError):
        while True:
            request, *arguments = connection.recv()
            reply = None
            try:
                if request in _REQUESTS:
                    reply = _REQUESTS[request](agent, *arguments)
                else:
                    getattr(agent, request)(*arguments)
            except AGENT_FAILURES as error:
                reply = as_agent_error(error)
            # The process is ended without warning, which would lose what the agent printed.
            sys.stdout.flush()
            connection.send(reply)
