import numpy as np
import pytest
import torch

import plyground
from examples import selfplay_ppo
from plyground import PlygroundError, advantages
from tests.envs.test_truncation import GO_ON, LIMIT, Circle, CompiledCircle

STEPS, ENVS = 40, 6


def naive(rewards, seat_values, players, done, gamma, lam, finals=None):
    """The definition: for the mover's seat, a weighted mean of the n-step returns."""
    result, finals = np.zeros(done.shape), np.zeros(rewards.shape) if finals is None else finals
    for first, env in np.ndindex(done.shape):
        seat, earned, weight, mean = players[first, env], 0.0, 1.0, 0.0
        for step in range(first, len(done)):
            earned += gamma ** (step - first) * rewards[step, env, seat]
            rest = finals[step, env, seat] if done[step, env] else seat_values[step + 1, env, seat]
            n_step = earned + gamma ** (step - first + 1) * rest
            if done[step, env] or step == len(done) - 1:
                mean += weight * n_step
                break
            mean += weight * (1 - lam) * n_step
            weight *= lam
        result[first, env] = mean - seat_values[first, env, seat]
    return result


def both_seats(values, players):
    return np.stack([np.where(players == seat, values, -values) for seat in (0, 1)], axis=-1)


def repeated_turns(seats=2):
    """Any seat may move at any step, and any step may pay."""
    rng = np.random.default_rng(0)
    rewards, values = rng.normal(size=(STEPS, ENVS, seats)), rng.normal(size=(STEPS + 1, ENVS))
    if seats == 2:
        rewards[..., 1] = -rewards[..., 0]
    return rewards, values, rng.integers(seats, size=values.shape), rng.random((STEPS, ENVS)) < 0.1


@pytest.mark.parametrize(("gamma", "lam"), [(1, 0.95), (0.9, 0.5), (1, 1), (0.99, 0)])
def test_it_agrees_with_the_definition_where_seats_move_twice_running(gamma, lam):
    rewards, values, players, done = repeated_turns()
    expected = naive(rewards, both_seats(values, players), players, done, gamma, lam)
    assert np.allclose(advantages(rewards, values, players, done, gamma, lam), expected)
    movers = np.take_along_axis(rewards, players[:-1, :, None], -1)[..., 0]
    assert np.allclose(advantages(movers, values, players, done, gamma, lam), expected)
    one_env = (each[:, 0].tolist() for each in (rewards, values, players, done))
    assert np.allclose(advantages(*one_env, gamma, lam), expected[:, 0])


def test_it_agrees_with_the_definition_on_othello_with_passes():
    rng, batch = np.random.default_rng(1), plyground.make_batch("othello", 16, seed=0)
    steps = [batch.reset()]
    for _ in range(70):
        mask = steps[-1].action_mask
        steps.append(batch.step((rng.random(mask.shape) * mask).argmax(1)))
    assert any(step.action_mask[:, 64].any() for step in steps[:-1])
    players = np.array([step.player for step in steps])
    rewards = np.array([step.rewards for step in steps[1:]])
    done = np.array([step.terminated for step in steps[1:]])
    values = rng.normal(size=players.shape)
    expected = naive(rewards, both_seats(values, players), players, done, 1, 0.95)
    assert np.allclose(advantages(rewards, values, players, done), expected)
    # With no values and all of the future, an advantage is the game's result for the mover.
    results, end = advantages(rewards, 0 * values, players, done, lam=1), done[:, 0].argmax()
    assert np.array_equal(results[: end + 1, 0], rewards[end, 0, players[: end + 1, 0]])


@pytest.mark.parametrize("seats", [1, 3])
def test_other_numbers_of_seats(seats):
    rewards, values, players, done = repeated_turns(seats)
    by_seat = values[..., None] * np.arange(1, seats + 1)
    expected = naive(rewards, by_seat, players, done, 0.9, 0.8)
    given = by_seat if seats > 1 else values
    assert np.allclose(advantages(rewards, given, players, done, 0.9, 0.8), expected)
    at_once = advantages(rewards, by_seat, None, done, 0.9, 0.8)
    assert np.allclose(at_once[..., 0], naive(rewards, by_seat, 0 * players, done, 0.9, 0.8))


@pytest.mark.parametrize("kind", [np.asarray, torch.tensor])
def test_a_truncated_game_is_worth_its_last_position_to_whoever_moves_there(kind):
    rewards, values, players, done = repeated_turns()
    rng = np.random.default_rng(1)
    last, truncated = rng.integers(2, size=done.shape), rng.random(done.shape) < 0.5
    finals = np.where(done, rng.normal(size=done.shape) * truncated, np.nan)
    by_seat, finals_by_seat = both_seats(values, players), both_seats(finals, last)
    expected = naive(rewards, by_seat, players, done, 0.9, 0.8, finals_by_seat)
    rest = players, done, 0.9, 0.8
    one = advantages(rewards, kind(values), *rest, final_values=finals, final_players=last)
    assert np.allclose(one, expected)
    each = advantages(rewards, kind(by_seat), *rest, final_values=finals_by_seat)
    assert np.allclose(each, expected)
    with pytest.raises(PlygroundError, match="needs final_players"):
        advantages(rewards, kind(values), *rest, final_values=finals)
    with pytest.raises(PlygroundError, match=r"final_values must have shape \(40, 6\)"):
        advantages(rewards, kind(values), *rest, final_values=values, final_players=last)


@pytest.mark.parametrize("game", [Circle(), CompiledCircle()], ids=str)
def test_a_batch_says_who_moves_in_the_last_position(game):
    batch = plyground.make_batch(game, 9, final_observation=True)
    batch.reset()
    steps = [batch.step(np.full(9, GO_ON)) for _ in range(LIMIT)]
    assert [step.final_player[0] for step in steps] == [1, 0, 1, 0, 1]
    assert (steps[-1].truncated[0], steps[-1].player[0]) == (True, 0)


class Stalemate(Circle):
    """Nobody can stop, and nothing is paid."""

    zero_sum = True

    def legal_actions(self, state):
        return [GO_ON]

    def play(self, state, action, rng):
        return (1 - state[0], False), [0, 0]


def test_the_example_bootstraps_a_truncated_game():
    network = selfplay_ppo.Network(Stalemate())
    torch.nn.init.zeros_(network.layers[-1].weight)
    torch.nn.init.ones_(network.layers[-1].bias)
    batch = plyground.make_batch(Stalemate(), 1, device="cpu", final_observation=True)
    *_, returns = selfplay_ppo.collect(batch, batch.reset(), network)[1]
    assert returns[LIMIT - 1].item() == pytest.approx(-selfplay_ppo.GAMMA)


@pytest.mark.parametrize("rewards", [[-1, -1], [[-1], [-1]]])
def test_one_player_needs_no_final_players(rewards):
    result = advantages(rewards, [10] * 3, [0] * 3, [0, 1], lam=1, final_values=[0, 10])
    assert result.tolist() == [-2, -1]


@pytest.mark.parametrize("kind", [np.asarray, torch.tensor])
@pytest.mark.parametrize("odd", [np.nan, np.inf])
def test_nothing_after_the_end_of_a_game_reaches_it(kind, odd):
    values = kind([0, 0, odd, 0])
    with np.errstate(invalid="ignore"):
        result = advantages([0, 1, odd], values, [0, 1, 0, 1], [0, 1, 0], lam=1)
    assert result[:2].tolist() == [-1, 1]


def test_tensors_give_a_tensor_without_a_gradient():
    rewards, values, players, done = repeated_turns()
    learnt = torch.tensor(values, dtype=torch.float32, requires_grad=True)
    result = advantages(torch.tensor(rewards), learnt, players, torch.tensor(done).float())
    assert (result.dtype, result.requires_grad) == (torch.float32, False)
    assert np.allclose(result, advantages(rewards, values, players, done), atol=1e-5)


def test_whole_games_need_no_last_row():
    result = advantages([[0, 0], [0, 0], [-1, 1]], [0, 0, 0], [0, 1, 1], [0, 0, 1], lam=1)
    assert result.tolist() == [-1, 1, 1]


@pytest.mark.parametrize(
    ("name", "spoil", "message"),
    [
        ("values", lambda values: values[:-1], "a row for the position after the last step"),
        ("players", lambda players: players[:-1], r"players must have shape \(41, 6\)"),
        ("players", lambda players: 2 * players - 1, "seats from 0 to 1"),
        ("players", lambda players: None, "values needs a last axis"),
        ("rewards", abs, "not those of a zero-sum game"),
        ("rewards", lambda rewards: rewards[:, :3], r"rewards must have shape \(40, 6\)"),
        ("done", lambda done: True, "done must have shape"),
        ("values", lambda values: "values", "values must hold numbers"),
        ("gamma", lambda gamma: 1.5, "gamma must be"),
    ],
)
def test_bad_input_is_named(name, spoil, message):
    given = dict(zip(("rewards", "values", "players", "done"), repeated_turns(), strict=True))
    with pytest.raises(PlygroundError, match=message):
        advantages(**given | {name: spoil(given.get(name))})
