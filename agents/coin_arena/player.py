"""What the coin arena's hand-made agents share: each heads for a coin in a region of its own."""

import numpy as np

from plyground.agents.coin_arena.observation import NOWHERE, ArenaObservation
from plyground.agents.compiled_agent import (
    GAME_OVER,
    IMPOSSIBLE_POSITION,
    CompiledAgent,
    KernelPolicy,
)
from plyground.envs.adapters.display import Renderer
from plyground.envs.arrays import Array, Bytes, Words
from plyground.envs.coin_arena.game import CoinArena
from plyground.envs.coin_arena.picture import Intent
from plyground.envs.compiled.kernel import kernel
from plyground.envs.compiled.streams import random_allowed
from plyground.envs.state import State, check_state
from plyground.support.errors import check_integer
from plyground.support.threads import lock_of


class CoinPolicy(KernelPolicy):
    """A subclass defines `think`, and `claims` unless it wants the whole board."""

    arena: ArenaObservation
    stream: Words
    target: int = NOWHERE

    @kernel
    def think(self, mask: Bytes) -> int:
        """The action for what `arena` shows. It sets `target`, if there is one."""
        raise NotImplementedError

    @kernel(inline=True)
    def claims(self, cell: int) -> bool:
        """After `think`: whether the player counts a cell as its own."""
        return True

    @kernel(inline=True)
    def choose(self, observation: Array, mask: Bytes, seed: int) -> int:
        if not self.arena.read(observation):
            return IMPOSSIBLE_POSITION
        if self.arena.ticks_left == 0:
            return GAME_OVER
        self.stream[0], self.target = seed, NOWHERE
        action = self.think(mask)
        return action if mask[action] else random_allowed(self.stream, mask)

    @kernel
    def mark_claims(self, region: Array) -> None:
        for cell in range(len(region)):
            region[cell] = self.claims(cell) and not self.arena.walls[cell]


class CoinAgent(CompiledAgent):
    game: CoinArena
    policy: CoinPolicy
    _window: Renderer | None = None

    def intent(self, observation: Array) -> Intent:
        """Asking leaves the agent's random stream where it was."""
        policy, arena = self.policy, self.policy.arena
        region = np.empty((arena.height, arena.width), np.bool_)
        with lock_of(self):
            self.act_batch(np.asarray(observation)[None], np.ones((1, self.game.action_count)), [0])
            policy.mark_claims(region.reshape(-1))
            target = None if policy.target == NOWHERE else divmod(policy.target, arena.width)
        return Intent(region, target)

    def render(self, state: State, player: int = 0, mode: str = "rgb_array") -> str | Array | None:
        """What an env renders in this mode, with the agent's region and target as that player."""
        game, renderer = self.game, Renderer(self.game, mode)
        player = check_integer("player", player, 0, game.players - 1)
        observation = check_state(game, state).observation(player)
        intent = None if state.is_over else self.intent(observation)
        if mode == "ansi":
            return game.format_state(state, intent)
        if mode == "human":
            renderer = self._window = self._window or renderer
        return renderer.show(game.picture(state, intent, player))

    def close(self) -> None:
        if self._window is not None:
            self._window.close()
