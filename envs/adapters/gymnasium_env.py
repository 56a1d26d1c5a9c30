"""Any game as a Gymnasium env, in which opponents take the other seats."""

from typing import Any

import gymnasium
from gymnasium.error import ResetNeeded

from plyground.envs.adapters.display import render_metadata
from plyground.envs.adapters.learner import LearnerEnv
from plyground.envs.adapters.spaces import observation_space
from plyground.envs.arrays import Array
from plyground.envs.engine.inputs import read_action
from plyground.envs.engine.versus import SingleVersus
from plyground.support.errors import PlygroundError, check_integer


class ResetNeededError(PlygroundError, ResetNeeded):
    """Gymnasium's users catch this by its own name."""


class GameEnv(LearnerEnv, gymnasium.Env[Array, Any]):
    """A step is the learner's move and the opponents' answers."""

    metadata = render_metadata()
    _versus: SingleVersus

    def __init__(self, versus: SingleVersus, render_mode: str | None = None) -> None:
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
        reward, terminated, truncated, is_illegal = self._versus.step_one(number)
        observation, info = self._report(is_illegal)
        return observation, reward, terminated, truncated, info

    def action_masks(self) -> Array:
        """1 for each legal action, as MaskablePPO asks for them."""
        self._versus.runner.require_ready()
        return self._versus.observe_one()[1]

    def render(self) -> Any:
        return self._display.render()

    def close(self) -> None:
        self._release()

    def _report(self, illegal: bool) -> tuple[Array, dict[str, Any]]:
        observation, mask = self._versus.observe_one()
        episodes = self._versus.episodes
        self._display.refresh()
        return observation, {
            "action_mask": mask,
            "illegal_action": illegal,
            "seat": episodes.seats.item(),
            "opponent": episodes.opponents.item(),
        }
