"""Any game as a native Gymnasium vector env."""

from collections.abc import Mapping, Sequence
from numbers import Integral
from typing import Any

import numpy as np
from gymnasium import spaces
from gymnasium.vector import AutoresetMode, VectorEnv

from plyground.envs.adapters.display import render_metadata
from plyground.envs.adapters.learner import LearnerEnv
from plyground.envs.adapters.spaces import observation_space, stacked
from plyground.envs.arrays import Array, Words
from plyground.envs.engine.inputs import Seeds, read_actions, read_seeds
from plyground.envs.engine.versus import Versus
from plyground.support.errors import PlygroundError, unknown


class GameVectorEnv(LearnerEnv, VectorEnv[Array, Any, Array]):
    """Returns what `SyncVectorEnv` would over single envs, with a few compiled calls a step."""

    def __init__(
        self,
        versus: Versus,
        render_mode: str | None = None,
        autoreset_mode: AutoresetMode | str = AutoresetMode.NEXT_STEP,
    ) -> None:
        self._attach(versus, render_mode)
        self.num_envs = versus.num_envs
        self._attributes: dict[str, tuple[Any, ...]] = {}
        # Made on request, since no game draws from them: by env, the seed and the generator.
        self._generators: dict[int, tuple[int, np.random.Generator]] = {}
        self.autoreset_mode = _read_mode(autoreset_mode)
        self.metadata = render_metadata() | {"autoreset_mode": self.autoreset_mode}
        self.single_observation_space = observation_space(self.game)
        self.single_action_space = spaces.Discrete(self.game.action_count)
        self.observation_space = stacked(self.single_observation_space, self.num_envs)
        self.action_space = spaces.MultiDiscrete(np.full(self.num_envs, self.game.action_count))

    def reset(
        self, *, seed: Seeds = None, options: dict[str, Any] | None = None
    ) -> tuple[Array, dict[str, Any]]:
        """Env `i` gets `seed + i`. `options["reset_mask"]` resets only some of the envs."""
        rows, present = self._rows_to_reset(options), np.ones(self.num_envs, np.bool_)
        if rows is not None and options is not None:
            present = options["reset_mask"]
            options = {key: value for key, value in options.items() if key != "reset_mask"}
        self._versus.reset(seed, options, rows)
        super().reset(seed=int(seed) if isinstance(seed, Integral) else None)
        for row in read_seeds(seed, self.num_envs)[0].tolist() if self._generators else ():
            if present[row]:
                self._generators.pop(row, None)
        observations, masks = self._versus.observe()
        self._display.refresh()
        return observations, self._infos(masks, np.zeros(self.num_envs, np.bool_), present)

    def step(self, actions: Any) -> tuple[Array, Array, Array, Array, dict[str, Any]]:
        versus, mode = self._versus, self.autoreset_mode
        chosen = read_actions(actions, (self.num_envs,))
        outcome = versus.step(chosen, restarts=mode is AutoresetMode.NEXT_STEP)
        illegal, endings = outcome.illegal_action, {}
        if mode is AutoresetMode.SAME_STEP and outcome.any_finished:
            endings = self._restart(outcome.terminated | outcome.truncated, illegal)
            illegal = np.zeros_like(illegal)
        observations, masks = versus.observe()
        self._display.refresh()
        infos = self._infos(masks, illegal) | endings
        return observations, outcome.rewards, outcome.terminated, outcome.truncated, infos

    def call(self, name: str, *arguments: Any, **keywords: Any) -> tuple[Any, ...]:
        """A method's result or an attribute, for each env, as on Gymnasium's own vector envs."""
        own = f"single_{name}" if name in ("observation_space", "action_space") else name
        if name == "np_random_seed":
            return tuple(self.np_random_seed)
        if name == "np_random":
            for row, seed in enumerate(self.np_random_seed):
                if row not in self._generators:
                    self._generators[row] = seed, np.random.default_rng(seed)
            return tuple(self._generators[row][1] for row in range(self.num_envs))
        if name in self._attributes:
            return self._attributes[name]
        if hasattr(self, own) and not callable(value := getattr(self, own)):
            return (value,) * self.num_envs
        return tuple(self._call_each(name, range(self.num_envs), *arguments, **keywords))

    def get_attr(self, name: str) -> tuple[Any, ...]:
        return self.call(name)

    def set_attr(self, name: str, values: Any) -> None:
        """A list or tuple holds a value for each env. Any other value is for all of them."""
        count = self.num_envs
        each = tuple(values) if isinstance(values, list | tuple) else (values,) * count
        if len(each) != count:
            raise PlygroundError(f"{count} envs need one value or {count}, not {len(each)}")
        if name == "np_random":
            self._seed_from(each)
        elif name not in self._settings and not hasattr(self, name):
            self._attributes[name] = each
        elif all(value is each[0] or np.array_equal(value, each[0]) for value in each):
            setattr(self, name, each[0])
        else:
            raise PlygroundError(f"the envs share their {name}: give one value for all of them")

    @property
    def np_random_seed(self) -> Any:
        """Each env's seed, or -1 if it was given a generator."""
        self._versus.runner.draw_missing_seeds()
        seeds = self._versus.runner.seeds.view(np.uint64).tolist()
        for row, (seed, _) in self._generators.items():
            seeds[row] = seed
        return tuple(seeds)

    def _seed_from(self, generators: Sequence[np.random.Generator]) -> None:
        super()._seed_from(generators)
        self._generators = {row: (-1, each) for row, each in enumerate(generators)}

    def render(self) -> tuple[Any, ...]:
        return tuple(self._display.render_all())

    def close_extras(self, **kwargs: Any) -> None:
        self._release()

    def _restart(self, finished: Array, illegal: Array) -> dict[str, Any]:
        """Start new games where they have finished, and return the infos that tell of the old."""
        rows = finished.nonzero()[0]
        finals = np.full(self.num_envs, None, object)
        masks = np.zeros((self.num_envs, self.game.action_count), np.int8)
        observations, masks[rows] = self._versus.observe(rows)
        finals[rows] = np.fromiter(observations, object, len(rows))
        final_info = self._infos(masks, illegal, finished)
        final_info["seat"] *= finished
        final_info["opponent"] *= finished
        self._versus.begin(rows)
        return _flagged({"final_obs": finals, "final_info": final_info}, finished)

    def _infos(self, masks: Array, illegal: Array, present: Array | None = None) -> dict[str, Any]:
        episodes = self._versus.episodes
        infos = {
            "action_mask": masks,
            "illegal_action": illegal,
            "seat": episodes.seats.copy(),
            "opponent": episodes.opponents.copy(),
        }
        return _flagged(infos, np.ones(self.num_envs, np.bool_) if present is None else present)

    def _rows_to_reset(self, options: object) -> Words | None:
        if not isinstance(options, Mapping) or "reset_mask" not in options:
            return None
        chosen = options["reset_mask"]
        shape = (self.num_envs,)
        if not isinstance(chosen, np.ndarray) or (chosen.dtype, chosen.shape) != (bool, shape):
            raise PlygroundError(f"reset_mask must be an array of bools of shape {shape}")
        return np.flatnonzero(chosen)


def _flagged(infos: dict[str, Any], present: Array) -> dict[str, Any]:
    """Gymnasium pairs each key with `_key`, which says for which envs it holds."""
    return infos | {f"_{key}": present.copy() for key in infos}


def _read_mode(mode: object) -> AutoresetMode:
    for each in AutoresetMode:
        names = each.value, each.name, each.name.lower()
        if mode is each or (isinstance(mode, str) and mode in names):
            return each
    raise unknown("autoreset_mode", mode, (each.value for each in AutoresetMode))
