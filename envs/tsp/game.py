"""The travelling salesman's options and notation."""

import math
import os
import re
import textwrap
from collections.abc import Mapping, Sequence
from functools import cached_property
from itertools import pairwise
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike

from plyground.envs.arrays import Array, Floats, Words
from plyground.envs.drawing.shapes import Picture
from plyground.envs.game import Game
from plyground.envs.state import State, check_state
from plyground.envs.tsp import rules as layout
from plyground.envs.tsp.formats.array_file import read_array
from plyground.envs.tsp.formats.csv_file import read_csv
from plyground.envs.tsp.formats.text_file import TextFile
from plyground.envs.tsp.formats.tsplib import is_tsplib, read_tsplib
from plyground.envs.tsp.instance import MAX_CITIES, Instance, instance_from_array
from plyground.envs.tsp.picture import draw, draw_instance
from plyground.envs.tsp.rules import FixedTourRules, RandomTourRules, TourRules
from plyground.envs.tsp.text_map import format_cities
from plyground.support.errors import PlygroundError, check_integer, check_text

DEFAULT_CITIES = 20


def load_instance(source: str | Path | ArrayLike | Instance) -> Instance:
    """The instance in a TSPLIB, CSV or `.npy` file, or in an array of coordinates or distances."""
    if isinstance(source, Instance):
        return source
    if isinstance(source, str) and re.fullmatch(r"<\d+ cities \w+>", source):
        raise PlygroundError(f"a spec cannot hold the array behind {source}: pass the game object")
    if isinstance(source, str | os.PathLike):
        if Path(source).suffix.lower() == ".npy":
            return read_array(Path(source))
        file = TextFile(Path(source))
        return read_tsplib(file) if is_tsplib(file) else read_csv(file)
    return instance_from_array(source)


class TravellingSalesman(Game):
    """An action is the next city, counted from 0. The return is minus the tour's length.

    Args:
        cities: How many random points each episode has, from 1 to 100,000. By default 20.
        instance: Fixed cities instead: a TSPLIB or CSV file, coordinates or a matrix.
    """

    name = "tsp"
    players = 1
    chance = True
    notation_help = "Type the number of the next city; several to a line."

    rules: TourRules
    observation_dtype = np.float32

    def __init__(
        self,
        *,
        cities: int | None = None,
        instance: str | Path | ArrayLike | Instance | None = None,
    ) -> None:
        self.instance = None if instance is None else load_instance(instance)
        self._path = os.fspath(instance) if isinstance(instance, str | os.PathLike) else None
        implied = DEFAULT_CITIES if self.instance is None else self.instance.cities
        self.cities = implied if cities is None else check_integer("cities", cities, 1, MAX_CITIES)
        if self.instance is None:
            self.rules = RandomTourRules(cities=self.cities)
        elif self.cities != implied:
            raise PlygroundError(f"cities is {cities}, but the instance has {implied}")
        else:
            self.rules = FixedTourRules(
                cities=self.cities,
                distances=self.instance.distances,
                points=self.instance.unit_points().astype(np.float32),
            )
        self.state_size = layout.CITIES + self.cities
        self.action_count = self.cities
        self.observation_shape = (self.cities, layout.FEATURES)

    @property
    def options(self) -> Mapping[str, object]:
        """An instance that came from an array is named by its hash, so no spec can rebuild it."""
        if self.instance is not None:
            return {"instance": self._path or self.instance}
        return {} if self.cities == DEFAULT_CITIES else {"cities": self.cities}

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, TravellingSalesman):
            return False
        return (self.cities, self.instance) == (other.cities, other.instance)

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
        turns = check_state(self, state).words[layout.CITIES :] & layout.TURN_MASK
        return np.argsort(turns)[np.count_nonzero(turns == 0) :]

    def forfeit_rewards(self, words: Words, offender: int) -> Sequence[float]:
        """Less than if every edge that is left were as long as can be."""
        longest = math.sqrt(2) if self.instance is None else self.instance.distance_bound
        return [-(longest or 1.0) * (self.cities - int(words[layout.VISITS]) + 2)]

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
        return draw(state.observation()[:, [layout.X, layout.Y]], np.ones(2), tour, caption)

    def _caption(self, state: State) -> str:
        words, stops = state.words, self.tour(state).tolist()
        route = stops + stops[:1] if state.is_over else stops
        length = sum(self.rules.distance(words, *edge) for edge in pairwise(route))
        return f"{len(stops)} of {self.cities} cities; length {round(length, 3):.12g}"
