"""An env's opponents: building them from what users write, and sharing their games over threads."""

import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np

from plyground.agents.agent import Agent
from plyground.agents.calling import ask_or_refuse, is_all_kernel, start_game
from plyground.agents.compiled_agent import UNMETERED, CompiledAgent
from plyground.agents.registry import make_agent
from plyground.envs.arrays import Array, Words
from plyground.envs.engine.opponents import Turns
from plyground.envs.game import Game
from plyground.support.errors import PlygroundError, check_number
from plyground.support.threads import share_out


@dataclass(frozen=True)
class AgentFactory:
    game: Game
    workers: int

    def weigh(self, opponent: Any) -> list[tuple[object, float]]:
        if self.game.players == 1:
            if opponent is None or (isinstance(opponent, str) and opponent == "random"):
                return []
            raise PlygroundError(f"{self.game.name} has one player, so it takes no opponent")
        return read_pool(opponent)

    def make_opponent(self, member: Any) -> Agent:
        agent = make_agent(member, self.game)
        # A user's object is never split between threads: its clones would miss later changes to it.
        is_ours = agent is not member and agent.stateless and not agent.needs_states
        if is_ours and isinstance(agent, CompiledAgent) and self.workers > 1:
            return ThreadedAgent(agent, self.workers)
        return agent

    start_game = staticmethod(start_game)

    def ask(self, agent: Agent, turns: Turns) -> Words:
        observations, masks, seeds, states = turns
        if states is None and seeds is not None and is_all_kernel(agent):
            # In a single env, checking the engine's own arrays would take a quarter of a step.
            return agent.act_unchecked(
                observations.reshape(len(masks), -1), masks, seeds, UNMETERED
            )
        return ask_or_refuse(agent, turns, "the opponent")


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


# With less than this to do, waking a thread costs more than it saves.
_SECONDS_A_THREAD = 3e-4


class ThreadedAgent(Agent):
    """A row's move depends on its own seed alone, so how the rows are split changes nothing."""

    stateless: ClassVar[bool] = True

    def __init__(self, agent: CompiledAgent, workers: int) -> None:
        super().__init__(agent.game)
        self.name = agent.name
        self._clones = [agent]
        self._workers = workers
        self._seconds_a_row = 0.0

    def act(self, observation: Array, action_mask: Array) -> int:
        return self._clones[0].act(observation, action_mask)

    def act_batch(
        self, observations: Array, action_masks: Array, seeds: Sequence[int] | Array | None = None
    ) -> Words:
        count = len(observations)
        if seeds is None or count < 2:
            return self._clones[0].act_batch(observations, action_masks, seeds)
        worthwhile = int(count * self._seconds_a_row / _SECONDS_A_THREAD)
        parts = max(min(worthwhile, self._workers, count), 1)
        while len(self._clones) < parts:
            self._clones.append(self._clones[0].clone())

        def answer(part: int, first: int, last: int) -> Words:
            began, rows = time.perf_counter(), slice(first, last)
            agent = self._clones[part]
            actions = agent.act_batch(observations[rows], action_masks[rows], seeds[rows])
            self._seconds_a_row = (time.perf_counter() - began) / (last - first)
            return actions

        return (
            answer(0, 0, count) if parts == 1 else np.concatenate(share_out(answer, count, parts))
        )

    def close(self) -> None:
        for agent in self._clones:
            agent.close()
