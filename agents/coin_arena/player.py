"""What the coin arena's hand-made agents share: each heads for a coin in a region of its own."""

from typing import NamedTuple

import numpy as np

from plyground.agents.coin_arena.sight import NOWHERE, Sight
from plyground.agents.policy import GAME_OVER, IMPOSSIBLE_POSITION, Policy, PolicyAgent
from plyground.envs.arrays import Array, Bytes, Words
from plyground.envs.compiled.kernel import kernel
from plyground.envs.compiled.streams import random_allowed


class CoinPolicy(Policy):
    """A subclass defines `think`, and `claims` unless it wants the whole board."""

    sight: Sight
    stream: Words
    target: int = NOWHERE

    @kernel
    def think(self, mask: Bytes) -> int:
        """The action for what `sight` shows. It sets `target`, if there is one."""
        raise NotImplementedError

    @kernel(inline=True)
    def claims(self, cell: int) -> bool:
        """After `think`: whether the player counts a cell as its own."""
        return True

    @kernel(inline=True)
    def choose(self, observation: Array, mask: Bytes, seed: int) -> int:
        if not self.sight.read(observation):
            return IMPOSSIBLE_POSITION
        if self.sight.ticks_left == 0:
            return GAME_OVER
        self.stream[0], self.target = seed, NOWHERE
        action = self.think(mask)
        return action if mask[action] else random_allowed(self.stream, mask)

    @kernel
    def mark_claims(self, region: Array) -> None:
        for cell in range(len(region)):
            region[cell] = self.claims(cell) and not self.sight.walls[cell]


class Intent(NamedTuple):
    """What an agent is about.

    Attributes:
        region: (height, width) of bool: the cells that it counts as its own.
        target: The row and column that it heads for, if any.
    """

    region: Array
    target: tuple[int, int] | None


class CoinAgent(PolicyAgent):
    policy: CoinPolicy

    def intent(self, observation: Array) -> Intent:
        """Asking leaves the agent's random stream where it was."""
        policy, sight = self.policy, self.policy.sight
        self.act_batch(np.asarray(observation)[None], np.ones((1, self.game.action_count)), [0])
        region = np.empty((sight.height, sight.width), np.bool_)
        policy.mark_claims(region.reshape(-1))
        target = None if policy.target == NOWHERE else divmod(policy.target, sight.width)
        return Intent(region, target)
