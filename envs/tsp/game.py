"""The travelling salesman's options and notation."""

import math
import os
import re
import textwrap
from collections.abc import Mapping, Sequence
from functools import cached_property
from itertools import pairwise
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from plyground.envs.arrays import Array, Floats, Words
from plyground.envs.drawing.shapes import Picture
from plyground.envs.game import Game, forfeit_by_rules
from plyground.envs.state import State, check_state
from plyground.envs.tsp import rules as layout
from plyground.envs.tsp.distances import EXACT, MATRIX, Distances
from plyground.envs.tsp.formats.array_file import cities_from_array, read_array
from plyground.envs.tsp.formats.csv_file import read_csv
from plyground.envs.tsp.formats.set_file import read_archive, read_lines
from plyground.envs.tsp.formats.text_file import TextFile
from plyground.envs.tsp.formats.tsplib import is_tsplib, read_tsplib
from plyground.envs.tsp.instance import MAX_CITIES, Instance
from plyground.envs.tsp.instance_set import InstanceSet, check_points
from plyground.envs.tsp.picture import draw, draw_instance
from plyground.envs.tsp.rules import (
    FixedTourRules,
    RandomTourRules,
    SetTourRules,
    SphericalTourRules,
    TourRules,
)
from plyground.envs.tsp.text_map import format_cities
from plyground.support.errors import PlygroundError, check_integer, check_text

DEFAULT_CITIES = 20


def load_instance(
    source: str | Path | ArrayLike | Instance, read_as: str | None = None
) -> Instance:
    """The instance in a TSPLIB, CSV or `.npy` file, or in an array of coordinates or distances."""
    cities = load_cities(source, read_as)
    if isinstance(cities, InstanceSet):
        raise PlygroundError(f"this needs one instance, not a set of {len(cities):,}")
    return cities


def load_cities(
    source: str | Path | ArrayLike | Instance | InstanceSet, read_as: str | None = None
) -> Instance | InstanceSet:
    """One instance, or a set of them. `read_as` settles what a table holds."""
    is_path = isinstance(source, str | os.PathLike)
    if read_as and not (is_path and Path(str(source)).suffix.lower() not in (".npy", ".npz")):
        raise PlygroundError("read_as is only for a table in a text file")
    if isinstance(source, Instance | InstanceSet):
        return source
    if isinstance(source, str) and re.fullmatch(r"<[\dx]+ cities \w+>", source):
        raise PlygroundError(f"a spec cannot hold the array behind {source}: pass the game object")
    if isinstance(source, str | os.PathLike):
        path = Path(source)
        if (suffix := path.suffix.lower()) in (".pkl", ".pickle"):
            raise PlygroundError(f"{path}: a pickle can run code, so save it with numpy.save")
        if suffix in (".npy", ".npz"):
            return read_array(path) if suffix == ".npy" else read_archive(path)
        file = TextFile(path, check_text("read_as", read_as or "").strip().lower())
        if not is_tsplib(file):
            return read_lines(file) or read_csv(file)
        if read_as:
            raise file.error("a TSPLIB file says itself how it is read: leave --read-as out")
        return read_tsplib(file)
    return cities_from_array(source)


# A GPU has no trigonometry here, so it looks up distances over the earth, in up to 8 MB.
_MOST_TABULATED = 1000


class TravellingSalesman(Game):
    """An action is the next city, counted from 0. The return is minus the tour's length.

    Args:
        cities: How many random points each episode has, from 1 to 100,000. By default 20.
        instance: Fixed cities instead: a file, coordinates, a matrix, or a set of instances.
        read_as: What the file's table holds, if it is in doubt, such as `lat,lon` or `matrix`.
    """

    name = "tsp"
    players = 1
    chance = True
    perfect_information = True
    return_range = -math.inf, 0
    notation_help = "Type the number of the next city; several to a line."

    rules: TourRules
    observation_dtype = np.float32

    def __init__(
        self,
        *,
        cities: int | None = None,
        instance: str | Path | ArrayLike | Instance | InstanceSet | None = None,
        read_as: str | None = None,
    ) -> None:
        if read_as and instance is None:
            raise PlygroundError("read_as needs the file of an instance=")
        given = None if instance is None else load_cities(instance, read_as)
        self._read_as = {"read_as": read_as} if read_as else {}
        self.instance = given if isinstance(given, Instance) else None
        self.instance_set = given if isinstance(given, InstanceSet) else None
        self._path = os.fspath(instance) if isinstance(instance, str | os.PathLike) else None
        implied = DEFAULT_CITIES if given is None else given.cities
        self.cities = implied if cities is None else check_integer("cities", cities, 1, MAX_CITIES)
        self.state_size = layout.changing_state_size(self.cities)
        if given is None:
            self.rules = RandomTourRules(cities=self.cities)
        elif self.cities != implied:
            raise PlygroundError(f"cities is {cities}, but the instance has {implied}")
        elif isinstance(given, InstanceSet):
            self.rules = SetTourRules(cities=self.cities, points=given.points)
            self.observation_high = max(float(np.float32(given.points.max())), 1)
            self.observation_low = min(float(np.float32(given.points.min())), 0)
        else:
            distances = given.distances
            if distances.is_spherical and self.cities <= _MOST_TABULATED:
                distances = Distances(metric=MATRIX, table=given.matrix())
            self.rules = (SphericalTourRules if distances.is_spherical else FixedTourRules)(
                cities=self.cities,
                distances=distances,
                points=given.unit_points().astype(np.float32),
                bound=given.distance_bound or 1.0,
            )
            self.state_size = layout.CITIES + self.cities
        self.action_count = self.most_steps = self.cities
        self.observation_shape = (self.cities, layout.FEATURES)

    @property
    def options(self) -> Mapping[str, object]:
        """An instance that came from an array is named by its hash, so no spec can rebuild it."""
        if given := self.instance or self.instance_set:
            return {"instance": self._path or given, **self._read_as}
        return {} if self.cities == DEFAULT_CITIES else {"cities": self.cities}

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, TravellingSalesman):
            return False
        is_same_set = self.instance_set == other.instance_set
        return is_same_set and (self.cities, self.instance) == (other.cities, other.instance)

    __hash__ = Game.__hash__

    @cached_property
    def distances(self) -> Floats:
        """Shape (from, to): a fixed instance's true distances, for up to 10,000 cities."""
        matrix = self._fixed("have no fixed distances").matrix()
        matrix.flags.writeable = False
        return matrix

    def _fixed(self, refusal: str) -> Instance:
        if self.instance is None:
            raise PlygroundError(f"random cities {refusal}: give tsp an instance=")
        return self.instance

    def tour(self, state: State) -> Words:
        """The cities visited so far, in order."""
        turns = check_state(self, state).words[layout.CITIES :][: self.cities] & layout.TURN_MASK
        return np.argsort(turns)[np.count_nonzero(turns == 0) :]

    def forfeit_rewards(self, words: Words, offender: int) -> Sequence[float]:
        return forfeit_by_rules(self, words, offender)

    def start_instances(self, instances: Any) -> Words:
        if not isinstance(self.rules, RandomTourRules):
            raise PlygroundError("the cities of this tsp are fixed: make it with cities=N instead")
        points = check_points(instances)
        if points.shape[1] != self.cities:
            raise PlygroundError(
                f"the instances have {points.shape[1]} cities, but this tsp has {self.cities}: "
                f"make it with cities={points.shape[1]}"
            )
        states = np.empty((len(points), self.state_size), np.int64)
        for state, cities in zip(states, points, strict=True):
            self.rules.give(state, cities)
        return states

    def parse_action(self, text: str) -> int:
        digits = re.fullmatch(r"\s*([0-9]{1,18})\s*", text)
        if digits is None or int(digits[1]) >= self.cities:
            raise PlygroundError(f"{text!r} is not a city; they run from 0 to {self.cities - 1}")
        return int(digits[1])

    def parse_position(self, text: str) -> State:
        """The cities of a fixed instance that are visited so far, such as `0 7 3`."""
        self._fixed("cannot start from a given position")
        words, stream = np.zeros(self.state_size, np.int64), np.zeros(1, np.int64)
        for city in map(self.parse_action, self.split_moves(check_text("a position", text))):
            if words[layout.CITIES + city]:
                raise PlygroundError(f"the position visits city {city} twice")
            self.rules.step(words, np.array([city], np.int64), np.zeros(1), stream)
        return State.from_words(self, words)

    def format_state(self, state: State) -> str:
        tour = self.format_moves(self.tour(state).tolist())
        return "\n".join([*textwrap.wrap(f"tour: {tour}", 80), self._caption(state)])

    def format_observation(self, observation: Array, seat: int) -> str:
        return format_cities(self, observation)

    def format_choices(self, state: State) -> str:
        return format_cities(self, state.observation())

    def usual_moves(self) -> int:
        return self.cities

    def picture(self, state: State) -> Picture:
        tour, caption = self.tour(state), self._caption(state)
        if self.instance is not None:
            return draw_instance(self.instance, tour, caption)
        points = state.observation()[:, [layout.X, layout.Y]]
        if points.min() < 0 or points.max() > 1:
            return draw_instance(Instance(points.astype(np.float64), EXACT), tour, caption)
        return draw(points, np.ones(2), tour, caption)

    def _caption(self, state: State) -> str:
        words, stops = state.words, self.tour(state).tolist()
        route = stops + stops[:1] if state.is_over else stops
        length = sum(self.rules.distance(words, *edge) for edge in pairwise(route))
        return f"{len(stops)} of {self.cities} cities; length {round(length, 3):.12g}"
