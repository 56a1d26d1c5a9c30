"""The travelling salesman beside the plainest possible implementation."""

import itertools
import math

import numpy as np
import pytest

from plyground import PlygroundError, make_game
from tests.envs.playthroughs import random_game

RNG = np.random.default_rng(0)
POINTS = RNG.normal(size=(9, 2)) * [300, 40]
ONE_WAY = RNG.random((7, 7)) * 50


def check_against_naive_rules(game, seed, distance=None):
    tour, states = [], []
    for action, state in random_game(game, seed):
        points = game.initial_state(seed).observation()[:, :2]
        edges = [] if not tour else [(tour[-1], action)]
        tour += [] if action is None else [action]
        edges += [(tour[-1], tour[0])] if len(tour) == game.cities > 1 else []
        lengths = [
            distance(*edge) if distance else math.dist(*points[list(edge)]) for edge in edges
        ]
        assert state.rewards[0] == pytest.approx(-sum(lengths), rel=1e-12)
        assert state.legal_actions() == sorted(set(range(game.cities)) - set(tour))
        flags = [np.isin(range(game.cities), part) for part in (tour, tour[-1:], tour[:1])]
        assert np.array_equal(state.observation(), np.column_stack([points, *flags]))
        assert game.tour(state).tolist() == tour
        states.append(state)
    assert len(tour) == game.cities
    for index, state in enumerate(states[:-1]):
        to_come = sum(later.rewards[0] for later in states[index + 1 :])
        assert game.forfeit_rewards(state.words, 0)[0] < to_come
    return tour, sum(state.rewards[0] for state in states)


@pytest.mark.parametrize("cities", [1, 2, 3, 20, 70])
def test_random_cities(cities):
    for seed in range(3):
        check_against_naive_rules(make_game("tsp", cities=cities), seed)


def test_random_cities_are_uniform_in_the_unit_square_and_new_each_episode():
    game = make_game("tsp:cities=4000")
    first, second = (game.initial_state(seed).observation()[:, :2] for seed in (0, 1))
    counts, *_ = np.histogram2d(*first.T, bins=4, range=[(0, 1), (0, 1)])
    assert counts.sum() == 4000
    assert abs(counts - 250).max() < 70
    assert not np.array_equal(first, second)


@pytest.mark.parametrize(
    ("instance", "distance"),
    [
        (POINTS, lambda a, b: math.dist(POINTS[a], POINTS[b])),
        (ONE_WAY, lambda a, b: ONE_WAY[a, b]),
        (ONE_WAY.T, lambda a, b: ONE_WAY[b, a]),
        ([[0, 4], [9, 0]], lambda a, b: 9 if a else 4),
        ([[0, 0], [3, 4]], lambda a, b: 5),
        ([[2, 2]] * 3, lambda a, b: 0),
        ([[5, 5]], lambda a, b: 0),
    ],
)
def test_fixed_instances(instance, distance):
    game = make_game("tsp", instance=instance)
    for seed in range(3):
        tour, total = check_against_naive_rules(game, seed, distance)
        assert game.instance.tour_length(tour) == pytest.approx(-total)
    for edge in itertools.permutations(range(game.cities), 2):
        assert game.distances[edge] == pytest.approx(distance(*edge))
    assert game.instance.is_symmetric == np.allclose(game.distances, game.distances.T)


def test_points_are_scaled_without_distortion_and_a_matrix_has_none():
    seen = make_game("tsp", instance=[[10, 5], [50, 5], [30, 15]]).initial_state().observation()
    assert seen[:, :2].tolist() == [[0, 0], [1, 0], [0.5, 0.25]]
    assert not make_game("tsp", instance=ONE_WAY).initial_state().observation().any()


def test_games_are_equal_only_if_their_instances_are():
    many = RNG.random((3000, 2))
    game, nudged = make_game("tsp", instance=many), many.copy()
    nudged[1500, 0] += 1e-12
    other = make_game("tsp", instance=nudged)
    assert game == make_game("tsp", instance=many.tolist())
    assert other != game != make_game("tsp:cities=3000")
    assert other.spec != game.spec
    with pytest.raises(PlygroundError, match="pass the game object"):
        make_game(game.spec)


def test_the_game_keeps_its_own_copy_and_ignores_the_diagonal():
    matrix = ONE_WAY + np.diag([np.inf] * 7)
    game = make_game("tsp", instance=matrix)
    matrix[:] = 1
    assert game == make_game("tsp", instance=ONE_WAY)
    assert not game.distances.diagonal().any()


def test_a_position_is_the_cities_visited_so_far():
    game = make_game("tsp", instance=ONE_WAY)
    assert game.parse_position("4, 0 6") == game.initial_state().play(4).play(0).play(6)
    for text, cause in [("1 1", "city 1 twice"), ("7", "from 0 to 6"), ("-1", "not a city")]:
        with pytest.raises(PlygroundError, match=cause):
            game.parse_position(text)


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"instance": np.ones((4, 3))}, r"not float64 of shape \(4, 3\)"),
        ({"instance": [[1, 2], [3]]}, "different lengths"),
        ({"instance": 5}, "an instance is a path"),
        ({"instance": [["a", "b"]]}, "an instance is a path"),
        ({"instance": np.ones((0, 2))}, "number of cities must be"),
        ({"instance": np.ones((100_001, 2))}, "from 1 to 100000"),
        ({"instance": [[0, 0], [1, 1], [2, np.nan]]}, r"finite, not nan at \[2, 1\]"),
        ({"instance": [[0, 0], [1, 1], [2, 1e200]]}, "a coordinate must be from"),
        ({"instance": -ONE_WAY}, "a distance must be from 0"),
        ({"instance": POINTS, "cities": 5}, "cities is 5, but the instance has 9"),
    ],
)
def test_bad_instances_name_their_cause(options, cause):
    with pytest.raises(PlygroundError, match=cause):
        make_game("tsp", **options)


def test_what_has_no_answer_is_refused():
    with pytest.raises(PlygroundError, match="random cities have no fixed distances"):
        _ = make_game("tsp").distances
    with pytest.raises(PlygroundError, match="at most 10000 cities"):
        _ = make_game("tsp", instance=np.ones((10_001, 2))).distances
    for tour in ([0, 1], [0, 1, 1], [0, 1, 3], [0.0, 1.0, 2.0]):
        with pytest.raises(PlygroundError, match="each city from 0 to 2 once"):
            make_game("tsp", instance=POINTS[:3]).instance.tour_length(tour)
