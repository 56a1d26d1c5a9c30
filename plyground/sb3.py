"""Self-play with Stable-Baselines3, for your own scripts. Importing this loads torch."""

from plyground.agents.sb3.callback import SelfPlayCallback
from plyground.agents.sb3.models import make_model
from plyground.agents.sb3.pool import SnapshotPool
from plyground.agents.sb3.torch_agent import as_agent

__all__ = ["SelfPlayCallback", "SnapshotPool", "as_agent", "make_model"]
