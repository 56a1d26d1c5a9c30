"""From what users write for `opponent` to the agents that an env plays against."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from plyground.agents.agent import Agent
from plyground.agents.policy import PolicyAgent
from plyground.agents.registry import make_agent
from plyground.agents.threaded import ThreadedAgent
from plyground.envs.errors import PlygroundError, check_number
from plyground.envs.game import Game


@dataclass(frozen=True)
class AgentRecruiter:
    game: Game
    workers: int

    def weigh(self, opponent: Any) -> list[tuple[object, float]]:
        if self.game.players == 1:
            if opponent is None or (isinstance(opponent, str) and opponent == "random"):
                return []
            raise PlygroundError(f"{self.game.name} has one player, so it takes no opponent")
        return read_pool(opponent)

    def recruit(self, member: Any) -> Agent:
        agent = make_agent(member, self.game)
        # A user's object is never split between threads: its clones would miss later changes to it.
        is_ours = agent is not member and agent.stateless
        if is_ours and isinstance(agent, PolicyAgent) and self.workers > 1:
            return ThreadedAgent(agent, self.workers)
        return agent


def read_pool(opponent: Any) -> list[tuple[object, float]]:
    """Read an agent or spec; a list of them, or of pairs with weights; or a dict to weights."""
    if isinstance(opponent, Mapping):
        listed = list(opponent.items())
    else:
        is_pool = isinstance(opponent, list | tuple) and not _is_pair(opponent)
        members = opponent if is_pool else [opponent]
        listed = [each if _is_pair(each) else (each, 1) for each in members]
    weighted = [(each, check_number("a weight", weight, 0)) for each, weight in listed]
    if not any(weight for _, weight in weighted):
        raise PlygroundError("a pool of opponents needs a member with a weight above 0")
    return [(member, weight) for member, weight in weighted if weight]


def _is_pair(entry: object) -> bool:
    return (
        isinstance(entry, list | tuple)
        and len(entry) == 2
        and not isinstance(entry[1], str | Agent | list | tuple)
    )
