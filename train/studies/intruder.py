"""An opponent that leaves its own play for a while to pursue the other player."""

import copy
from collections.abc import Sequence
from typing import ClassVar, Self

import numpy as np

from plyground.agents.agent import Agent
from plyground.agents.calling import start_game, takes_batches
from plyground.agents.coin_arena.encounters import make_pursuer
from plyground.agents.fingerprint import of_spec
from plyground.agents.registry import make_agent
from plyground.envs.arrays import Array, Words
from plyground.envs.coin_arena.game import CoinArena
from plyground.envs.coin_arena.rules import CLOCK_PLANE


class Intruder(Agent):
    """Pursues in the `ticks` of the incursion, and plays as `usual` in all others."""

    game: CoinArena

    def __init__(self, game: CoinArena, usual: Agent, ticks: range) -> None:
        super().__init__(game)
        self._usual, self._pursuer, self._ticks = usual, make_pursuer(game), ticks
        self.name = f"{usual.name}, pursuing in ticks {ticks[0]} to {ticks[-1]}"
        self.fingerprint = of_spec(usual)

    def _pursues(self, observations: Array) -> Array:
        tick = np.rint((1 - observations[..., 0, 0, CLOCK_PLANE].astype(float)) * self.game.ticks)
        return np.asarray((self._ticks.start <= tick) & (tick < self._ticks.stop))

    def act(self, observation: Array, action_mask: Array) -> int:
        agent = self._pursuer if self._pursues(observation) else self._usual
        return agent.act(observation, action_mask)

    def reset(self, seed: int | None = None) -> None:
        super().reset(seed)
        start_game(self._usual, self.seed)

    def observe(self, player: int, action: int) -> None:
        self._usual.observe(player, action)

    def prepare(self) -> None:
        self._usual.prepare()
        self._pursuer.prepare()

    def clone(self) -> Self:
        twin = copy.copy(self)
        twin._usual, twin._pursuer = self._usual.clone(), self._pursuer.clone()
        return twin

    def close(self) -> None:
        self._usual.close()


class _BatchedIntruder(Intruder):
    stateless: ClassVar[bool] = True

    def act_batch(
        self, observations: Array, action_masks: Array, seeds: Sequence[int] | Array | None = None
    ) -> Words:
        pursues = self._pursues(observations)
        if pursues.all():
            return self._pursuer.act_batch(observations, action_masks, seeds)
        actions = np.array(self._usual.act_batch(observations, action_masks, seeds))
        actions[pursues] = self._pursuer.act_batch(observations[pursues], action_masks[pursues])
        return actions


def make_intruder(game: CoinArena, spec: str, ticks: range) -> Intruder:
    usual = make_agent(spec, game)
    return (_BatchedIntruder if takes_batches(usual) else Intruder)(game, usual, ticks)
