"""The agent `attention`, and the file that holds its weights."""

import functools
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from plyground.agents.alphazero.matrices import floats
from plyground.agents.tsp.attention.network import (
    HEAD,
    MATRICES,
    VALUE,
    Network,
    Weights,
    make_network,
)
from plyground.agents.tsp.attention.rebuilding import central_city, make_rebuilding, plane_points
from plyground.agents.tsp.attention.tokens import CHANNELS, FEATURES
from plyground.agents.tsp.planner import Limits, Planner
from plyground.agents.tsp.position import read_position
from plyground.envs.arrays import Array, Floats, Words
from plyground.envs.compiled.host import check_signals
from plyground.envs.compiled.kernel import kernel
from plyground.envs.tsp.game import TravellingSalesman
from plyground.envs.tsp.rules import CURRENT, START, VISITED, X, Y
from plyground.support.errors import PlygroundError, check_integer
from plyground.support.tensor_files import TensorFormat, cache_loads, model_file
from plyground.support.threads import lock_of

FORMAT = TensorFormat("attention network", 1)
MOST_WIDTH, MOST_DEPTH = 256, 32
_SHIPPED = Path(__file__).with_name("attention.safetensors")
_IRREGULAR = -1
_ROWS_BETWEEN_SIGNALS = 256


class Attention(Planner):
    def __init__(self, game: TravellingSalesman, weights: Weights, rounds: int) -> None:
        super().__init__(game, functools.partial(make_rebuilding, weights), Limits(1 + rounds))


class Greedy(Attention):
    """Without rounds there is nothing to plan: a move is one look at the position."""

    stateless = True

    def __init__(self, game: TravellingSalesman, weights: Weights) -> None:
        super().__init__(game, weights, rounds=0)
        self._network = make_network(weights, game.cities)
        # An observation has rounded them, and shows places on the earth as if it were flat.
        self._points = plane_points(game.instance.distances) if game.instance else np.zeros((0, 2))

    def act(self, observation: Array, action_mask: Array) -> int:
        return int(self.act_batch(np.asarray(observation)[None], np.asarray(action_mask)[None])[0])

    def act_batch(
        self, observations: Array, action_masks: Array, seeds: Sequence[int] | Array | None = None
    ) -> Words:
        rows, masks = np.asarray(observations), np.asarray(action_masks)
        if len(masks) != len(rows) or (seeds is not None and len(seeds) != len(rows)):
            raise PlygroundError(f"{len(rows)} observations need as many action masks and seeds")
        actions = np.full(len(rows), _IRREGULAR)
        has_shapes = (rows.shape[1:], masks.shape) == (self.game.observation_shape, rows.shape[:2])
        if has_shapes and {rows.dtype.kind, masks.dtype.kind} <= {*"biuf"}:
            shown = np.require(rows, np.float32, ["C", "W"]), np.ascontiguousarray(masks != 0)
            with lock_of(self):
                left = np.zeros(self.game.cities + 1, np.int64)
                _choose(self._network, self._points, *shown, left, actions)
        for row in np.flatnonzero(actions == _IRREGULAR)[:1]:
            read_position(self.game, self.name, rows[row], masks[row])
            raise PlygroundError(f"{self.name} cannot move: a coordinate is not finite")
        return actions

    def prepare(self) -> None:
        super().prepare()
        self.act_batch(np.zeros((0, *self.game.observation_shape)), np.zeros((0, self.game.cities)))


@kernel
def _choose(
    network: Network,
    points: Floats,
    observations: Array,
    masks: Array,
    route: Words,
    actions: Words,
) -> None:
    """It leaves the action of a position that `read_position` would refuse."""
    path = network.path
    for row in range(len(observations)):
        shown, size = observations[row], 1
        visits = starts = currents = start = 0
        for city in range(len(shown)):
            visits += shown[city, VISITED] != 0
            if shown[city, START]:
                start, starts = city, starts + (1 if shown[city, VISITED] else 2)
            if shown[city, CURRENT]:
                route[0], currents = city, currents + (1 if shown[city, VISITED] else 2)
            if masks[row, city] and not shown[city, VISITED]:
                route[size], size = city, size + 1
        has_ends = starts == currents == min(visits, 1)
        if size == 1 or not has_ends or (visits and (start == route[0]) != (visits == 1)):
            continue
        first, total = 0 if visits else 1, 0.0
        if visits:
            route[size], size = start, size + 1
        for place in range(first, size):
            for axis in (X, Y):
                city = route[place]
                path[place, axis] = points[city, axis] if len(points) else shown[city, axis]
                total += path[place, axis]
        if np.isfinite(total):
            ahead = path[first:size]
            actions[row] = route[first + (network.choose(ahead) if visits else central_city(ahead))]
        if row % _ROWS_BETWEEN_SIGNALS == 0:
            check_signals()


def make_attention(
    game: TravellingSalesman, *, path: str | None = None, rounds: int = 0
) -> Attention:
    """A learnt policy that builds a tour one city at a time. It needs coordinates.

    Args:
        path: A run of `train tsp_policy`, or its `model.safetensors`. By default the shipped one.
        rounds: How often it then cuts its tour into parts, rebuilds each, and keeps any gain.
    """
    if game.instance is not None:
        plane_points(game.instance.distances)
    check_integer("rounds", rounds, 0, 10**9)
    weights = _load_shipped() if path is None else load_weights(model_file(path))
    return Attention(game, weights, rounds) if rounds else Greedy(game, weights)


def load_weights(path: Path) -> Weights:
    """Kernels check no bounds, so every shape is checked here."""
    tensors, _ = FORMAT.load(path)
    slopes = FORMAT.check_tensor(path, tensors, "slopes", np.float32, (-1, -1, CHANNELS))
    depth, width = len(slopes) - 1, HEAD * slopes.shape[1]
    if not (0 < depth <= MOST_DEPTH and 0 < width <= MOST_WIDTH):
        raise PlygroundError(f"{path} is damaged: it has {depth} layers of width {width}")
    shapes = (FEATURES, width), (depth * MATRICES + VALUE, width, width), slopes.shape
    weights = Weights(*(floats(*shape) for shape in shapes))
    for name, array in weights._asdict().items():
        array[:] = FORMAT.check_tensor(path, tensors, name, np.float32, array.shape)
    return weights


@cache_loads
def _load_shipped() -> Weights:
    return load_weights(_SHIPPED)
