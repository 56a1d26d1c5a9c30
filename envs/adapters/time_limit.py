"""What `gymnasium.make(max_episode_steps=...)` returns: a `TimeLimit` that hides no method."""

from typing import Any

import gymnasium
from gymnasium.envs.registration import WrapperSpec


class TimeLimit(gymnasium.wrappers.TimeLimit[Any, Any]):
    def __getattr__(self, name: str) -> Any:
        if name.startswith("_") or "env" not in vars(self):
            raise AttributeError(f"{type(self).__name__!r} object has no attribute {name!r}")
        return getattr(self.unwrapped, name)

    def __setattr__(self, name: str, value: Any) -> None:
        if "env" in vars(self) and name in getattr(self.unwrapped, "_settings", ()):
            setattr(self.unwrapped, name, value)
        else:
            super().__setattr__(name, value)


class _Uncounted(tuple[WrapperSpec, ...]):
    def __len__(self) -> int:
        """`make_vec` refuses a native vector env if its spec counts a wrapper."""
        return 0


# A spec's `additional_wrappers`.
SHOW_METHODS = _Uncounted([WrapperSpec("show_methods", f"{__name__}:show_methods", {})])


def show_methods(env: gymnasium.Env[Any, Any]) -> gymnasium.Env[Any, Any]:
    """The last step of `gymnasium.make`, which keeps `max_episode_steps` from the env itself."""
    if (spec := env.unwrapped.spec) is not None:
        # So that `gymnasium.make(env.spec)` takes this step too.
        spec.additional_wrappers = SHOW_METHODS
    if isinstance(env, gymnasium.wrappers.TimeLimit):
        return TimeLimit(env.env, env._max_episode_steps)
    return env
