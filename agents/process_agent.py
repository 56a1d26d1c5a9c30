"""Agents that run in child processes, and the ways in which an agent can fail."""

from typing import Any, Literal, NamedTuple, Protocol

import numpy as np

from plyground.agents.agent import Agent
from plyground.envs.arrays import Words
from plyground.envs.engine.opponents import Turns
from plyground.support.console import printable
from plyground.support.errors import PlygroundError
from plyground.support.processes import ProcessGroup

Fault = Literal["error", "illegal", "timeout", "died", "resigned"]
# An agent that calls `sys.exit` has failed like any other. Ctrl-C is not its fault.
AGENT_FAILURES = (Exception, SystemExit)

# With no limit set, an agent that is silent for this long is taken to have hung.
HANG_SECONDS = 60.0
_LONGEST_REASON = 300


class Offence(NamedTuple):
    seat: int
    fault: str
    reason: str


class AgentError(PlygroundError):
    """An agent failed. In a match it forfeits the game."""

    def __init__(self, fault: Fault, reason: str) -> None:
        super().__init__(fault, reason)
        self.fault = fault
        self.reason = " ".join(printable(reason).split())[:_LONGEST_REASON].rstrip()

    def __str__(self) -> str:
        return self.reason


def as_agent_error(error: BaseException) -> AgentError:
    if isinstance(error, AgentError):
        return error
    return AgentError("error", f"raised {type(error).__name__}: {error}".removesuffix(": "))


class Link(Protocol):
    """A process, and the pipes to it."""

    def close(self) -> object: ...


class ProcessAgent(Agent):
    """An agent in a process of its own, which starts when needed, and again after a failure.

    Attributes:
        timeout: Seconds to wait for a move.
        takes_batches: Known once the agent is prepared.
        nanoseconds: How long the last move took in that process.
        least_memory: The bytes that its process can be expected to need, at the least.
    """

    timeout: float = HANG_SECONDS
    nanoseconds: int = 0
    takes_batches: bool = False
    least_memory: int = 10 << 20
    _group: ProcessGroup | None = None
    _link: "Link | None" = None

    def launch(self) -> None:
        """Start the process without waiting for it, so that several can load at once."""

    def answer(self, turns: Turns) -> tuple[Words, Words]:
        """The actions, and a row of nanoseconds and nodes for each."""
        action = self.act(turns.observations[0], turns.masks[0])
        return np.array([action]), np.array([[self.nanoseconds, 0]])

    def kill(self) -> None:
        """End the process at once, from any thread. Whoever waits for it gets an `AgentError`."""
        if (group := self._group) is not None:
            group.kill()

    def _stop(self) -> None:
        link, group, self._link, self._group = self._link, self._group, None, None
        if group is not None:
            group.close()
        if link is not None:
            link.close()

    def __getstate__(self) -> dict[str, Any]:
        """A copy starts a process of its own."""
        return vars(self) | {"_group": None, "_link": None}
