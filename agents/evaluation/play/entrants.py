"""Turning specs and objects into the agents that each worker plays with."""

import contextlib
from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

from plyground.agents import fingerprint
from plyground.agents.agent import Agent
from plyground.agents.evaluation.play.schedule import Schedule
from plyground.agents.evaluation.play.worker import MatchWorker
from plyground.agents.process_agent import ProcessAgent
from plyground.agents.registry import make_agent
from plyground.envs.game import Game
from plyground.support.errors import PlygroundError
from plyground.support.processes import free_memory
from plyground.support.spec import parse_spec
from plyground.support.threads import core_count

# How long past `move_time` a process may stay silent before it is ended.
_GRACE_SECONDS = 1.0
# More than one, since agents may spend their time waiting for a server.
_PROCESSES_A_CORE = 4
# Libraries and tables take a process well beyond its `least_memory`.
_MEMORY_MARGIN = 4


def name_of(agent: str | Agent) -> str:
    if not isinstance(agent, Agent):
        return str(agent).strip()
    _check_name(name := str(agent.name).strip())
    return name


def _check_name(name: object) -> None:
    if not isinstance(name, str) or not name.strip() or not name.isprintable():
        raise PlygroundError(f"an agent's name must be one line of text, not {name!r}")


def distinct_names(agents: Iterable[str | Agent]) -> tuple[str, ...]:
    """Each agent's name, with a number after one that is taken."""
    names: list[str] = []
    for agent in agents:
        name, number = name_of(agent), 1
        while name in names:
            number += 1
            name = f"{name_of(agent)} #{number}"
        names.append(name)
    return tuple(names)


def name_agents(
    agents: Iterable[str | Agent] | Mapping[str, str | Agent],
) -> dict[str, str | Agent]:
    if isinstance(agents, str) or not isinstance(agents, Iterable):
        raise PlygroundError(f"agents must be a list, or a mapping from names, not {agents!r}")
    if not isinstance(agents, Mapping):
        listed = list(agents)
        return dict(zip(distinct_names(listed), listed, strict=True))
    for name in agents:
        _check_name(name)
    return dict(agents)


class _Entrant(NamedTuple):
    """`is_copied`: a worker plays a clone. `is_borrowed`: the agent is the caller's to close."""

    agent: Agent
    is_copied: bool
    is_borrowed: bool


class Entrants:
    """Makes a `MatchWorker` for each worker.

    The package's own agents play in the worker's thread. Users' code gets a process, and so does
    every agent under a `move_time`, since only a process can be stopped. The exception is a user's
    object in a match on the calling thread (`inline`), which plays as it is.
    """

    def __init__(self, schedule: Schedule, given: Sequence[str | Agent], inline: bool) -> None:
        self._schedule, self._inline = schedule, inline
        self._entrants: list[_Entrant] = []
        for index, agent in enumerate(given):
            is_repeat = any(agent is other for other in given[:index])
            self._entrants.append(self._admit(agent, is_repeat))

    def _admit(self, given: str | Agent, is_repeat: bool) -> _Entrant:
        limit = self._schedule.move_time
        if isinstance(given, str) and _names_a_module(given):
            return self._isolate(given)
        agent = make_agent(given, self._schedule.game)
        is_borrowed = agent is given
        if isinstance(agent, ProcessAgent) and limit is not None:
            return self._hold_to_limit(agent.clone())
        is_copied = not self._inline or (is_borrowed and is_repeat)
        is_foreign = not type(agent).__module__.startswith("plyground.")
        if limit is not None or (is_foreign and (is_copied or not is_borrowed)):
            return self._isolate(agent)
        return _Entrant(agent, is_copied, is_borrowed)

    def _isolate(self, agent: str | Agent) -> _Entrant:
        from plyground.agents.external.isolated import IsolatedAgent

        return self._hold_to_limit(IsolatedAgent(agent, self._schedule.game))

    def _hold_to_limit(self, agent: ProcessAgent) -> _Entrant:
        if self._schedule.move_time is not None:
            agent.timeout = self._schedule.move_time + _GRACE_SECONDS
        return _Entrant(agent, is_copied=True, is_borrowed=False)

    def workers_that_fit(self, wanted: int) -> int:
        """Each worker starts a process for every such agent, and this machine must hold them."""
        agents = [
            agent
            for index, (agent, _, _) in enumerate(self._entrants)
            if isinstance(agent, ProcessAgent)
            for _ in range(self._schedule.most_seats(index))
        ]
        if not agents:
            return wanted
        needed, free = sum(agent.least_memory for agent in agents), free_memory()
        if needed > free:
            raise PlygroundError(
                f"the processes of {len(agents)} agents need at least {needed >> 20:,} MB of "
                f"memory, and {free >> 20:,} MB are free: enter fewer agents at once"
            )
        by_cores = max(core_count(), _PROCESSES_A_CORE * core_count() // len(agents))
        return max(min(wanted, by_cores, free // (_MEMORY_MARGIN * needed)), 1)

    def __call__(self) -> MatchWorker:
        agents, owned = [], []
        for agent, is_copied, is_borrowed in self._entrants:
            agents.append(agent.clone() if is_copied else agent)
            if is_copied or not is_borrowed:
                owned.append(agents[-1])
        return MatchWorker(self._schedule, agents, owned)


def fingerprints(game: Game, agents: Sequence[str | Agent]) -> list[str | None]:
    """The game's, and then each agent's."""
    return [fingerprint.of_game(game), *(_fingerprint(each, game) for each in agents)]


def _fingerprint(agent: str | Agent, game: Game) -> str | None:
    if not isinstance(agent, str):
        return fingerprint.of_object(agent)
    # It may be meant for another machine. If it has to play here, that will report the cause.
    with contextlib.suppress(PlygroundError):
        if _names_a_module(agent):
            from plyground.agents.external.isolated import IsolatedAgent

            with contextlib.closing(IsolatedAgent(agent, game)) as isolated:
                return isolated.fingerprint()
        with contextlib.closing(make_agent(agent, game)) as made:
            return fingerprint.of_spec(made)
    return None


def _names_a_module(spec: str) -> bool:
    """Whether the spec is a user's class that another process can import for itself."""
    name, options = parse_spec(spec)
    return name == "python" and not options.get("class", "").startswith("__main__.")
