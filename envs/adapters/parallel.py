"""A simultaneous game as a PettingZoo Parallel env."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from pettingzoo import ParallelEnv

from plyground.envs.adapters.multi_agent import MultiAgent
from plyground.envs.arrays import Array
from plyground.envs.engine.inputs import read_action
from plyground.envs.engine.rows import NOBODY
from plyground.envs.rules import RUNNING, TERMINATED, TRUNCATED
from plyground.support.errors import PlygroundError


class GameParallelEnv(MultiAgent, ParallelEnv):
    def reset(
        self, seed: int | None = None, options: Mapping[str, Any] | None = None
    ) -> tuple[dict[str, dict[str, Array]], dict[str, dict[str, bool]]]:
        self._runner.reset(seed, options)
        self.agents = self.possible_agents.copy()
        self._display.refresh()
        return self._observations(), self._infos()

    def step(self, actions: Mapping[str, Any]) -> tuple[dict[str, Any], ...]:
        runner, games, agents = self._runner, self._runner.games, self.possible_agents
        runner.require_ready()
        if not self.agents:
            raise PlygroundError("the game is over: call reset() before the next step")
        if not isinstance(actions, Mapping) or actions.keys() != self._seats.keys():
            raise PlygroundError(f"a step takes a dict with an action for each of {agents}")
        count = self.game.action_count
        chosen = [read_action(actions[agent], count, f"the action of {agent}") for agent in agents]
        offenders = runner.judge(runner.rows, np.array([chosen], np.int64))
        if offenders is None:
            for action in chosen:
                games.play_one(action)
        else:
            runner.forfeit(offenders, games.rewards)
        status = games.statuses.item(0)
        if status != RUNNING:
            self.agents = []
        self._display.refresh()
        return (
            self._observations(),
            dict(zip(agents, games.rewards.tolist()[0], strict=True)),
            dict.fromkeys(agents, status == TERMINATED),
            dict.fromkeys(agents, status == TRUNCATED),
            self._infos(NOBODY if offenders is None else offenders.item(0)),
        )

    def _observations(self) -> dict[str, dict[str, Array]]:
        return {agent: self._view(seat, bool(self.agents)) for agent, seat in self._seats.items()}
