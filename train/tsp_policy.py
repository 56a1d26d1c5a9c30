"""Learn to build tours, by imitating `ga`: `python -m train.tsp_policy`."""

import functools
import time
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np

from plyground.agents.alphazero.matrices import floats
from plyground.agents.evaluation.stats.intervals import mean_interval
from plyground.agents.tsp.attention import agent as attention
from plyground.agents.tsp.attention.gradient import make_gradient
from plyground.agents.tsp.attention.network import HEAD, Weights, new_weights
from plyground.agents.tsp.planner import Planner, solve_each
from plyground.agents.tsp.specs import make_ga
from plyground.envs.arrays import Floats, Words
from plyground.envs.compiled.streams import derive_seed
from plyground.envs.tsp.distances import EXACT
from plyground.envs.tsp.game import TravellingSalesman
from plyground.envs.tsp.instance import Instance
from plyground.support.errors import PlygroundError, check_integer, check_number
from plyground.support.spec import format_spec
from plyground.support.tensor_files import MODEL_FILE
from plyground.support.threads import count_workers, share_out
from plyground.train.measures import Measure
from plyground.train.options import RunOptions
from plyground.train.trainer import Trainer

_SAMPLES_A_CITY = 2
# A fixed number, so that the sums do not depend on the workers.
_SHARDS = 4
_SHORTEST_PATH = 4
_CLUSTERED_SHARE = 0.2
_WARM_UP_STEPS, _COOLING_SHARE, _WEIGHT_DECAY = 30, 0.7, 0.02
_TEST_CITIES = 100


@dataclass(frozen=True)
class TourPolicyOptions(RunOptions):
    """Train the agent `attention` to take the next step of a tour that `ga` has found."""

    samples: int = 600_000
    """How many steps of tours it learns from."""
    minutes: float | None = None
    """Train for this long instead. The clock decides, so the result varies."""
    cities: tuple[int, int] = (16, 1000)
    """The fewest and the most cities of a training tour."""
    width: int = 48
    """Of the network's layers: a multiple of 16."""
    depth: int = 6
    """The network's layers."""
    batch: int = 128
    """Samples for each update."""
    round_samples: int = 65_536
    """Samples from each lot of new tours. A checkpoint then needs no tours."""
    learning_rate: float = 0.01
    """It falls to zero over the last 70% of the run."""
    test_instances: int = 50
    """Instances of 100 cities for each point of the curve, and 4 times as many at the end."""
    workers: int | None = None
    """Threads. By default one a core."""

    presets: ClassVar[Mapping[str, Mapping[str, Any]]] = {
        "smoke": {"samples": 4096, "cities": (20, 50), "depth": 2, "test_instances": 2},
        "long": {"samples": 5_000_000, "depth": 8, "batch": 256, "learning_rate": 0.006},
    }
    free_on_resume: ClassVar[tuple[str, ...]] = ("workers", "test_instances")

    def check(self) -> None:
        super().check()
        check_integer("--samples", self.samples, 1, 10**12)
        if self.minutes is not None:
            check_number("--minutes", self.minutes, 0, above=True)
        fewest = check_integer("the fewest --cities", self.cities[0], 5, 10_000)
        check_integer("the most --cities", self.cities[1], fewest, 10_000)
        if check_integer("--width", self.width, HEAD, attention.MOST_WIDTH) % HEAD:
            raise PlygroundError(f"--width must be a multiple of {HEAD}, not {self.width}")
        check_integer("--depth", self.depth, 1, attention.MOST_DEPTH)
        check_integer("--round-samples", self.round_samples, 1, 1 << 22)
        check_integer("--batch", self.batch, 1, self.round_samples)
        check_number("--learning-rate", self.learning_rate, 0, above=True)
        check_integer("--test-instances", self.test_instances, 0, 10_000)
        count_workers(self.workers)


class TourPolicy(Trainer):
    Options = TourPolicyOptions
    options: TourPolicyOptions
    game: TravellingSalesman
    state = ("network", "optimiser")
    unit = "sample"

    def __init__(self, options: TourPolicyOptions) -> None:
        import torch

        from plyground.agents.alphazero.optimiser import Optimiser

        super().__init__(options)
        self.game, self.workers = TravellingSalesman(), count_workers(options.workers)
        self.steps = -(-options.samples // options.batch) * options.batch
        self.weights = new_weights(options.width, options.depth, np.random.default_rng(self.seed))
        # torch only takes the steps, on the kernels' own arrays.
        embedding, matrices, slopes = map(torch.from_numpy, self.weights)
        self.network = torch.nn.ParameterList([embedding, matrices, slopes.view(-1)])
        self.optimiser = Optimiser(self.network.parameters(), _WEIGHT_DECAY)
        self._transposed = floats(*matrices.shape)
        self._shards = [
            make_gradient(self.weights, self._transposed, options.cities[1]) for _ in range(_SHARDS)
        ]
        # It is 0.1% above the shortest tours, and twice as quick as a population of 30.
        self._teacher = make_ga(self.game, population=24, children=8, patience=4)

    def stride(self) -> int:
        batch = self.options.batch
        left = self.steps - self.step
        if self.options.minutes:
            # The first round is short, and shows the pace.
            left = round(self.step * (1 - self.done) / self.done) if self.done else 16 * batch
        return max(min(left, self.options.round_samples) // batch, 1) * batch

    def train(self) -> dict[str, float]:
        options, samples, started = self.options, self.stride(), time.perf_counter()
        rng = np.random.default_rng(self.seed)
        instances = _draw_instances(rng, samples // _SAMPLES_A_CITY, *options.cities)
        tours = self._solve(self._teacher, instances)
        stops = np.concatenate(
            [each.distances.table[tour, :2] for each, tour in zip(instances, tours, strict=True)]
        )
        paths = _draw_paths(rng, samples, np.array([each.cities for each in instances]))
        pace = self.done / self.step if self.step else 0 if options.minutes else 1 / self.steps
        loss = 0.0
        for first in range(0, samples, options.batch):
            warmth = (1 + (self.step + first) / options.batch) / _WARM_UP_STEPS
            coolness = max(1 - self.done - pace * first, 0) / _COOLING_SHARE
            rate = options.learning_rate * min(warmth, coolness, 1)
            loss += self._update(stops, paths[first : first + options.batch], rate)
            self.show_progress(first + options.batch)
        speed = samples / (time.perf_counter() - started)
        return {"loss/next_city": loss / samples, "speed/samples_per_second": speed}

    def _update(self, stops: Floats, paths: Words, rate: float) -> float:
        import torch

        self._transposed[:] = self.weights.matrices.transpose(0, 2, 1)
        parts, losses = np.array_split(paths, _SHARDS), np.zeros(_SHARDS)

        def add(worker: int, first: int, last: int) -> None:
            for shard in range(first, last):
                losses[shard] = self._shards[shard].add_paths(stops, parts[shard])

        share_out(add, _SHARDS, min(self.workers, _SHARDS))
        for name, parameter in zip(Weights._fields, self.network, strict=True):
            total = functools.reduce(np.add, (getattr(each, name) for each in self._shards))
            parameter.grad = torch.from_numpy(total).view_as(parameter)
        self.optimiser.param_groups[0]["lr"] = rate
        self.optimiser.step()
        return float(losses.sum())

    def _solve(self, planner: Planner, instances: list[Instance]) -> list[Words]:
        seeds = [derive_seed(self.seed, number) for number in range(len(instances))]
        return [*solve_each(planner, instances.__getitem__, seeds, self.workers)]

    def measure(self, closing: bool) -> dict[str, Measure]:
        """The gap of a greedy tour from that of `ga`, on cities that are uniform in a square."""
        count = self.options.test_instances * (self.closing_factor if closing else 1)
        if not count:
            return {}
        points = np.random.default_rng(self.seed).random((count, _TEST_CITIES, 2))
        instances = [Instance(each, EXACT) for each in points]
        ours, theirs = (
            np.array([*map(Instance.tour_length, instances, self._solve(planner, instances))])
            for planner in (
                attention.Attention(self.game, self.weights, rounds=0),
                make_ga(self.game, population=30),
            )
        )
        gaps = ours / theirs - 1
        interval = mean_interval(gaps.mean(), gaps.var(ddof=min(count - 1, 1)), count)
        return {"grade/gap": Measure(gaps.mean(), interval, count, ".2%")}

    def publish(self) -> None:
        attention.FORMAT.save(self.folder / MODEL_FILE, self.weights._asdict(), samples=self.step)

    def suggestions(self) -> list[list[str]]:
        return [["grade", "tsp:cities=50", format_spec("attention", {"path": self.folder})]]


def _draw_instances(
    rng: np.random.Generator, cities: int, fewest: int, most: int
) -> list[Instance]:
    """About `cities` in all, of which each doubling of size has as many."""
    instances: list[Instance] = []
    while cities > 0 or not instances:
        size = round(1 / rng.uniform(1 / most, 1 / fewest))
        points = rng.random((size, 2))
        if rng.random() < _CLUSTERED_SHARE:
            clusters = rng.integers(rng.integers(2, 3 + size // 15), size=size)
            spreads = rng.uniform(0.05, 0.4, size) / np.sqrt(clusters.max() + 1)
            points = points[clusters] + spreads[clusters, None] * rng.normal(size=(size, 2))
        instances.append(Instance(points, EXACT))
        cities -= size
    return instances


def _draw_paths(rng: np.random.Generator, count: int, sizes: Words) -> Words:
    """For `Gradient.add_paths`. Any part of a shortest tour is a shortest path, either way."""
    tours = rng.choice(len(sizes), count, p=sizes / sizes.sum())
    firsts, cities = (np.cumsum(sizes) - sizes)[tours], sizes[tours]
    lengths = rng.integers(_SHORTEST_PATH, cities + 1, endpoint=True)
    columns = firsts, cities, rng.integers(cities), lengths, rng.choice([-1, 1], count)
    return np.column_stack(columns).astype(np.int64)


main = TourPolicy.main

if __name__ == "__main__":
    main()
