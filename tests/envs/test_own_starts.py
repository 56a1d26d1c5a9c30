"""A `reset` that gives each env a position or an instance of its own."""

import gymnasium
import numpy as np
import pytest
import torch

import plyground
from tests.envs.episodes import First, refused

POSITIONS = ["4", "", "1234", "44"]


def boards(positions):
    game = plyground.make_game("connect_four")
    return np.array([game.parse_position(each).observation() for each in positions])


def test_each_env_starts_from_its_position_and_restarts_as_usual():
    batch = plyground.make_batch("connect_four", 4, opening_plies=0)
    states = [batch.game.parse_position(each) for each in POSITIONS]
    for given in (POSITIONS, states, boards(POSITIONS), torch.tensor(boards(POSITIONS))):
        step = batch.reset(options={"positions": given})
        assert [batch.game_state(row) for row in range(4)] == states
        assert step.player.tolist() == [1, 0, 0, 0]
    batch.reset(options={"positions": ["121212"] * 4})
    assert not batch.step([0] * 4).observation.any()


def test_envs_with_opponents_take_them_and_tell_an_opponent_its_own_moves():
    options = {"positions": POSITIONS}
    vector = gymnasium.make_vec("plyground/ConnectFour-v0", num_envs=4, opponent=First())
    assert np.array_equal(vector.reset(options=options)[0], boards(POSITIONS))
    (member,) = vector._versus.pool.members.values()
    assert member.copies[3].moves == [(0, 3), (1, 3)]
    assert member.copies[1].moves == []
    sb3 = plyground.make_sb3("connect_four", num_envs=4)
    sb3.set_options(options)
    assert np.array_equal(sb3.reset(), boards(POSITIONS))


@pytest.mark.parametrize("scale", [1, 1000])
def test_instances_are_used_as_given(scale):
    cities = scale * np.random.default_rng(0).random((3, 5, 2))
    batch = plyground.make_batch("tsp:cities=5", 3)
    for given in (cities, torch.tensor(cities), cities.tolist()):
        step = batch.reset(options={"instances": given})
        assert np.array_equal(step.observation[..., :2], cities.astype(np.float32))
        returns = sum(batch.step([city] * 3).rewards[:, 0] for city in range(5))
        lengths = np.linalg.norm(cities - np.roll(cities, 1, axis=1), axis=2).sum(axis=1)
        assert returns == pytest.approx(-lengths, rel=1e-12)
    batch.reset(options={"instances": cities})
    batch.step([0] * 3)
    assert (batch.step([0] * 3).rewards[:, 0] < -lengths).all()


def with_nan():
    cities = np.zeros((2, 5, 2))
    cities[1, 3, 0] = np.nan
    return cities


@pytest.mark.parametrize(
    ("game", "options", "cause"),
    [
        ("connect_four", {"positions": ["4"]}, "2 envs need 2 positions, not 1"),
        ("connect_four", {"positions": "44"}, "positions must be a list"),
        ("connect_four", {"positions": ["4", "9"]}, r"positions\[1\]"),
        ("connect_four", {"positions": ["4", None]}, r"positions\[1\]"),
        ("connect_four", {"positions": ["4", "1212121"]}, r"positions\[1\]"),
        ("connect_four", {"positions": ["4", "4"], "opening_plies": 2}, "used as given"),
        ("connect_four", {"instances": np.zeros((2, 5, 2))}, "has no instances"),
        ("tsp:cities=5", {"instances": with_nan()}, "not nan in instance 1, city 3"),
        ("tsp:cities=5", {"instances": np.zeros((3, 5, 2))}, "2 envs need 2 instances, not 3"),
        ("tsp:cities=5", {"instances": np.zeros((2, 6, 2))}, "make it with cities=6"),
        ("tsp:cities=5", {"instances": np.zeros((5, 2))}, r"shape \(instances, cities, 2\)"),
        ("tsp:cities=5", {"instances": "cities.npy"}, "must hold numbers"),
    ],
)
def test_a_bad_start_leaves_the_batch_as_it_was(game, options, cause):
    batch = plyground.make_batch(game, 2, device="cpu")
    batch.reset(seed=0)
    batch.step(torch.tensor([1, 2]))
    before = [batch.game_state(row) for row in range(2)]
    with refused(cause) as error:
        batch.reset(seed=1, options=options)
    assert "\n" not in str(error.value)
    assert [batch.game_state(row) for row in range(2)] == before
