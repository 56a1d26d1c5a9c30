"""Game environments for reinforcement learning, with strong opponents and honest measurement."""

from typing import TYPE_CHECKING, Any

from plyground.envs.spec import load_object as _load_object

if TYPE_CHECKING:
    from plyground.agents.agent import Agent as Agent
    from plyground.agents.evaluation.match import match as match
    from plyground.agents.registry import make_agent as make_agent
    from plyground.envs.errors import PlygroundError as PlygroundError
    from plyground.envs.registry import make_game as make_game

__version__ = "0.1.0"

# Each name loads on first use, which keeps numba and torch out of `import plyground`.
_MODULES = {
    "Agent": "plyground.agents.agent",
    "PlygroundError": "plyground.envs.errors",
    "make_agent": "plyground.agents.registry",
    "make_game": "plyground.envs.registry",
    "match": "plyground.agents.evaluation.match",
}
__all__ = list(_MODULES)


def __getattr__(name: str) -> Any:
    if name not in _MODULES:
        raise AttributeError(f"module 'plyground' has no attribute {name!r}")
    globals()[name] = value = _load_object(f"{_MODULES[name]}:{name}")
    return value


def __dir__() -> list[str]:
    return sorted([*__all__, "__version__"])
