"""`plyground.solve_tour`: play one episode with an agent, and compare its tour with the optimum."""

import math
import time
from collections.abc import Callable
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from plyground.agents.agent import Agent
from plyground.agents.calling import ask_or_refuse, reporting_failures, start_game
from plyground.agents.registry import make_agent
from plyground.agents.tsp.planner import Limits, Planner, from_city_zero
from plyground.agents.tsp.position import read_position
from plyground.agents.tsp.search import TourSearch
from plyground.envs.arrays import Array, Words
from plyground.envs.compiled.streams import new_stream
from plyground.envs.engine.opponents import Turns
from plyground.envs.tsp.formats.tour_file import read_tour
from plyground.envs.tsp.game import TravellingSalesman
from plyground.envs.tsp.instance import Instance
from plyground.support.console import Progress
from plyground.support.errors import PlygroundError, check_integer, check_number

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
    read_as: str | None = None,
) -> TourResult:
    """Find a short tour. After Ctrl-C, the `KeyboardInterrupt` has the best so far in `result`.

    Args:
        instance: A TSPLIB or CSV file, coordinates of shape (cities, 2), or a square matrix.
        agent: A planner's spec, or any other agent for `tsp`, which then plays one episode.
        progress: Show progress on standard error.
        read_as: What the file's table holds, if it is in doubt, such as `lat,lon` or `matrix`.
    """
    seed = check_integer("seed", seed, 0)
    game = (
        instance
        if isinstance(instance, TravellingSalesman)
        else TravellingSalesman(instance=instance, read_as=read_as)
    )
    if game.instance_set is not None:
        raise PlygroundError("solve_tour takes one instance: for a set, use plyground.grade")
    if game.instance is None:
        raise PlygroundError("solve_tour needs fixed cities: a path, coordinates or a matrix")
    player = make_agent(agent, game, seed)
    try:
        with reporting_failures(player):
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


def play_episode(
    game: TravellingSalesman,
    agent: Agent,
    agent_seed: int,
    cities_seed: int = 0,
    start: Words | None = None,
    ask: Callable[[Array, Array, tuple[int, ...]], int] | None = None,
) -> tuple[Instance, Words]:
    """The episode's cities, and the agent's tour of them. An illegal move is an error.

    Args:
        ask: Gets each move in the agent's name, from the observation, mask and tour so far.
    """
    words, stream = np.zeros(game.state_size, np.int64), new_stream(cities_seed)
    observation = np.zeros(game.observation_shape, game.observation_dtype)
    mask, tour = np.ones(game.cities, np.int8), np.zeros(game.cities, np.int64)
    if start is None:
        game.rules.reset(words, stream)
    else:
        words[:] = start
    game.rules.observe(words, 0, observation.reshape(-1))
    instance = read_position(game, agent.name, observation, mask).instance(game)
    start_game(agent, agent_seed)
    for stop in range(game.cities):
        if ask is None:
            turns = Turns(observation[None].copy(), mask[None].copy(), None)
            city = int(ask_or_refuse(agent, turns)[0])
        else:
            city = ask(observation, mask, tuple(tour[:stop].tolist()))
        if not mask[city]:
            raise PlygroundError(f"{agent.name} went to city {city} twice, which is illegal")
        tour[stop], mask[city] = city, 0
        agent.observe(0, city)
        game.rules.step(words, tour[stop : stop + 1], np.zeros(1), stream)
        game.rules.observe(words, 0, observation.reshape(-1))
    return instance, tour


def read_optimum(text: str, instance: Instance) -> float:
    """`text` is a length, or the path of a `.tour` file."""
    try:
        length = float(text)
    except ValueError:
        return instance.tour_length(read_tour(text, instance.cities))
    return check_number("--optimum", length, 0)


def gap(length: float, optimum: float) -> float:
    """How far a length is above the optimum, as a share of it. Rounding alone makes no gap."""
    if math.isclose(length, optimum, rel_tol=1e-9):
        return 0.0
    return length / optimum - 1 if optimum else math.inf
