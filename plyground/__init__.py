"""Game environments for reinforcement learning, with strong opponents and honest measurement."""

from typing import TYPE_CHECKING, Any

from plyground.support.garbage import quick_imports as _quick_imports
from plyground.support.spec import load_object as _load_object
from plyground.support.version import VERSION as _VERSION

with _quick_imports():
    from plyground.registration import register_game as register_game
    from plyground.registration import register_shipped_games as _register_shipped_games

if TYPE_CHECKING:
    from plyground.agents.agent import Agent as Agent
    from plyground.agents.alphazero.agent import NetworkAgent as NetworkAgent
    from plyground.agents.evaluation.callback import MatchCallback as MatchCallback
    from plyground.agents.evaluation.grading.grade import grade as grade
    from plyground.agents.evaluation.match import match as match
    from plyground.agents.evaluation.rate import rate as rate
    from plyground.agents.evaluation.tournament import tournament as tournament
    from plyground.agents.exploit.exploit import exploit as exploit
    from plyground.agents.learning.advantages import advantages as advantages
    from plyground.agents.learning.moves import load_moves as load_moves
    from plyground.agents.registry import make_agent as make_agent
    from plyground.agents.review.review import review as review
    from plyground.agents.tsp.solve import solve_tour as solve_tour
    from plyground.conformance.suite import check_game as check_game
    from plyground.environments import make as make
    from plyground.environments import make_batch as make_batch
    from plyground.environments import make_parallel as make_parallel
    from plyground.environments import make_sb3 as make_sb3
    from plyground.envs.python_game import PythonGame as PythonGame
    from plyground.envs.registry import make_game as make_game
    from plyground.support.errors import PlygroundError as PlygroundError
    from plyground.train.trainer import Trainer as Trainer

__version__ = _VERSION

# Each name loads on first use, which keeps numba and torch out of `import plyground`.
_MODULES = {
    "Agent": "plyground.agents.agent",
    "MatchCallback": "plyground.agents.evaluation.callback",
    "NetworkAgent": "plyground.agents.alphazero.agent",
    "PlygroundError": "plyground.support.errors",
    "PythonGame": "plyground.envs.python_game",
    "Trainer": "plyground.train.trainer",
    "advantages": "plyground.agents.learning.advantages",
    "check_game": "plyground.conformance.suite",
    "exploit": "plyground.agents.exploit.exploit",
    "grade": "plyground.agents.evaluation.grading.grade",
    "load_moves": "plyground.agents.learning.moves",
    "make": "plyground.environments",
    "make_agent": "plyground.agents.registry",
    "make_batch": "plyground.environments",
    "make_game": "plyground.envs.registry",
    "make_parallel": "plyground.environments",
    "make_sb3": "plyground.environments",
    "match": "plyground.agents.evaluation.match",
    "rate": "plyground.agents.evaluation.rate",
    "register_game": "plyground.registration",
    "review": "plyground.agents.review.review",
    "solve_tour": "plyground.agents.tsp.solve",
    "tournament": "plyground.agents.evaluation.tournament",
}
__all__ = list(_MODULES)

_register_shipped_games()


def __getattr__(name: str) -> Any:
    if name not in _MODULES:
        raise AttributeError(f"module 'plyground' has no attribute {name!r}")
    globals()[name] = value = _load_object(f"{_MODULES[name]}:{name}")
    return value


def __dir__() -> list[str]:
    return sorted([*__all__, "__version__"])
