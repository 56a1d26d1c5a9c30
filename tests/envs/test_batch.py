import numpy as np
import pytest

import plyground
from tests.envs.episodes import COPIERS, legal_choices, refused


@pytest.mark.parametrize("name", ["othello", "tic_tac_toe"])
def test_every_game_of_a_batch_follows_the_forward_model(name):
    batch, rng = plyground.make_batch(name, 70, final_observation=True), np.random.default_rng(0)
    start = batch.game.initial_state()
    step, states, finished = batch.reset(), [start] * 70, 0
    for _ in range(65):
        actions = legal_choices(rng, step.action_mask)
        step = batch.step(actions)
        states = [state.play(action) for state, action in zip(states, actions, strict=True)]
        assert np.array_equal(step.rewards, [state.rewards for state in states])
        assert np.array_equal(step.terminated, [state.is_over for state in states])
        assert np.array_equal(step.final_observation, [state.observation() for state in states])
        states = [start if state.is_over else state for state in states]
        assert np.array_equal(step.observation, [state.observation() for state in states])
        assert np.array_equal(step.action_mask, [state.action_mask() for state in states])
        assert np.array_equal(step.player, [state.player for state in states])
        finished += step.terminated.sum()
    assert finished >= 70


def assert_same_step(step, expected):
    for field, wanted in zip(step[:-2], expected[:-2], strict=True):
        np.testing.assert_array_equal(field, wanted, strict=True)


@pytest.mark.parametrize("start", ["usual", "opening", "out of reach"])
def test_looked_up_tic_tac_toe_is_the_game_that_the_rules_play(start):
    looked_up, general = (
        plyground.make_batch("tic_tac_toe", 2000, final_observation=wanted)
        for wanted in (False, True)
    )
    with refused("call reset"):
        looked_up.step(np.zeros(2000, np.int64))
    o_begins = general.game.state_from_observation(np.zeros((3, 3, 2)), player=1)
    options = {"opening": {"opening_plies": 3}, "out of reach": {"position": o_begins}}.get(start)
    step, rng = looked_up.reset(0, options), np.random.default_rng(0)
    assert_same_step(step, general.reset(0, options))
    for number in range(100):
        actions = legal_choices(rng, step.action_mask)
        if number % 20 == 15:
            actions[-20:] = step.action_mask[-20:].argmin(axis=1)
        if number % 20 == 10:
            for outside in (-1, 9):
                with refused("in env 1999 is outside"):
                    looked_up.step(np.append(actions[:-1], outside))
        if number % 20 == 5:
            looked_up = COPIERS[number // 20 % len(COPIERS)](looked_up)
        earlier, step = step, looked_up.step(actions if number % 3 else actions.astype(np.uint8))
        assert_same_step(step, general.step(actions))
        assert looked_up.game_state(number) == general.game_state(number)
        assert not any(np.shares_memory(old, new) for old in earlier[:-1] for new in step[:-1])


def test_final_observation_is_true_or_false():
    with refused("final_observation 'no'"):
        plyground.make_batch("tic_tac_toe", final_observation="no")


def test_an_illegal_action_forfeits_its_own_game_only():
    batch = plyground.make_batch("tic_tac_toe", 3, position="b2")
    batch.reset()
    step = batch.step([0, 4, 8])
    assert step.rewards.tolist() == [[0, 0], [1, -1], [0, 0]]
    assert step.terminated.tolist() == step.illegal_action.tolist() == [False, True, False]
    assert batch.game_state(1) == batch.game.parse_position("b2")


def test_a_one_player_forfeit_pays_the_games_own_price():
    batch = plyground.make_batch("tsp:cities=5", 2, seed=0)
    batch.reset()
    batch.step([1, 1])
    price = batch.game.forfeit_rewards(batch.game_state(0).words, 0)
    assert batch.step([1, 2]).rewards[0].tolist() == price


@pytest.mark.parametrize("workers", [1, 3])
@pytest.mark.parametrize(
    ("actions", "cause"),
    [
        ([0, 1, 9], "action 9 in env 2 is outside"),
        ([0, -1, 1], "action -1 in env 1 is outside"),
        (np.array([0, 1, 2**63], np.uint64), "outside"),
        ([0, 1, 2**70], "whole numbers"),
        ([0, 1, 4], "action 4 in env 2 is illegal"),
        ([0, 1], r"shape \(3,\)"),
        ([0, [1], 2], r"shape \(3,\)"),
        (np.zeros(3), "float64"),
        (np.zeros(3, bool), "bool"),
    ],
)
def test_bad_actions_leave_the_batch_as_it_was(actions, cause, workers, monkeypatch):
    monkeypatch.setattr("plyground.envs.engine.runner._BYTES_A_THREAD", 1)
    batch = plyground.make_batch("tic_tac_toe", 3, position="b2", illegal="raise", workers=workers)
    with refused("call reset"):
        batch.step([0, 1, 2])
    batch.reset()
    with refused(cause):
        batch.step(actions)
    assert {batch.game_state(row) for row in range(3)} == {batch.game.parse_position("b2")}


def test_any_array_of_whole_numbers_will_do():
    batch = plyground.make_batch("coin_arena", 3)
    assert batch.reset(seed=0).observation.shape == (3, 2, 11, 11, 5)
    actions = np.array([[2, 4], [4, 0], [0, 2]])
    expected = batch.step(actions).observation
    read_only = np.broadcast_to(actions, (3, 2))
    for same in (actions.astype(">u2"), np.asfortranarray(actions), read_only, actions.tolist()):
        batch.reset(seed=0)
        assert np.array_equal(batch.step(same).observation, expected)


def test_each_game_has_a_stream_of_its_own():
    def cities(count, seed):
        boards = plyground.make_batch("tsp", count, seed=seed).reset().observation
        return [board.tobytes() for board in boards]

    assert len({*cities(50, 0), *cities(50, 1), *cities(50, None), *cities(50, None)}) == 200
    assert cities(50, 0)[:3] == cities(3, 0)
    assert cities(2, [7, 0]) == cities(1, 7) + cities(1, 0)


@pytest.mark.parametrize("game", ["dice", "coin_arena:ticks=7", "connect_four"])
def test_workers_and_copies_change_nothing(game, monkeypatch):
    monkeypatch.setattr("plyground.envs.engine.runner._BYTES_A_THREAD", 1)
    batches = [plyground.make_batch(game, 200, opening_plies=1, workers=count) for count in (1, 3)]
    step, _ = (batch.reset(seed=0) for batch in batches)
    batches += [copier(batches[1]) for copier in COPIERS]
    rng = np.random.default_rng(0)
    for _ in range(20):
        actions = rng.integers(batches[0].game.action_count, size=step.action_mask.shape[:-1])
        step, *others = (batch.step(actions) for batch in batches)
        for other in others:
            assert all(map(np.array_equal, step, other))


def test_a_step_never_writes_to_what_an_earlier_one_returned():
    batch = plyground.make_batch("connect_four", 4, final_observation=True)
    first = batch.reset()
    second = batch.step([0, 1, 2, 3])
    assert not any(np.shares_memory(old, new) for old in first for new in second)
