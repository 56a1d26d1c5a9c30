import itertools

import numpy as np
import pytest

import plyground
from plyground.agents.coin_arena.encounters import make_pursuer
from plyground.agents.coin_arena.paths import NO_WAY
from plyground.agents.coin_arena.plan_inputs import OTHER, OWN
from plyground.agents.coin_arena.planner import make_routes
from tests.agents.coin_arena.arenas import (
    ALL,
    ARENAS,
    DOWN,
    LEFT,
    RIGHT,
    STAY,
    cells,
    distances,
    observations,
    on_map,
    totals,
)


@pytest.mark.parametrize("game", ARENAS)
def test_distances_agree_with_a_plain_search(game):
    agent = plyground.make_agent("planner", game)
    inputs, (height, width, _) = agent.policy.inputs, agent.game.observation_shape
    for board in observations(game)[::9]:
        agent.act(board, ALL)
        sources = {coin: divmod(inputs.cells[coin], width) for coin in range(inputs.count)}
        assert len(set(sources.values())) == min(len(cells(board[..., 3])), 12)
        sources |= {OWN: cells(board[..., 0])[0], OTHER: cells(board[..., 1])[0]}
        for source, cell in sources.items():
            expected = np.full((height, width), NO_WAY)
            for near, steps in distances(board, cell).items():
                expected[near] = steps
            assert np.array_equal(inputs.distances.steps[:, source], expected.ravel())


@pytest.mark.parametrize("seed", range(10))
def test_the_best_route_is_the_best_of_all_orders(seed):
    rng, coins, horizon = np.random.default_rng(seed), 6, 25
    routes, places = make_routes(coins, horizon), rng.integers(0, 9, (coins + 1, 2))
    routes.horizon = horizon
    routes.gaps[:] = abs(places[:, None] - places[:coins]).sum(axis=-1)
    routes.worths[:, :horizon] = 9 * rng.uniform(0.8, 1, (coins, horizon)).cumprod(axis=1)

    def worth(order):
        ticks = 1 + np.cumsum(routes.gaps[(coins, *order[:-1]), order])
        return routes.worths[order, np.minimum(ticks, horizon)].sum()

    best = max(itertools.permutations(range(coins), 5), key=worth)
    assert not routes.beat(worth(best) + 1e-9, coins)
    assert routes.beat(worth(best) - 1e-9, coins)
    assert routes.beat(-1.0, coins)
    assert (routes.best, routes.first_coin) == (pytest.approx(worth(best)), best[0])


@pytest.mark.parametrize(
    ("rows", "options", "action", "target"),
    [
        (".1A..999./........./........B", {"ticks": 2}, LEFT, (0, 1)),
        (".1A..999./........./B........", {}, RIGHT, (0, 5)),
        ("3...A..9B/........./.........", {}, LEFT, (0, 0)),
        ("A#9#..../.##...../......../1......B", {}, DOWN, (3, 0)),
        ("A9B/.../...", {"ticks": 1, "collision_penalty": 0}, RIGHT, (0, 1)),
    ],
)
def test_it_goes_for_what_it_can_get(rows, options, action, target):
    agent, board = on_map("planner", rows, **options)
    assert (agent.act(board, ALL), agent.intent(board).target) == (action, target)


@pytest.mark.parametrize(("penalty", "takes_it"), [(100, False), (0, True)])
def test_it_weighs_a_coin_against_a_collision(penalty, takes_it):
    agent, board = on_map("planner", "...../.A8B9/.....", collision_penalty=penalty)
    assert (agent.act(board, ALL) == RIGHT) == takes_it


def test_the_mask_is_obeyed():
    agent, board = on_map("planner", "A../9../..B")
    assert agent.act(board, [1, 0, 0, 0, 0]) == STAY
    assert agent.act(board, [0, 0, 0, 1, 0]) == LEFT


def test_a_move_does_not_depend_on_earlier_ones():
    agent, boards = plyground.make_agent("planner", ARENAS[3]), observations(ARENAS[3])
    seeds, masks = np.arange(len(boards)), [ALL] * len(boards)
    backwards = agent.clone().act_batch(boards[::-1], masks, seeds[::-1])
    assert np.array_equal(agent.act_batch(boards, masks, seeds), backwards[::-1])


@pytest.mark.parametrize("spec", ["planner", "best:time=0.01"])
def test_it_outscores_greedy(spec):
    ours, theirs = plyground.match("coin_arena", spec, "greedy", games=200, workers=1).mean_returns
    assert ours > max(210, theirs + 20)


@pytest.mark.parametrize("opponent", ["planner", "random", "pursuer"])
def test_it_keeps_clear_of_anyone(opponent):
    other = make_pursuer(plyground.make_game("coin_arena")) if opponent == "pursuer" else opponent
    coins, _, collisions = totals("planner", other, games=50)
    assert coins > 195
    assert collisions < 0.05


@pytest.mark.parametrize("game", ARENAS[1:])
def test_it_beats_partition_in_any_arena(game):
    scores = [
        plyground.match(game, spec, "greedy", games=60, workers=1).mean_returns[0]
        for spec in ("planner", "partition")
    ]
    assert scores[0] > scores[1]
