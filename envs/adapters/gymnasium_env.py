"""Any game as a Gymnasium env, in which opponents take the other seats."""

from typing import Any

import gymnasium
import numpy as np
from gymnasium.error import ResetNeeded

from plyground.envs.adapters.display import render_metadata
from plyground.envs.adapters.learner import LearnerEnv
from plyground.envs.adapters.spaces import observation_space
from plyground.envs.arrays import Array
from plyground.envs.engine.inputs import read_action
from plyground.envs.engine.versus import Versus
from plyground.support.errors import PlygroundError, check_integer


class ResetNeededError(PlygroundError, ResetNeeded):
    """Gymnasium's users catch this by its own name."""


class GameEnv(LearnerEnv, gymnasium.Env[Array, Any]):
    """A step is the learner's move and the opponents' answers."""

    metadata = render_metadata()

    def __init__(self, versus: Versus, render_mode: str | None = None) -> None:
        self._attach(versus, render_mode)
        self.observation_space = observation_space(self.game)
        self.action_space = gymnasium.spaces.Discrete(self.game.action_count)

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Array, dict[str, Any]]:
        seed = None if seed is None else check_integer("seed", seed, 0)
        is_first = seed is None and self._versus.runner.lacks_seeds
        # Gymnasium draws `np_random_seed`, by which an unseeded episode can then be repeated.
        self._versus.reset(self.np_random_seed if is_first else seed, options)
        super().reset(seed=seed)
        return self._report(False)

    def step(self, action: Any) -> tuple[Array, float, bool, bool, dict[str, Any]]:
        if not self._versus.runner.is_ready:
            raise ResetNeededError("no game is in progress: call reset() first")
        number = read_action(action, self.game.action_count)
        rewards, terminated, truncated, illegal, _ = self._versus.step(
            np.array([[number]], np.int64)
        )
        observation, info = self._report(illegal.item())
        return observation, rewards.item(), terminated.item(), truncated.item(), info

    def action_masks(self) -> Array:
        """1 for each legal action, as MaskablePPO asks for them."""
        mask: Array = super().action_masks()[0]
        return mask

    def render(self) -> Any:
        return self._display.render()

    def close(self) -> None:
        self._release()

    def _report(self, illegal: bool) -> tuple[Array, dict[str, Any]]:
        observations, masks = self._versus.observe()
        episodes = self._versus.episodes
        self._display.refresh()
        return observations[0], {
            "action_mask": masks[0],
            "illegal_action": illegal,
            "seat": episodes.seats.item(),
            "opponent": episodes.opponents.item(),
        }
