"""Agents that are kept between requests, because making one may load weights or solve a game."""

import contextlib
import threading
from collections.abc import Hashable, Iterator

from plyground.agents.agent import Agent
from plyground.agents.registry import make_agent
from plyground.envs.game import Game

MOST_IDLE = 8


class AgentPool:
    """An agent is lent to one request at a time and reset for it, so tabs never meet in one."""

    def __init__(self) -> None:
        self._idle: list[tuple[Hashable, Agent]] = []
        self._lock = threading.Lock()

    @contextlib.contextmanager
    def lend(self, spec: str, game: Game, seed: int, edition: int = 0) -> Iterator[Agent]:
        """An agent of another `edition` has stale weights, and is not used again."""
        key = (spec, game, edition)
        agent = self._take(key) or make_agent(spec, game)
        agent.reset(seed)
        yield agent
        with self._lock:
            self._idle = [(key, agent), *self._idle[: MOST_IDLE - 1]]

    def _take(self, key: Hashable) -> Agent | None:
        with self._lock:
            for index, (kept, _) in enumerate(self._idle):
                if kept == key:
                    return self._idle.pop(index)[1]
        return None
