"""The planners' specs: their options, defaults and limits."""

import math
from functools import partial

from plyground.agents.tsp import ant_system, held_karp, one_trees
from plyground.agents.tsp.classic_ga import make_classic_genetics
from plyground.agents.tsp.edge_assembly.population import make_edge_assembly
from plyground.agents.tsp.max_min import make_max_min
from plyground.agents.tsp.nearest import make_nearest_neighbour
from plyground.agents.tsp.operators import CROSSOVERS, MUTATIONS
from plyground.agents.tsp.planner import Limits, Planner
from plyground.agents.tsp.spots import make_on_spots
from plyground.envs.tsp.game import TravellingSalesman
from plyground.support.errors import PlygroundError, check_choice, check_integer, check_number

_POPULATION, _SMALLEST_POPULATION = 100, 10
_LARGEST_POPULATION, _MOST_STOPS = 10_000, 50_000_000
_CHILDREN = 30
# The default search runs twice up to the larger size. Small symmetric instances do not need it.
_SECOND_POPULATION, _MOST_CITIES_TRIED_ONCE, _MOST_CITIES_TRIED_TWICE = 200, 50, 1200
_MUTATION_RATE = 0.2
_EDGE_ASSEMBLY_PATIENCE, _CLASSIC_GA_PATIENCE = 30, 1000
_MAX_MIN_PATIENCE, _ANT_SYSTEM_PATIENCE = 100, 200
# For each of its tours, edge assembly takes about this long a city, and this long a city squared.
_SECONDS_A_CITY, _SECONDS_A_SQUARED_CITY = 5e-6, 5e-9


def make_ga(
    game: TravellingSalesman,
    *,
    generations: int | None = None,
    time: float | None = None,
    patience: int | None = None,
    population: int | None = None,
    children: int | None = None,
    classic: bool | None = None,
    crossover: str | None = None,
    mutation: str | None = None,
    mutation_rate: float | None = None,
) -> Planner:
    """A genetic algorithm with edge assembly crossover, or the classic one.

    Each of the three options after `classic` implies it.
    """
    has_classic_option = (crossover, mutation, mutation_rate) != (None, None, None)
    if classic is False and has_classic_option:
        raise PlygroundError("crossover=, mutation= and mutation_rate= need the classic ga")
    limits = _limits(generations, time, patience, _CLASSIC_GA_PATIENCE)
    if population is not None:
        check_integer(
            "population", population, 2, min(_LARGEST_POPULATION, _MOST_STOPS // game.cities)
        )
    if not classic and not has_classic_option:
        seconds_a_tour = game.cities * (_SECONDS_A_CITY + _SECONDS_A_SQUARED_CITY * game.cities)
        affordable = limits.seconds / seconds_a_tour
        is_default = (generations, time, patience, population, children) == (None,) * 5
        is_symmetric = game.instance is None or game.instance.is_symmetric
        is_easy = is_symmetric and game.cities <= _MOST_CITIES_TRIED_ONCE
        tries_twice = is_default and not is_easy and game.cities <= _MOST_CITIES_TRIED_TWICE
        edge_assembly = partial(
            make_edge_assembly,
            population=population or int(min(max(affordable, _SMALLEST_POPULATION), _POPULATION)),
            children=_CHILDREN
            if children is None
            else check_integer("children", children, 1, 1000),
            patience=patience or _EDGE_ASSEMBLY_PATIENCE,
            second_population=_SECOND_POPULATION if tries_twice else 0,
        )
        return Planner(game, edge_assembly, limits._replace(patience=math.inf))
    if children is not None:
        raise PlygroundError("children= is for edge assembly, not for the classic ga")
    for name, value, choices in (
        ("crossover", crossover, CROSSOVERS),
        ("mutation", mutation, MUTATIONS),
    ):
        if value is not None:
            check_choice(name, value, choices)
    rate = _MUTATION_RATE if mutation_rate is None else mutation_rate
    genetics = partial(
        make_classic_genetics,
        population=population or _POPULATION,
        crossover=crossover,
        mutation=mutation,
        mutation_rate=check_number("mutation_rate", rate, 0, 1),
    )
    return Planner(game, genetics, limits)


def make_best(game: TravellingSalesman, *, time: float = 0.1) -> Planner:
    """The default genetic algorithm, with `time` seconds for a tour."""
    return make_ga(game, time=time)


def make_aco(
    game: TravellingSalesman,
    *,
    generations: int | None = None,
    time: float | None = None,
    patience: int | None = None,
    classic: bool = False,
    ants: int = 25,
    alpha: float = 1.0,
    beta: float | None = None,
    evaporation: float | None = None,
) -> Planner:
    """The MAX-MIN ant system with 3-opt, or the classic ant system."""
    if classic:
        _check_size("aco:classic=true", "cities", game.cities, ant_system.MAX_CITIES)
    usual_beta, usual_evaporation = (3.0, 0.1) if classic else (2.0, 0.2)
    evaporation = usual_evaporation if evaporation is None else evaporation
    colony = partial(
        ant_system.make_ant_system if classic else make_max_min,
        ants=check_integer("ants", ants, 1, 100_000),
        alpha=check_number("alpha", alpha, 0, 10),
        beta=check_number("beta", usual_beta if beta is None else beta, 0, 20),
        evaporation=check_number("evaporation", evaporation, 1e-6, 1),
    )
    usual_patience = _ANT_SYSTEM_PATIENCE if classic else _MAX_MIN_PATIENCE
    search = colony if classic else partial(make_on_spots, colony)
    return Planner(game, search, _limits(generations, time, patience, usual_patience))


def make_nearest(game: TravellingSalesman) -> Planner:
    """Always goes to the nearest city that is left."""
    return Planner(game, make_nearest_neighbour, Limits(), fewest_to_search=3)


def make_perfect(game: TravellingSalesman) -> Planner:
    """The shortest tour of up to 50 cities, or 20 if the instance is asymmetric."""
    if game.instance is None or game.instance.is_symmetric:
        _check_size("the exact solver", "cities", game.cities, one_trees.MAX_CITIES)
        return Planner(game, one_trees.make_one_trees, Limits())
    _check_size("the exact solver", "asymmetric cities", game.cities, held_karp.MAX_CITIES)
    return Planner(game, held_karp.make_held_karp, Limits())


def _check_size(planner: str, kind: str, cities: int, most: int) -> None:
    if cities > most:
        raise PlygroundError(f"{planner} takes at most {most} {kind}, not {cities}")


def _limits(
    generations: int | None, time: float | None, patience: int | None, usual_patience: int
) -> Limits:
    """The usual patience applies only where nothing else would end the search."""
    if (generations, time, patience) == (None, None, None):
        return Limits(patience=usual_patience)
    return Limits(
        math.inf if generations is None else check_integer("generations", generations, 1),
        math.inf if time is None else check_number("time", time, 0, 10**7, above=True),
        math.inf if patience is None else check_integer("patience", patience, 1, 10**9),
    )
