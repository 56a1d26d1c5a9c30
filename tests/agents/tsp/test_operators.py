"""Each classic operator gives a permutation, and has its defining property."""

import itertools

import numpy as np
import pytest

from plyground.agents.tsp import operators
from plyground.envs.compiled.streams import new_stream
from tests.agents.tsp.instances import edges


def cases():
    """Two parents and two different places."""
    rng = np.random.default_rng(0)
    for cities in rng.integers(2, 16, size=400):
        places = sorted(rng.choice(cities, 2, replace=False).tolist())
        yield rng.permutation(cities), rng.permutation(cities), *places


def cross(operator, first, second, *arguments):
    child, places = first.copy(), np.argsort(first)
    operator(child, places, second, *arguments)
    assert sorted(child) == sorted(first)
    assert (places == np.argsort(child)).all()
    return child


def mutate(operator, tour, *arguments):
    mutant = tour.copy()
    operator(mutant, *arguments)
    assert sorted(mutant) == sorted(tour)
    return mutant.tolist()


def test_cycle_crossover_takes_whole_cycles_from_the_parents_in_turn():
    mixed = 0
    for first, second, start, _ in cases():
        child = cross(operators.cycle_crossover, first, second, start, np.ones_like(first))
        expected, done, donor = first.copy(), first == second, second
        for place in np.roll(np.arange(len(first)), -start):
            if not done[place]:
                while not done[place]:
                    expected[place], done[place] = donor[place], True
                    place = first.tolist().index(second[place])
                donor = first if donor is second else second
        assert child.tolist() == expected.tolist()
        assert ((child == first) | (child == second)).all()
        mixed += (child != first).any() and (child != second).any()
    assert mixed > 100


def test_partially_mapped_crossover_is_goldberg_and_lingles():
    for first, second, low, high in cases():
        child = cross(operators.partially_mapped_crossover, first, second, low, high)
        mapping = dict(zip(second[low : high + 1], first[low : high + 1], strict=True))
        for place, city in enumerate(first):
            while not low <= place <= high and city in mapping:
                city = mapping[city]
            assert child[place] == (second[place] if low <= place <= high else city)


def test_inver_over_inverts_until_the_other_parents_next_edge_is_there():
    for first, second, start, _ in cases():
        child = cross(operators.inver_over_crossover, first, second, start)
        expected, run = first.tolist(), set()
        for city, following in itertools.pairwise(np.roll(second, -start).tolist()):
            expected = np.roll(expected, -expected.index(city)).tolist()
            run.add(tuple(sorted((city, following))))
            end = expected.index(following)
            if end in (1, len(expected) - 1):
                break
            expected[1 : end + 1] = expected[end:0:-1]
        assert run <= edges(child) == edges(expected)


def test_swap_inversion_and_insert_do_what_they_say():
    for tour, _, low, high in cases():
        cities = tour.tolist()
        before, (head, *middle, tail), after = (
            cities[:low],
            cities[low : high + 1],
            cities[high + 1 :],
        )
        for operator, places, changed in [
            (operators.swap_mutation, (low, high), [tail, *middle, head]),
            (operators.inversion_mutation, (low, high), [tail, *middle[::-1], head]),
            (operators.insert_mutation, (low, high), [*middle, tail, head]),
            (operators.insert_mutation, (high, low), [tail, head, *middle]),
        ]:
            assert mutate(operator, tour, *places) == before + changed + after


def test_scramble_makes_every_order_of_its_stretch_equally_likely():
    stream = new_stream(0)
    mutants = [mutate(operators.scramble_mutation, np.arange(6), 2, 4, stream) for _ in range(3000)]
    orders, counts = np.unique(mutants, axis=0, return_counts=True)
    assert (orders[:, [0, 1, 5]] == [0, 1, 5]).all()
    assert counts.tolist() == pytest.approx([500] * 6, abs=70)
