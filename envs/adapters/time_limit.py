"""What `gymnasium.make(max_episode_steps=...)` returns: a `TimeLimit` that hides no method."""

from typing import Any

import gymnasium

from plyground.envs.adapters.learner import LearnerEnv

_SHOWN = {"game", *(name for name in vars(LearnerEnv) if not name.startswith("_"))}


class TimeLimit(gymnasium.wrappers.TimeLimit[Any, Any]):
    def __getattr__(self, name: str) -> Any:
        if name not in _SHOWN:
            raise AttributeError(f"{type(self).__name__!r} object has no attribute {name!r}")
        return getattr(self.unwrapped, name)

    def __setattr__(self, name: str, value: Any) -> None:
        inner = vars(self).get("env")
        if isinstance(inner, LearnerEnv) and name in inner._settings:
            setattr(inner, name, value)
        else:
            super().__setattr__(name, value)


def show_methods(env: gymnasium.Env[Any, Any]) -> gymnasium.Env[Any, Any]:
    """The last step of `gymnasium.make`, which keeps `max_episode_steps` from the env itself."""
    if isinstance(env, gymnasium.wrappers.TimeLimit):
        return TimeLimit(env.env, env._max_episode_steps)
    return env
