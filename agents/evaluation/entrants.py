"""Turning specs and objects into the agents that each worker plays with."""

from collections.abc import Sequence

from plyground.agents.agent import Agent
from plyground.agents.evaluation.referee import Referee
from plyground.agents.evaluation.schedule import Schedule
from plyground.agents.registry import make_agent


def name_of(agent: str | Agent) -> str:
    return agent.name if isinstance(agent, Agent) else str(agent).strip()


class Entrants:
    """Makes a `Referee` for each worker."""

    def __init__(self, schedule: Schedule, given: Sequence[str | Agent], inline: bool) -> None:
        self._schedule = schedule
        self._agents = [make_agent(agent, schedule.game) for agent in given]
        self._in_place = [
            inline and all(agent is not other for other in self._agents[:index])
            for index, agent in enumerate(self._agents)
        ]
        self._borrowed = [isinstance(agent, Agent) for agent in given]

    def __call__(self) -> Referee:
        agents, owned = [], []
        for agent, in_place, borrowed in zip(
            self._agents, self._in_place, self._borrowed, strict=True
        ):
            agents.append(agent if in_place else agent.clone())
            if not (in_place and borrowed):
                owned.append(agents[-1])
        return Referee(self._schedule, agents, owned)
