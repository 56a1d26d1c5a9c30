"""The classic crossovers and mutations. A tour is a permutation, of at least two cities.

A crossover changes `child`, a copy of the first parent, with the help of the second, `other`.
`places` is where each city is in `child`, and stays true.
"""

from plyground.agents.tsp.search import reverse, shuffle
from plyground.envs.arrays import Words
from plyground.envs.compiled.kernel import kernel

CROSSOVERS = ("cycle", "partially_mapped", "inver_over")
MUTATIONS = ("swap", "inversion", "scramble", "insert")


@kernel
def cycle_crossover(child: Words, places: Words, other: Words, start: int, seen: Words) -> None:
    """Every place keeps the city that one of the parents has there.

    The places at which the parents differ fall into cycles, which come from each parent in turn.
    The one that is met first from `start` on comes from the second. `seen` is scratch.
    """
    seen[:] = 0
    is_taken = False
    for origin in range(start - len(child), start):
        if seen[child[origin]] or child[origin] == other[origin]:
            continue
        is_taken = not is_taken
        place = origin % len(child)
        while not seen[other[place]]:
            city = other[place]
            seen[city], following = 1, places[city]
            if is_taken:
                child[place], places[city] = city, place
            place = following


@kernel
def partially_mapped_crossover(
    child: Words, places: Words, other: Words, first: int, last: int
) -> None:
    """Take the second parent's cities from `first` to `last`. Those displaced fill their places."""
    for place in range(first, last + 1):
        city, displaced = other[place], child[place]
        child[places[city]], places[displaced] = displaced, places[city]
        child[place], places[city] = city, place


@kernel
def inver_over_crossover(child: Words, places: Words, other: Words, start: int) -> None:
    """Follow the second parent from place `start`, and bring in each of its edges by an inversion.

    It stops at an edge that the child already has.
    """
    cities = len(child)
    for place in range(start - cities, start):
        here = places[other[place]]
        ahead = (places[other[place + 1]] - here) % cities
        if ahead in (1, cities - 1):
            return
        reverse(child, places, here + 1, ahead)


@kernel
def swap_mutation(tour: Words, first: int, last: int) -> None:
    tour[first], tour[last] = tour[last], tour[first]


@kernel
def inversion_mutation(tour: Words, first: int, last: int) -> None:
    for inward in range((last - first + 1) // 2):
        swap_mutation(tour, first + inward, last - inward)


@kernel
def scramble_mutation(tour: Words, first: int, last: int, stream: Words) -> None:
    shuffle(tour[first : last + 1], stream)


@kernel
def insert_mutation(tour: Words, origin: int, target: int) -> None:
    """Move the city at `origin` to `target`. The others keep their order."""
    step = 1 if origin < target else -1
    for place in range(origin, target, step):
        swap_mutation(tour, place, place + step)
