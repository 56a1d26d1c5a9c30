"""The trainer's env, with scaled rewards and a clock."""

import time
from typing import Any

from stable_baselines3.common.vec_env import VecEnv, VecEnvWrapper
from stable_baselines3.common.vec_env.base_vec_env import VecEnvStepReturn


class MeteredEnv(VecEnvWrapper):
    """`seconds` is all the time spent in the env so far, its opponents' included.

    `truncated` counts the games that were cut off.
    """

    def __init__(self, env: VecEnv, reward_scale: float = 1.0) -> None:
        super().__init__(env)
        self.seconds, self.truncated, self._reward_scale = 0.0, 0, reward_scale

    def reset(self) -> Any:
        return self._timed(self.venv.reset)

    def step_async(self, actions: Any) -> None:
        self._timed(self.venv.step_async, actions)

    def step_wait(self) -> VecEnvStepReturn:
        observations, rewards, finished, infos = self._timed(self.venv.step_wait)
        self.truncated += sum(infos[row]["TimeLimit.truncated"] for row in finished.nonzero()[0])
        return observations, rewards * self._reward_scale, finished, infos

    def env_method(self, *arguments: Any, **keywords: Any) -> Any:
        return self._timed(self.venv.env_method, *arguments, **keywords)

    def _timed(self, method: Any, *arguments: Any, **keywords: Any) -> Any:
        started = time.perf_counter()
        result = method(*arguments, **keywords)
        self.seconds += time.perf_counter() - started
        return result
