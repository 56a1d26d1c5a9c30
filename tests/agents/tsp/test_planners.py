"""The planners as `solve_tour` calls them, and as agents."""

import os
import pickle
import re
import signal
import threading
import time

import numpy as np
import pytest
from scipy.sparse.csgraph import floyd_warshall

import plyground
from plyground import PlygroundError, make_agent, make_game, solve_tour
from plyground.agents.tsp.held_karp import make_held_karp
from plyground.agents.tsp.operators import CROSSOVERS, MUTATIONS
from plyground.agents.tsp.planner import Limits, Planner
from plyground.envs.tsp.distances import GEOGRAPHICAL
from plyground.envs.tsp.game import load_instance
from plyground.envs.tsp.instance import Instance, part_of
from tests.agents.tsp.instances import KINDS, length, random_instance, shortest

SEARCHES = ["ga", "aco", "ga:classic=true", "aco:classic=true"]
STRONG = ["ga", "aco:patience=10", "perfect"]


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("spec", [*STRONG, "ga:classic=true,patience=20", "aco:classic=true"])
def test_tiny_instances_are_solved(spec, kind):
    for cities in (1, 2, 3, 4, 5, 8 if spec in STRONG else 4):
        instance = random_instance(kind, cities, cities)
        found, matrix = solve_tour(instance, spec), instance.matrix()
        assert (found.tour[0], sorted(found.tour)) == (0, list(range(cities)))
        assert found.length == pytest.approx(length(matrix, found.tour))
        assert found.length == pytest.approx(shortest(matrix))


@pytest.mark.parametrize("spec", [*SEARCHES, "nearest", "perfect", "random"])
def test_cities_that_are_all_on_one_spot(spec):
    assert solve_tour(np.ones((30, 2)), spec).length == 0


@pytest.mark.parametrize("kind", KINDS[:6])
def test_branch_and_bound_agrees_with_the_dynamic_programme_from_a_bad_start(kind, monkeypatch):
    def start_badly(search):
        search.offer(search.best, search.graph.length(search.best))

    monkeypatch.setattr("plyground.agents.tsp.one_trees.OneTrees._find_good_tour", start_badly)
    for seed in range(5):
        instance = random_instance(kind, 13, seed)
        subsets = Planner(make_game("tsp", instance=instance), make_held_karp, Limits())
        expected = solve_tour(instance, subsets).length
        assert solve_tour(instance, "perfect").length == pytest.approx(expected)


@pytest.mark.parametrize("kind", ["points", "asymmetric"])
def test_nearest_always_takes_the_nearest_city(kind):
    instance = random_instance(kind, 300, 0)
    matrix, tour = instance.matrix(), solve_tour(instance, "nearest").tour
    assert all(matrix[tour[stop - 1], tour[stop:]].argmin() == 0 for stop in range(1, 300))


@pytest.mark.parametrize("spec", ["ga", "aco:generations=60"])
def test_large_instances_with_a_known_optimum(spec):
    rng = np.random.default_rng(0)
    grid = rng.permutation(np.column_stack(np.divmod(np.arange(400), 20)))
    assert solve_tour(grid, spec).length == 400
    matrix, hidden = rng.integers(2, 100, (150, 150)), rng.permutation(150)
    matrix[hidden, np.roll(hidden, -1)] = 1
    assert solve_tour(matrix, spec).length == 150


@pytest.mark.parametrize("kind", ["points", "asymmetric"])
@pytest.mark.parametrize("spec", ["ga", "aco"])
def test_many_cities_on_each_spot_cost_nothing(spec, kind):
    spots = random_instance(kind, 40, 0)
    if kind == "asymmetric":
        # Shortest paths, so that no spot is worth a second visit.
        spots = load_instance(floyd_warshall(spots.matrix()))
    crowded = part_of(spots.distances, np.random.default_rng(0).permutation(480) % 40)
    # The ants miss the shortest of these asymmetric tours by 0.16%.
    gap = 0.002 if (spec, kind) == ("aco", "asymmetric") else 1e-9
    assert solve_tour(crowded, spec).length == pytest.approx(solve_tour(spots).length, gap)


def test_a_partial_tour_of_crowded_spots_is_finished_by_the_shortest_way():
    spots = np.random.default_rng(0).random((7, 2))
    game = make_game("tsp", instance=np.tile(spots, (7, 1)))
    state, agent = game.parse_position("0 3"), make_agent("aco:time=60,patience=10", game, 0)
    tour = [0, 3, *(move for _, move in play_on(agent, state))]
    expected = shortest(game.distances[:7, :7], (0, 3))
    assert length(game.distances, tour) == pytest.approx(expected)


def test_the_second_population_replaces_a_tour_only_by_a_shorter_one():
    instance = random_instance("points", 60, 0)
    once, twice = solve_tour(instance, "ga:population=100"), solve_tour(instance, "ga")
    assert once.tour == twice.tour
    assert once.generations < twice.generations


@pytest.mark.parametrize("spec", ["nearest", "ga", "aco", "ga:classic=true"])
def test_ctrl_c_reaches_a_planner_in_its_longest_loops(spec):
    """Cities on one parallel defeat the search for neighbours, which then takes minutes."""
    table = np.column_stack([np.zeros(100_000), np.linspace(-170, 170, 100_000)])
    game = make_game("tsp", instance=Instance(table, GEOGRAPHICAL))
    agent = make_agent(spec, game, 0)
    agent.prepare()
    ctrl_c = threading.Timer(0.1, os.kill, [os.getpid(), signal.SIGINT])
    started = time.process_time()
    ctrl_c.start()
    with pytest.raises(KeyboardInterrupt):
        agent.solve(game.instance)
    assert time.process_time() - started < 3


@pytest.mark.parametrize(
    "options",
    [f"crossover={name}" for name in CROSSOVERS] + [f"mutation={name}" for name in MUTATIONS],
)
def test_each_operator_can_be_chosen_alone(options):
    instance = random_instance("points", 30, 0)
    start, mixed, alone = (
        solve_tour(instance, f"ga:classic=true,generations={more}")
        for more in (1, 30, f"30,{options}")
    )
    assert alone.length < 0.8 * start.length
    assert alone.tour != mixed.tour


@pytest.mark.parametrize("spec", SEARCHES)
def test_the_seed_decides_and_each_budget_binds(spec):
    instance = random_instance("points", 500, 0)
    spec += "," if ":" in spec else ":"
    first, again, other = (solve_tour(instance, f"{spec}generations=2", seed=s) for s in (1, 1, 2))
    assert first.tour == again.tour != other.tour
    assert first.generations == 2
    hurried = solve_tour(instance, f"{spec}time=1e-9")
    assert (hurried.generations, sorted(hurried.tour)) == (1, list(range(500)))


@pytest.mark.parametrize("spec", ["ga:classic=true,patience=7", "aco:classic=true,patience=7"])
def test_a_search_stops_after_its_steady_generations(spec):
    game, bests = make_game("tsp", instance=random_instance("points", 20, 0)), []
    make_agent(spec, game, 0).solve(game.instance, lambda search: bests.append(search.best_length))
    assert bests.count(bests[-1]) == 1 + 7
    assert bests == sorted(bests, reverse=True)


@pytest.mark.parametrize("kind", ["points", "ties", "same_spots", "asymmetric"])
@pytest.mark.parametrize("spec", [*STRONG, "ga:classic=true,patience=50"])
def test_an_agent_finishes_any_partial_tour_by_the_shortest_way(spec, kind):
    game = make_game("tsp", instance=random_instance(kind, 8, 1))
    agent = make_agent(spec, game, seed=0)
    for visits in range(1, 8):
        beginning = np.random.default_rng(visits).permutation(8)[:visits].tolist()
        state = game.parse_position(" ".join(map(str, beginning)))
        while not state.is_over:
            state = state.play(agent.act(state.observation(), state.action_mask()))
        expected = shortest(game.distances, beginning)
        assert length(game.distances, game.tour(state)) == pytest.approx(expected)


@pytest.mark.parametrize("spec", ["ga", "aco:patience=5", "aco:classic=true,patience=5", "nearest"])
def test_each_row_of_a_batch_is_planned_once_an_episode(spec, monkeypatch):
    batch, agent = (
        plyground.make_batch("tsp:cities=9", 6, seed=0),
        make_agent(spec, "tsp:cities=9", 0),
    )
    plans, solve = [], agent.solve
    monkeypatch.setattr(agent, "solve", lambda instance: plans.append(solve(instance)) or plans[-1])
    step, moves = batch.reset(), []
    for _ in range(18):
        moves.append(agent.act_batch(step.observation, step.action_mask))
        step = batch.step(moves[-1])
    assert step.terminated.all()
    assert np.array_equal(np.vstack([np.transpose(moves[:9]), np.transpose(moves[9:])]), plans)


def play_on(agent, state):
    """Each state on the way to the end, with the agent's move in it."""
    while not state.is_over:
        move = agent.act(state.observation(), state.action_mask())
        yield state, move
        state = state.play(move)


@pytest.mark.parametrize("kind", ["points", "ties", "asymmetric"])
@pytest.mark.parametrize("spec", ["ga:classic=true,generations=2", "aco:generations=1", "nearest"])
def test_a_move_depends_on_the_position_and_the_seed_alone(spec, kind):
    game = make_game("tsp", instance=random_instance(kind, 12, 0))
    agent = make_agent(spec, game, 1)
    starts = map(game.parse_position, ["", "5", "0 7 3", "4 9"])
    states, moves = zip(*(each for start in starts for each in play_on(agent, start)), strict=True)
    turns = [(state.observation(), state.action_mask()) for state in states]
    assert tuple(make_agent(spec, game, 1).act(*turn) for turn in turns) == moves
    twin = agent.clone()
    assert tuple(twin.act(*turn) for turn in turns[::-1]) == moves[::-1]
    # From one call to the next, each row goes on by a move but gets another seed.
    observations, masks = map(np.array, zip(*turns, strict=True))
    agent.act_batch(observations[:-1], masks[:-1], [2] * len(moves[1:]))
    assert tuple(agent.act_batch(observations[1:], masks[1:], [1] * len(moves[1:]))) == moves[1:]


@pytest.mark.parametrize(("spec", "beginning"), [("ga", ""), ("ga", "5"), ("ga:time=60", "5 1 7")])
def test_one_search_serves_an_episode_from_any_city_and_under_a_clock(spec, beginning, monkeypatch):
    game = make_game("tsp", instance=random_instance("points", 9, 0))
    agent, searches = make_agent(spec, game, 0), []
    solve = agent.solve
    monkeypatch.setattr(agent, "solve", lambda *a, **k: searches.append(a) or solve(*a, **k))
    list(play_on(agent, game.parse_position(beginning)))
    assert len(searches) == 1
    tour = [move for _, move in play_on(agent, game.parse_position(""))]
    assert length(game.distances, tour) == pytest.approx(shortest(game.distances))


def test_nearest_is_greedy_to_the_last():
    assert solve_tour([[0, 1, 2], [1, 0, 9], [9, 1, 0]], "nearest").tour == [0, 1, 2]


def test_nearest_goes_on_from_where_it_is_put_and_keeps_to_the_mask():
    game = make_game("tsp", instance=random_instance("points", 12, 0))
    state, agent = game.parse_position("4 9 2"), make_agent("nearest", game)
    left = np.flatnonzero(state.action_mask())
    nearest = left[game.distances[2, left].argmin()]
    assert (
        pickle.loads(pickle.dumps(agent)).act(state.observation(), state.action_mask()) == nearest
    )
    only = np.arange(12) == left[left != nearest][0]
    assert agent.clone().act(state.observation(), only) == only.argmax()


def test_a_match_is_the_same_on_any_number_of_workers():
    specs = "ga:classic=true,generations=3", "aco:generations=1,ants=1"
    one, two = (plyground.match("tsp", *specs, games=12, seed=0, workers=n) for n in (1, 2))
    assert one.mean_returns == two.mean_returns
    assert one.mean_returns[0] < one.mean_returns[1]


def test_a_position_without_a_move_is_refused():
    game = make_game("tsp", instance=[[0, 0], [0, 1], [1, 1]])
    agent, state, end = (
        make_agent("ga", game),
        game.parse_position("0"),
        game.parse_position("0 1 2"),
    )
    for observation, mask, cause in [
        (end.observation(), end.action_mask(), "the game is over"),
        (state.observation(), [1, 0, 0], "the mask allows no legal action"),
        (state.observation() * [1, 1, 1, 0, 1], state.action_mask(), "the position is impossible"),
        (state.observation()[:2], state.action_mask(), r"of shape \(3, 5\)"),
    ]:
        with pytest.raises(PlygroundError, match=cause):
            agent.act(observation, mask)


@pytest.mark.parametrize(
    ("spec", "cities", "cause"),
    [
        ("ga:crossover=order", 9, "unknown crossover 'order'; valid choices: cycle, partially"),
        ("ga:mutation=flip", 9, "unknown mutation 'flip'; valid choices: swap"),
        ("ga:classic=false,mutation=swap", 9, "need the classic ga"),
        ("ga:classic=true,children=3", 9, "children= is for edge assembly"),
        ("ga:population=1", 9, "population must be a whole number from 2 to 10000"),
        ("ga:population=501", 100_000, "population must be a whole number from 2 to 500"),
        ("ga:mutation_rate=2", 9, "mutation_rate must be"),
        ("ga:time=0", 9, "time must be"),
        ("aco:generations=0", 9, "generations must be"),
        ("aco:patience=-1", 9, "patience must be"),
        ("aco:evaporation=0", 9, "evaporation must be"),
        ("aco:beta=nan", 9, "beta must be"),
        ("aco:classic=true", 2001, "takes at most 2000 cities, not 2001"),
        ("perfect", 51, "takes at most 50 cities, not 51"),
    ],
)
def test_a_bad_spec_names_its_cause(spec, cities, cause):
    with pytest.raises(PlygroundError, match=cause):
        make_agent(spec, f"tsp:cities={cities}")


def test_grades_are_gaps_from_the_exact_solver():
    perfect, nearest, random = (
        plyground.grade("tsp:cities=10", spec, samples=30)
        for spec in ("perfect", "nearest", "random")
    )
    assert (perfect.measure, perfect.value, perfect.details["optimal_rate"]) == ("gap", 0, 1)
    assert 0 < nearest.interval[0] < nearest.value < nearest.interval[1] < random.interval[0]
    assert perfect.details["mean_length"] == pytest.approx(random.details["mean_optimum"])
    game = make_game("tsp", instance=random_instance("asymmetric", 7, 0))
    expected = solve_tour(game, "nearest").length / shortest(game.distances) - 1
    assert plyground.grade(game, "nearest", samples=2).value == pytest.approx(expected)
    with pytest.raises(PlygroundError, match="at most 20 asymmetric cities, not 21"):
        plyground.grade(make_game("tsp", instance=random_instance("asymmetric", 21, 0)), "ga")


def test_an_agent_that_repeats_a_city_is_refused():
    stuck = type("Stuck", (plyground.Agent,), {"act": lambda *_: 1})()
    with pytest.raises(PlygroundError, match="Stuck went to city 1 twice"):
        solve_tour(np.eye(3), stuck)


@pytest.mark.reference_data
@pytest.mark.parametrize(
    ("spec", "names", "most"),
    [
        ("perfect", "burma14 gr24 att48 hk48 br17", 0),
        ("ga", "berlin52 kroA100 ch150 a280 si175 gr229", 0.0002),
        ("ga", "br17 ftv33 p43 ft53 kro124p ftv170 rbg323 lin318 rat195", 0.0005),
        ("aco", "berlin52 kroA100 ch150 ft53 ftv170", 0.01),
        ("ga:classic=true", "berlin52 kroA100", 0.1),
        ("aco:classic=true", "berlin52 kroA100", 0.05),
        pytest.param("ga", "pcb442 rat783 pr1002 fnl4461", 0.001, marks=pytest.mark.slow),
        pytest.param("aco", "a280 pcb442 rat783 pr1002", 0.01, marks=pytest.mark.slow),
    ],
)
def test_published_optima_are_reached(reference_data, spec, names, most):
    folder = reference_data / "tsplib"
    listed = "\n".join(path.read_text() for path in folder.glob("optima_*.txt"))
    optima = dict(re.findall(r"(\w+) *: *(\d+)", listed.replace("kro124", "kro124p")))
    for name in names.split():
        found = solve_tour(next(folder.glob(f"{name}.*tsp")), spec)
        assert 0 <= found.length / int(optima[name]) - 1 <= most, name
