"""`eval=nn`: the pattern network, made from weights of either version."""

import copy
from pathlib import Path

from plyground.agents.othello.nn.network import PatternNetwork, round_network
from plyground.agents.othello.nn.version_1 import round_version_1
from plyground.agents.othello.nn.weights import SHIPPED_WEIGHTS, Weights, load_weights
from plyground.envs.game import Game
from plyground.support.tensor_files import cache_loads


def compile_network(weights: Weights) -> PatternNetwork:
    return round_version_1(weights) if weights.is_version_1 else round_network(weights)


def make_network(game: Game, *, weights: str | None = None) -> PatternNetwork:
    """The pattern network that `train othello_nn` learns. `weights` is a file or a run."""
    path = SHIPPED_WEIGHTS if weights is None else Path(weights)
    if path.parent == SHIPPED_WEIGHTS.parent:
        return copy.deepcopy(_shipped_network(path))
    return compile_network(load_weights(path))


@cache_loads
def _shipped_network(path: Path) -> PatternNetwork:
    return compile_network(load_weights(path))
