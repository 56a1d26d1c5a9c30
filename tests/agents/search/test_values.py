"""Every search against the naive minimax, and against each other."""

import functools

import numpy as np
import pytest

from plyground import make_agent, make_game
from plyground.agents.evaluators.registry import make_evaluator
from plyground.agents.spaces.slots import make_space
from plyground.envs.connect_four.rules import Stones
from plyground.envs.isolation.rules import Knights
from plyground.envs.othello.rules import Discs
from plyground.envs.tic_tac_toe.rules import Marks
from tests.positions import naive_minimax, random_state, view

POSITIONS = {"tic_tac_toe": Marks, "connect_four": Stones, "isolation": Knights, "othello": Discs}
PLIES = {"tic_tac_toe": 7, "connect_four": 28, "isolation": 22, "othello": 58}
DEPTH_FIRST = ["minimax:", "alphabeta:", "alphabeta:table=false,ordering=false,", "mtdf:"]


def slow(*values):
    return pytest.param(*values, marks=pytest.mark.slow)


def scorer(game, evaluator_name=None):
    evaluator = make_evaluator(evaluator_name, game, {})
    kind = POSITIONS[game.name]

    def value_for(state, player):
        if state.is_over:
            score = game.score(state) * (1 if player == state.player else -1)
            return score + game.rules.win_bonus * np.sign(score)
        position = kind(*state.words[: len(kind._fields)].tolist())
        return evaluator.evaluate(position, int(player != state.player))

    return value_for


def states(game, count):
    most = PLIES[game.name]
    return [random_state(game, 2 + (most - 2) * seed // (count - 1), seed) for seed in range(count)]


def follow(state, line):
    return functools.reduce(lambda before, action: before.play(action), line, state)


@pytest.mark.parametrize(
    ("name", "evaluator"),
    [
        ("tic_tac_toe", "none"),
        ("connect_four", "threats"),
        ("othello", "classic"),
        ("isolation", "improved"),
        ("isolation", "custom"),
        ("isolation", "center"),
        slow("othello", "discs"),
        slow("othello", "mobility"),
    ],
)
def test_depth_first_searches_match_the_naive_minimax(name, evaluator):
    game = make_game(name)
    value_for = scorer(game, evaluator)
    for depth in (1, 2, 3):
        agents = [make_agent(f"{s}depth={depth},eval={evaluator}", game, 0) for s in DEPTH_FIRST]
        for state in states(game, 7):
            expected = pytest.approx(naive_minimax(state, depth, value_for), abs=1e-4)
            for agent in agents:
                found = agent.analyse(*view(state))
                assert found.value == expected, agent
                end = follow(state, found.line)
                if "mtdf" not in agent.name:
                    assert value_for(end, state.player) == expected, agent


@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("tic_tac_toe", "depth=9"),
        ("connect_four", "depth=6"),
        ("othello", "depth=5"),
        ("isolation", "depth=8"),
        ("isolation", "depth=7,eval=next_step"),
        *(slow(name, "depth=4,eval=rollout,samples=5") for name in POSITIONS),
    ],
)
def test_pruning_changes_neither_the_value_nor_the_worth_of_the_move(name, options):
    game = make_game(name)
    minimax, *others = (make_agent(spec + options, game, seed=1) for spec in DEPTH_FIRST)
    nodes = np.zeros(len(DEPTH_FIRST))
    for state in states(game, 40):
        found = [agent.analyse(*view(state)) for agent in (minimax, *others)]
        nodes += [each.nodes for each in found]
        for each in found[1:]:
            assert each.value == found[0].value
            only = np.arange(game.action_count) == each.action
            assert minimax.analyse(state.observation(), only).value == each.value
    assert nodes[1] < nodes[0]


@pytest.mark.parametrize("name", ["isolation", slow("connect_four"), slow("othello")])
def test_prefer_to_a_depth_is_minimax(name):
    game = make_game(name)
    prefer, minimax = (make_agent(f"{each}:depth=4", game, 0) for each in ("prefer", "minimax"))
    for state in states(game, 30):
        assert prefer.analyse(*view(state)).value == minimax.analyse(*view(state)).value


@pytest.mark.parametrize(
    ("name", "plies", "search"),
    [
        *(("tic_tac_toe", plies, search) for plies in (0, 3) for search in ("prefer", "mcts")),
        ("isolation:width=4,height=5", 3, "prefer"),
        ("isolation:width=4,height=5", 3, "mcts"),
        ("connect_four", 33, "mcts"),
        ("othello", 52, "mcts"),
        slow("connect_four", 33, "prefer"),
        slow("othello", 52, "prefer"),
    ],
)
def test_best_first_searches_are_exact_when_the_budget_covers_the_tree(name, plies, search):
    game = make_game(name)
    minimax = make_agent("minimax:depth=30", game, seed=0)
    for seed in range(15 if plies else 1):
        state = random_state(game, plies, seed)
        exact = minimax.analyse(*view(state))
        found = make_agent(f"{search}:nodes={exact.nodes}", game, seed).analyse(*view(state))
        scale = np.sign if search == "mcts" else float
        assert found.value == scale(exact.value)
        only = np.arange(game.action_count) == found.action
        assert scale(minimax.analyse(state.observation(), only).value) == found.value
        follow(state, found.line)


def test_a_colder_prefer_search_looks_deeper():
    game = make_game("isolation")
    cold, hot = (make_agent(f"prefer:nodes=2000,temperature={t}", game, 0) for t in (0.3, 100))
    positions = [view(random_state(game, 4, seed)) for seed in range(20)]

    def deepest(agent, position):
        agent.act(*position)
        return agent.policy.tree.nodes["ply"][: agent.policy.tree.size].max()

    assert all(deepest(cold, each) > deepest(hot, each) for each in positions)


def test_rollouts_estimate_the_result_of_random_play():
    game = make_game("tic_tac_toe")
    evaluator, space = make_evaluator("rollout", game, {"samples": 100_000}), make_space(game)
    # Random play: the first player wins 737 games in 1,260, and loses 363.
    assert evaluator.guess(space, Marks(0, 0), 0) == pytest.approx(374 / 1260, abs=0.01)
    assert evaluator.guess(space, Marks(0, 0), 1) == pytest.approx(-374 / 1260, abs=0.01)


def test_monte_carlo_alphabeta_stops_at_a_sure_win():
    game = make_game("connect_four")
    agent = make_agent("alphabeta:depth=6,eval=rollout,samples=20", game, seed=0)
    found = agent.analyse(*view(game.parse_position("4455")))
    assert (found.action in (2, 5), found.depth, found.value) == (True, 3, 10_018)


def test_minimax_cut_short_plays_the_best_finished_move_or_a_random_one():
    game = make_game("connect_four")
    state = game.parse_position("121212")
    fixed = [make_agent("minimax:depth=30,nodes=500", game, seed) for seed in range(60)]
    found = [agent.analyse(*view(state)) for agent in fixed]
    assert {each.action for each in found} == set(range(7))
    assert {each.action for each in found if each.value > 0} == {0}
    assert make_agent("minimax:nodes=500", game, seed=0).act(*view(state)) == 0
