"""The parts of the searches, against plain versions of them."""

import itertools
from collections import Counter

import numpy as np
import pytest
from scipy.optimize import linear_sum_assignment

from plyground.agents.tsp.assignment import reduced_costs
from plyground.agents.tsp.edge_assembly.cycles import A, B
from plyground.agents.tsp.edge_assembly.population import make_edge_assembly
from plyground.agents.tsp.graph import make_graph
from plyground.agents.tsp.local_search import make_local_search
from plyground.agents.tsp.max_min import make_max_min
from plyground.agents.tsp.search import Clock
from plyground.envs.tsp import distances
from plyground.envs.tsp.instance import Instance
from tests.agents.tsp.instances import KINDS, edges, length, random_instance


@pytest.mark.parametrize("metric", range(distances.GREAT_CIRCLE + 1))
def test_neighbour_lists_hold_the_nearest_cities(metric):
    columns = 300 if metric == distances.MATRIX else 2
    instance = Instance(np.random.default_rng(metric).uniform(0, 80, (300, columns)), metric)
    graph, matrix = make_graph(instance), instance.matrix() + np.diag(np.full(300, np.inf))
    assert (graph.neighbour_distances == np.sort(matrix)[:, :16]).all()
    assert (graph.neighbour_distances == np.take_along_axis(matrix, graph.neighbours, 1)).all()
    assert all(len(set(row)) == 16 for row in graph.neighbours.tolist())


@pytest.mark.parametrize("metric", [distances.EXACT, distances.MAXIMUM, distances.PSEUDO_EUCLIDEAN])
def test_a_line_and_a_far_city_take_few_steps_and_give_the_same_lists(metric, monkeypatch):
    rng = np.random.default_rng(0)
    line = np.column_stack([np.zeros(3000), rng.integers(3000, size=3000)])
    instance = Instance(np.vstack([line, [1e6, 0]]), metric)
    quick = make_graph(instance)
    monkeypatch.setattr("plyground.agents.tsp.graph._MANY_CITIES", 10**9)
    assert (quick.neighbours == make_graph(instance).neighbours).all()
    assert 0 < quick.work < 3000 * 200


@pytest.mark.parametrize("kind", ["asymmetric", "one_way_ties"])
def test_reduced_costs_take_the_cheapest_assignment_off_every_tour(kind):
    matrix = random_instance(kind, 30, 0).matrix() + 1
    reduced, barred = reduced_costs(matrix), np.diag(np.full(30, 1e9))
    cheapest = matrix[linear_sum_assignment(matrix + barred)].sum()
    for seed in range(5):
        tour = np.random.default_rng(seed).permutation(30)
        assert length(matrix, tour) - length(reduced, tour) == pytest.approx(cheapest)


def three_opt_moves(tour, is_directed):
    for i, j, k in itertools.combinations(range(1, len(tour) + 1), 3):
        paths = tour[i:j], tour[j:k]
        for one, two in (paths, paths[::-1]):
            for way, other_way in itertools.product([1] if is_directed else [1, -1], repeat=2):
                yield tour[:i] + one[::way] + two[::other_way] + tour[k:]


@pytest.mark.parametrize("kind", KINDS)
def test_local_search_only_shortens_and_ends_where_no_3_opt_move_helps(kind):
    for seed in range(6):
        instance = random_instance(kind, 5 + seed, seed)
        matrix, search = instance.matrix(), make_local_search(make_graph(instance), Clock())
        search.tour[:] = np.random.default_rng(seed).permutation(instance.cities)
        tour = None
        while tour != search.tour.tolist():
            tour = search.tour.tolist()
            search.improve_everywhere()
            assert tour == search.tour.tolist() or instance.tour_length(search.tour) < length(
                matrix, tour
            )
        moves = three_opt_moves(tour, not instance.is_symmetric)
        assert min(length(matrix, move) for move in moves) > length(matrix, tour) - 1e-9


def assemblies(kind):
    """Searches that have two random parents, with all their AB-cycles traced."""
    for seed in range(12):
        instance = random_instance(kind, 6 + 6 * seed, seed)
        search = make_edge_assembly(make_graph(instance), Clock(), seed, 2, 30, 30)
        parents = [
            np.random.default_rng([seed, each]).permutation(instance.cities) for each in (A, B)
        ]
        for parent, tour in enumerate(parents):
            search.cycles.set_parent(parent, tour)
        search.cycles.trace(instance.cities, search.stream)
        yield instance, search, parents


def cycle_edges(cycles, cycle):
    """Those of A, and those of B."""
    cities = (cycles.ports[cycles.starts[cycle] : cycles.starts[cycle + 1]] >> 1).tolist()
    order = tuple if cycles.is_directed else lambda pair: tuple(sorted(pair))
    steps = range(0, len(cities), 2)
    return [[order(cities[step + side] for side in (0, way)) for step in steps] for way in (1, -1)]


@pytest.mark.parametrize("kind", ["points", "asymmetric"])
def test_ab_cycles_alternate_and_use_each_differing_edge_once(kind):
    for _, search, parents in assemblies(kind):
        cycles = search.cycles
        a, b = (edges(tour, cycles.is_directed) for tour in parents)
        found = [cycle_edges(cycles, cycle) for cycle in range(cycles.count)]
        assert sorted(edge for of_a, _ in found for edge in of_a) == sorted(a - b)
        assert sorted(edge for _, of_b in found for edge in of_b) == sorted(b - a)


@pytest.mark.parametrize("kind", KINDS)
def test_a_child_is_a_tour_of_its_parents_edges_but_for_two_a_merge(kind):
    merged = 0
    for instance, search, (parent, _) in assemblies(kind):
        cycles, child, tour = search.cycles, search.child, parent.copy()
        child.copy_parent()
        search.repair.set_parent(parent)
        for cycle in range(cycles.count):
            child.apply(cycle)
            search.repair.merge_subtours()
            assert child.write(tour) == pytest.approx(instance.tour_length(tour))
            gain = instance.tour_length(parent) - instance.tour_length(tour)
            assert child.gain() == pytest.approx(max(gain, 0), abs=1e-9)
            dropped, added = cycle_edges(cycles, cycle)
            intermediate = edges(parent, cycles.is_directed) - set(dropped) | set(added)
            foreign = edges(tour, cycles.is_directed) - intermediate
            assert len(foreign) <= 2 * (count_subtours(intermediate) - 1)
            merged += bool(foreign)
            child.undo()
    assert merged


def count_subtours(pairs):
    groups = {city: {city} for pair in pairs for city in pair}
    for one, other in pairs:
        united = groups[one] | groups[other]
        groups.update(dict.fromkeys(united, united))
    return len({min(group) for group in groups.values()})


def test_block_search_counts_its_borders_and_keeps_its_centre():
    for _, search, (parent, _) in assemblies("asymmetric"):
        cycles, blocks = search.cycles, search.blocks
        owners = {edge: c for c in range(cycles.count) for edge in cycle_edges(cycles, c)[A]}
        steps = zip(parent, np.roll(parent, -1), strict=True)
        met = [owners[step] for step in steps if step in owners]
        blocks.find_contacts(parent)
        for centre in range(cycles.count):
            blocks.choose(centre, search.stream)
            last, best = (
                np.sum(e[met] != np.roll(e[met], 1)) for e in (blocks.is_chosen, blocks.best)
            )
            assert blocks.best[centre]
            assert best <= last == blocks.borders


@pytest.mark.parametrize("kind", KINDS)
def test_every_generation_keeps_true_tours_lengths_and_edge_counts(kind):
    instance = random_instance(kind, 70, 0)
    search = make_edge_assembly(make_graph(instance), Clock(), 0, 8, 30, 30)
    search.populate()
    for generation in range(12):
        before, search.stage_start = search.lengths.copy(), generation % 2
        search.breed()
        assert (search.lengths <= before).all()
        assert search.lengths == pytest.approx(list(map(instance.tour_length, search.tours)))
        counted = {
            (origin, target): tours
            for origin, slots in enumerate(search.edge_counts.slots)
            for target, tours in search.edge_counts.edges[:slots, origin].tolist()
        }
        is_directed = search.graph.is_directed
        assert counted == Counter(
            edge for tour in search.tours for edge in edges(tour, is_directed)
        )


def test_max_min_trails_stay_within_their_bounds_and_settle_on_the_leader():
    search = make_max_min(
        make_graph(random_instance("clusters", 90, 0)), Clock(), 0, 3, 1.0, 2.0, 0.2
    )
    trails = search.trails
    for search.generation in range(90):
        search.advance()
        assert trails.floor <= trails.levels.min() <= trails.levels.max() <= 1 + 1e-12
    strong = np.argwhere(trails.levels > 0.5)
    marked = {tuple(sorted((city, trails.walker.choices[city, rank]))) for city, rank in strong}
    assert marked == edges(search.leader)
