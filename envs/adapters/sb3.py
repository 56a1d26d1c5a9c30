"""Any game as a native Stable-Baselines3 `VecEnv`. Importing this loads torch."""

import time
from collections.abc import Sequence
from typing import Any

import gymnasium
import numpy as np
from stable_baselines3.common.monitor import Monitor
from stable_baselines3.common.vec_env.base_vec_env import VecEnv, VecEnvIndices, VecEnvStepReturn

from plyground.envs.adapters.display import render_metadata
from plyground.envs.adapters.learner import LearnerEnv
from plyground.envs.adapters.spaces import observation_space
from plyground.envs.arrays import Array, Words
from plyground.envs.engine.inputs import read_actions
from plyground.envs.engine.versus import Outcome, Versus
from plyground.envs.wrapped.wrapped_game import WrappedGame
from plyground.support.errors import PlygroundError, check_integer


class GameVecEnv(LearnerEnv, VecEnv):
    """An env's info is empty, except on the step that ends its game.

    There is no object for each env: their attributes and methods are those of the whole.
    """

    def __init__(self, versus: Versus, render_mode: str | None = None) -> None:
        self._attach(versus, render_mode)
        self._actions: Words | None = None
        self._current_masks = np.zeros((versus.num_envs, self.game.action_count), np.int8)
        self._first_masks = self._current_masks.copy()
        self._has_begun = np.zeros(versus.num_envs, np.bool_)
        self._made_at = time.time()
        self.num_envs = versus.num_envs
        actions = gymnasium.spaces.Discrete(self.game.action_count)
        VecEnv.__init__(self, self.num_envs, observation_space(self.game), actions)
        self.metadata = render_metadata()

    def seed(self, seed: int | None = None) -> Any:
        """Env `i` gets `seed + i` at the next reset."""
        return super().seed(None if seed is None else check_integer("seed", seed, 0))

    def reset(self) -> Array:
        versus, options = self._versus, self._options
        self._reset_options()
        if len(options) != self.num_envs:
            raise PlygroundError(f"{self.num_envs} envs need as many options, not {len(options)}")
        # `set_options` repeats one dict for every env, and it may hold a position for each.
        distinct = {id(each): each for each in options} if any(options) else {}
        read = {key: versus.runner.read_start(each) for key, each in distinct.items()}
        starts = [read[id(each)] for each in options] if read else []
        with versus.trying_a_start():
            versus.runner.seed(self._seeds)
            versus.runner.draw_missing_seeds()
            for row, start in enumerate(starts):
                versus.begin(np.array([row], np.int64), start)
            if not starts:
                versus.begin(versus.runner.rows)
        self._reset_seeds()
        self._actions = None
        return self._observe(versus.runner.rows)

    def step_async(self, actions: Array) -> None:
        self._actions = read_actions(actions, (self.num_envs,))

    def step_wait(self) -> VecEnvStepReturn:
        actions, self._actions = self._actions, None
        if actions is None:
            raise PlygroundError("step_wait() needs a step_async() before it")
        game, runner = self.game, self._versus.runner
        advice = isinstance(game, WrappedGame) and game.forfeit_advice
        if advice and runner.judge(runner.rows, actions) is not None:
            raise PlygroundError(advice)
        outcome = self._versus.step(actions)
        finished = outcome.terminated | outcome.truncated
        infos: list[dict[str, Any]] = [{} for _ in range(self.num_envs)]
        rows = finished.nonzero()[0]
        if outcome.any_finished:
            self._describe_endings(rows, outcome, infos)
            self._versus.begin(rows)
        return self._observe(rows), outcome.rewards.astype(np.float32), finished, infos

    @property
    def reset_infos(self) -> list[dict[str, Any]]:
        """The info with which each env's game began. It is filled in when it is read."""
        episodes = self._versus.episodes
        for row in self._has_begun.nonzero()[0].tolist():
            self._reset_infos[row] = {
                "action_mask": self._first_masks[row].copy(),
                "illegal_action": False,
                "seat": episodes.seats.item(row),
                "opponent": episodes.opponents.item(row),
            }
        self._has_begun[:] = False
        return self._reset_infos

    @reset_infos.setter
    def reset_infos(self, infos: list[dict[str, Any]]) -> None:
        self._reset_infos = infos

    def action_masks(self) -> Array:
        """Shape (envs, actions): 1 for each legal action."""
        self._versus.runner.require_ready()
        return self._current_masks.copy()

    def env_method(
        self, method_name: str, *method_args: Any, indices: VecEnvIndices = None, **keywords: Any
    ) -> list[Any]:
        return self._call_each(method_name, self._rows(indices), *method_args, **keywords)

    def get_attr(self, attr_name: str, indices: VecEnvIndices = None) -> list[Any]:
        return [getattr(self, attr_name)] * len(self._rows(indices))

    def set_attr(self, attr_name: str, value: Any, indices: VecEnvIndices = None) -> None:
        if len(set(self._rows(indices))) != self.num_envs:
            raise PlygroundError(f"the envs share their attributes: set {attr_name} on all of them")
        setattr(self, attr_name, value)

    def env_is_wrapped(self, wrapper_class: type, indices: VecEnvIndices = None) -> list[bool]:
        """True for `Monitor`, whose `info["episode"]` this env writes itself."""
        return [wrapper_class is Monitor] * len(self._rows(indices))

    def get_images(self) -> list[Any]:
        return self._display.render_all()

    def render(self, mode: str | None = None) -> Any:
        if self.render_mode == "ansi":
            return "\n\n".join(self._display.render_all())
        return super().render(mode)

    def close(self) -> None:
        self._release()

    def _rows(self, indices: VecEnvIndices) -> Sequence[int]:
        if indices is None:
            return range(self.num_envs)
        listed = [indices] if isinstance(indices, int | np.integer) else indices
        count = self.num_envs
        return [check_integer("an env's index", row, -count, count - 1) % count for row in listed]

    def _observe(self, begun: Words) -> Array:
        observations, self._current_masks = self._versus.observe()
        if len(begun):
            self._first_masks[begun], self._has_begun[begun] = self._current_masks[begun], True
        self._display.refresh()
        return observations

    def _describe_endings(self, rows: Words, outcome: Outcome, infos: list[dict[str, Any]]) -> None:
        episodes = self._versus.episodes
        seconds = round(time.time() - self._made_at, 6)
        is_cut_short = outcome.truncated & ~outcome.terminated
        columns = is_cut_short, outcome.illegal_action, episodes.seats, episodes.opponents
        facts = (each[rows].tolist() for each in (*columns, episodes.returns, episodes.lengths))
        endings = zip(rows.tolist(), self._versus.observe(rows)[0], *facts, strict=True)
        for row, observation, truncated, illegal, seat, opponent, total, length in endings:
            infos[row] = {
                "terminal_observation": observation,
                "TimeLimit.truncated": truncated,
                "illegal_action": illegal,
                "seat": seat,
                "opponent": opponent,
                "episode": {"r": total, "l": length, "t": seconds},
            }
