"""Small instances of awkward kinds, and the plain ways to solve them."""

import itertools

import numpy as np

from plyground.envs.tsp.game import load_instance

KINDS = ("points", "grid", "line", "same_spots", "clusters", "ties", "asymmetric", "one_way_ties")


def random_instance(kind, cities, seed):
    rng = np.random.default_rng(seed)
    points, small = rng.random((cities, 2)), rng.integers(4, size=(cities, cities))
    numbers = {
        "points": points,
        "grid": np.column_stack(np.divmod(rng.permutation(cities), 3)),
        "line": points * [1, 0],
        "same_spots": points[rng.integers(min(3, cities), size=cities)],
        "clusters": points + 100 * points[np.arange(cities) % 3],
        "ties": small + small.T,
        "asymmetric": rng.random((cities, cities)),
        "one_way_ties": small,
    }
    return load_instance(numbers[kind])


def length(matrix, tour):
    return matrix[tour, np.roll(tour, -1)].sum()


def shortest(matrix, beginning=(0,)):
    """The least length of a tour that begins so, by trying every one."""
    rest = [city for city in range(len(matrix)) if city not in beginning]
    tours = np.array([[*beginning, *order] for order in itertools.permutations(rest)])
    return matrix[tours, np.roll(tours, -1, axis=1)].sum(axis=1).min()


def edges(tour, is_directed=False):
    pairs = zip(list(tour), np.roll(tour, -1).tolist(), strict=True)
    return {pair if is_directed else tuple(sorted(pair)) for pair in pairs}
