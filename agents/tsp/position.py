"""A partial tour, as far as an observation shows it."""

from typing import NamedTuple, Self

import numpy as np

from plyground.envs.arrays import Array, Words
from plyground.envs.tsp.distances import EXACT
from plyground.envs.tsp.game import TravellingSalesman
from plyground.envs.tsp.instance import Instance
from plyground.envs.tsp.rules import CURRENT, START, VISITED, X, Y
from plyground.support.errors import PlygroundError

_NOWHERE = -1


class TourPosition(NamedTuple):
    """`start` and `current` are -1 until a city is visited."""

    points: Array
    visited: Array
    start: int
    current: int

    def after(self, route: Words) -> Self:
        if not len(route):
            return self
        visited = self.visited.copy()
        visited[route] = True
        start = int(route[0]) if self.start == _NOWHERE else self.start
        return self._replace(visited=visited, start=start, current=int(route[-1]))

    def at_start(self) -> Self:
        """The same tour before it left its first city."""
        return self._replace(visited=np.arange(len(self.visited)) == self.start, current=self.start)

    def is_same(self, other: Self) -> bool:
        has_same_ends = (self.start, self.current) == (other.start, other.current)
        has_same_cities = np.array_equal(self.points, other.points)
        return has_same_ends and has_same_cities and np.array_equal(self.visited, other.visited)

    def instance(self, game: TravellingSalesman) -> Instance:
        return game.instance or Instance(self.points.astype(np.float64), EXACT)


def read_position(
    game: TravellingSalesman, agent_name: str, observation: Array, action_mask: Array
) -> TourPosition:
    """Refuses a position in which there is no move."""
    rows, mask = np.asarray(observation), np.asarray(action_mask)
    for kind, given, shape in (
        ("observation", rows, game.observation_shape),
        ("action mask", mask, (game.cities,)),
    ):
        if given.shape != shape or given.dtype.kind not in "biuf":
            raise PlygroundError(
                f"an {kind} must be numbers of shape {shape}, not {given.dtype} of {given.shape}"
            )
    visited = rows[:, VISITED] != 0
    if not mask[~visited].any():
        cause = "the game is over" if visited.all() else "the mask allows no legal action"
        raise PlygroundError(f"{agent_name} cannot move: {cause}")
    ends = [*np.flatnonzero(rows[:, START]).tolist(), *np.flatnonzero(rows[:, CURRENT]).tolist()]
    visits = np.count_nonzero(visited)
    is_possible = not ends and not visits
    if len(ends) == 2 and rows[ends[0], START] and rows[ends[1], CURRENT]:
        is_possible = bool(visited[ends].all()) and len(set(ends)) == min(visits, 2)
    if not is_possible:
        raise PlygroundError(f"{agent_name} cannot move: the position is impossible")
    return TourPosition(rows[:, [X, Y]], visited, *(ends or (_NOWHERE, _NOWHERE)))
