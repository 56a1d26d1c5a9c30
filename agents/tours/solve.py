"""`plyground.solve_tour`."""

import math
import time
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from numpy.typing import ArrayLike

from plyground.agents.agent import Agent
from plyground.agents.registry import make_agent
from plyground.agents.terminal import Progress
from plyground.agents.tours.episode import play_episode
from plyground.agents.tours.planner import Limits, Planner, from_city_zero
from plyground.agents.tours.search import TourSearch
from plyground.envs.arrays import Words
from plyground.envs.errors import PlygroundError, check_integer
from plyground.envs.tsp.game import TravellingSalesman
from plyground.envs.tsp.instance import Instance

_SECONDS_BETWEEN_UPDATES = 0.1


@dataclass(frozen=True)
class TourResult:
    """
    Attributes:
        tour: Every city once, counted from 0 and starting there. The way back is implied.
        seconds: For the search, without reading the instance or compiling.
        generations: 0 if there was no search.
    """

    length: float
    tour: list[int]
    agent: str
    seed: int
    seconds: float
    generations: int

    def to_dict(self) -> dict[str, Any]:
        return asdict(self)


class TourInterrupt(KeyboardInterrupt):
    """Ctrl-C, with the best tour so far in `result`."""

    def __init__(self, result: TourResult) -> None:
        super().__init__("interrupted; the tour is the best so far")
        self.result = result


class _Onlooker:
    """Shows a search's progress, and keeps hold of it in case of Ctrl-C."""

    def __init__(self, limits: Limits, bar: Progress) -> None:
        self.limits, self.bar = limits, bar
        self.search: TourSearch | None = None
        self.started = self._updated = time.perf_counter()

    def __call__(self, search: TourSearch) -> None:
        self.search, now = search, time.perf_counter()
        if search.generation and now - self._updated >= _SECONDS_BETWEEN_UPDATES:
            self._updated = now
            spent = (now - self.started) / self.limits.seconds
            note = f"generation {search.generation:,}, length {search.best_length:.10g}"
            self.bar.update(min(max(spent, search.generation / self.limits.generations), 1), note)


def solve_tour(
    instance: str | Path | ArrayLike | Instance | TravellingSalesman,
    agent: str | Agent = "ga",
    *,
    seed: int = 0,
    progress: bool = False,
) -> TourResult:
    """Find a short tour. After Ctrl-C, the `KeyboardInterrupt` has the best so far in `result`.

    Args:
        instance: A TSPLIB or CSV file, coordinates of shape (cities, 2), or a square matrix.
        agent: A planner's spec, or any other agent for `tsp`, which then plays one episode.
        progress: Show progress on standard error.
    """
    seed = check_integer("seed", seed, 0)
    game = (
        instance
        if isinstance(instance, TravellingSalesman)
        else TravellingSalesman(instance=instance)
    )
    if game.instance is None:
        raise PlygroundError("solve_tour needs fixed cities: a path, coordinates or a matrix")
    player = make_agent(agent, game, seed)
    try:
        return _solve(game, game.instance, player, seed, progress)
    finally:
        if player is not agent:
            player.close()


def _solve(
    game: TravellingSalesman, instance: Instance, player: Agent, seed: int, progress: bool
) -> TourResult:
    def conclude(tour: Words) -> TourResult:
        seconds, tour = time.perf_counter() - onlooker.started, from_city_zero(tour)
        generations = onlooker.search.generation if onlooker.search else 0
        length = instance.tour_length(tour)
        return TourResult(length, tour.tolist(), player.name, seed, seconds, generations)

    limits = player.limits if isinstance(player, Planner) else Limits()
    player.prepare()
    has_end = min(limits.seconds, limits.generations) < math.inf
    with Progress(player.name, 1 if has_end else None, shown=progress) as bar:
        onlooker = _Onlooker(limits, bar)
        if not isinstance(player, Planner):
            return conclude(play_episode(game, player, seed)[1])
        try:
            return conclude(player.solve(instance, onlooker))
        except KeyboardInterrupt:
            if onlooker.search is None or onlooker.search.best_length == math.inf:
                raise
            raise TourInterrupt(conclude(onlooker.search.best)) from None
