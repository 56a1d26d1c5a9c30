"""Any game as a PettingZoo AEC env."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from pettingzoo import AECEnv

from plyground.envs.adapters.multi_agent import MultiAgent
from plyground.envs.arrays import Array
from plyground.envs.engine.inputs import read_action
from plyground.envs.engine.rows import AWAITS_OTHERS, NOBODY, REFUSED
from plyground.envs.rules import TERMINATED, TRUNCATED
from plyground.support.errors import PlygroundError, unknown


class GameAECEnv(MultiAgent, AECEnv):
    """In a simultaneous game the players choose in turn, and no one sees an earlier choice."""

    def reset(self, seed: int | None = None, options: Mapping[str, Any] | None = None) -> None:
        self._runner.reset(seed, options)
        agents = self.agents = self.possible_agents.copy()
        self.rewards = dict.fromkeys(agents, 0.0)
        self._cumulative_rewards = dict.fromkeys(agents, 0.0)
        self.terminations = dict.fromkeys(agents, False)
        self.truncations = dict.fromkeys(agents, False)
        self.infos = self._infos()
        self._turn: int = self._runner.games.turns.item(0)
        self.agent_selection = agents[self._turn]
        self._skip_agent_selection = None
        self._display.refresh()

    def observe(self, agent: str) -> dict[str, Array]:
        self._runner.require_ready()
        if agent not in self._seats:
            raise unknown("agent", agent, self._seats)
        seat = self._seats[agent]
        # Where players move at once, those who are still to be asked have their moves already.
        is_asked_later = self.game.simultaneous and NOBODY != self._turn < seat
        return self._view(seat, seat == self._turn or is_asked_later)

    def agent_iter(self, max_iter: int = 2**63) -> Any:
        self._runner.require_ready()
        return super().agent_iter(max_iter)

    def last(self, observe: bool = True) -> Any:
        if not self.agents:
            self._refuse_without_agents()
        return super().last(observe)

    def step(self, action: Any) -> None:
        if not self.agents:
            self._refuse_without_agents()
        if self._turn == NOBODY:
            if action is not None:
                raise PlygroundError("the game is over, so the only action left is None")
            self._was_dead_step(None)
            return
        games, agents = self._runner.games, self.possible_agents
        number = read_action(action, self.game.action_count)
        progress = games.play_one(number)
        if progress == REFUSED:
            self._forfeit(number)
        paid = [0.0] * len(agents) if progress == AWAITS_OTHERS else games.rewards.tolist()[0]
        totals = self._cumulative_rewards
        totals[self.agent_selection] = 0.0
        self.rewards = rewards = {}
        for seat, agent in enumerate(agents):
            rewards[agent] = paid[seat]
            totals[agent] += paid[seat]
        mover, self._turn = self._turn, games.turns.item(0)
        if self._turn == NOBODY:
            status = games.statuses.item(0)
            self.terminations = dict.fromkeys(agents, status == TERMINATED)
            self.truncations = dict.fromkeys(agents, status == TRUNCATED)
            self.agent_selection = agents[(mover + 1) % len(agents)]
        else:
            self.agent_selection = agents[self._turn]
        if progress != AWAITS_OTHERS:
            self._display.refresh()

    def _forfeit(self, action: int) -> None:
        runner = self._runner
        offenders = runner.judge(runner.rows, np.array([[action]], np.int64))
        assert offenders is not None
        runner.forfeit(offenders, runner.games.rewards)
        self.infos = self._infos(self._turn)

    def _refuse_without_agents(self) -> None:
        self._runner.require_ready()
        raise PlygroundError("the game is over and every agent has left: call reset()")
