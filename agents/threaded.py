"""A compiled agent whose larger batches of moves are shared between threads."""

import time
from collections.abc import Sequence
from typing import ClassVar

import numpy as np

from plyground.agents.agent import Agent
from plyground.agents.policy import PolicyAgent
from plyground.envs.arrays import Array, Words
from plyground.envs.workers import share_out

# With less than this to do, waking a thread costs more than it saves.
_SECONDS_A_THREAD = 3e-4


class ThreadedAgent(Agent):
    """A row's move depends on its own seed alone, so how the rows are split changes nothing."""

    stateless: ClassVar[bool] = True

    def __init__(self, agent: PolicyAgent, workers: int) -> None:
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
