"""The cities as text, for a person who plays in a terminal."""

import math
from typing import TYPE_CHECKING

import numpy as np

from plyground.envs.arrays import Array
from plyground.envs.tsp.rules import CURRENT, START, VISITED, X, Y

if TYPE_CHECKING:
    from plyground.envs.tsp.game import TravellingSalesman

# A character is about twice as high as it is wide, so this map looks square.
_MAP_ROWS, _MAP_COLUMNS = 20, 40
_MOST_MAPPED, _NEAREST_LISTED = 60, 6


def format_cities(game: "TravellingSalesman", observation: Array) -> str:
    """A map of a small instance, and the distances to the nearest cities that are left."""
    has_map = game.cities <= _MOST_MAPPED and observation[:, [X, Y]].any()
    lines = _map(observation) if has_map else []
    left = np.flatnonzero(observation[:, VISITED] == 0).tolist()
    for here in np.flatnonzero(observation[:, CURRENT]).tolist():
        ranked = sorted((_distance(game, observation, here, city), city) for city in left)
        nearest = (f"{city} at {round(far, 2):.10g}" for far, city in ranked[:_NEAREST_LISTED])
        lines.append(f"nearest to {here}: {', '.join(nearest)}")
    return "\n".join(lines)


def _distance(game: "TravellingSalesman", observation: Array, origin: int, target: int) -> float:
    if game.instance is None:
        return math.dist(observation[origin, [X, Y]], observation[target, [X, Y]])
    # A fixed instance's distances do not depend on the state.
    return game.rules.distance(np.zeros(1, np.int64), origin, target)


def _map(observation: Array) -> list[str]:
    """A label whose place is taken moves to the right."""
    rows: list[list[tuple[int, str]]] = [[] for _ in range(_MAP_ROWS)]
    for city, features in enumerate(observation):
        label = "." if features[VISITED] else str(city)
        label = f"[{city}]" if features[CURRENT] else f"({city})" if features[START] else label
        row = round((1 - features[Y]) * (_MAP_ROWS - 1))
        rows[row].append((round(features[X] * _MAP_COLUMNS), label))
    lines = []
    for labels in rows:
        line = "|"
        for column, label in sorted(labels):
            line = f"{line.ljust(column + 1)} {label}"
        lines.append(line)
    return [*lines, "[ ] is where you are, ( ) where you started, and a dot a visited city"]
