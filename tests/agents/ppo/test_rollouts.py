import numpy as np
import pytest
import torch

import plyground
from plyground.agents.ppo.games import AgainstAgents, SelfPlay
from plyground.agents.ppo.rollouts import Collector, join, lambda_returns
from plyground.agents.ppo.settings import Settings
from tests.agents.alphazero.games import Takeaway
from tests.agents.ppo.toys import Secrets, Treadmill

CPU, STEPS, STREAMS = torch.device("cpu"), 12, 30
SETTINGS = Settings(gamma=0.9, gae_lambda=0.7)


def random_steps(seats):
    rng = np.random.default_rng(seats)
    values, rewards = (
        rng.normal(size=(STEPS + 1, STREAMS)),
        rng.normal(size=(STEPS, seats, STREAMS)),
    )
    return (
        values,
        rng.integers(seats, size=values.shape),
        rewards,
        rng.random(values[1:].shape) < 0.2,
    )


def returns(*arrays):
    return lambda_returns(*map(torch.tensor, arrays), SETTINGS).numpy()


def test_mirrored_values_agree_with_advantages():
    values, players, rewards, done = random_steps(2)
    rewards[:, 1] = -rewards[:, 0]
    sides, ends = np.where(players[:, None] == np.arange(2)[:, None], 1, -1), 0 * rewards
    ends[-1] = 0.9 * sides[-1] * values[-1] * ~done[-1]
    expected = plyground.advantages(rewards.swapaxes(1, 2), values, players, done, 0.9, 0.7)
    found = returns(values[:-1], sides[:-1], rewards, done, ends)
    np.testing.assert_allclose(found, values[:-1] + expected)


def test_a_seat_is_judged_by_its_own_next_turn():
    values, players, rewards, done = random_steps(3)

    def expected(step, stream):
        seat, paid = players[step, stream], 0.0
        for later in range(step, STEPS):
            if later > step and players[later, stream] == seat:
                value, onward = values[later, stream], expected(later, stream)
                return paid + 0.9 * (value if np.isnan(onward) else 0.3 * value + 0.7 * onward)
            paid += rewards[later, seat, stream]
            if done[later, stream]:
                return paid
        return np.nan

    ends = 0 * rewards
    ends[-1, :, ~done[-1]] = np.nan
    found = returns(
        values[:-1], 1 * (players[:-1, None] == np.arange(3)[:, None]), rewards, done, ends
    )
    np.testing.assert_allclose(found, np.vectorize(expected)(*np.indices(done.shape)))


def uniform(value):
    return lambda observations, masks: (torch.zeros(masks.shape), torch.full([len(masks)], value))


class Tips(Secrets):
    """Each move also pays every seat 1."""

    def play(self, state, action, rng):
        state, paid = super().play(state, action, rng)
        return state, [each + 1 for each in paid]


@pytest.mark.parametrize("rollout", [1, 2, 4])
def test_every_move_is_learnt_once_with_all_its_pay_wherever_the_rollouts_end(rollout):
    games = SelfPlay(Tips(), 5, 0, 0, CPU)
    collector = Collector(games, Settings(rollout=rollout), mirrored=False, seed=0)
    moves = join([collector.collect(uniform(0.5), 7.0) for _ in range(12 // rollout)])
    cards, seats = moves.observations.argmax(dim=2).T
    assert (seats.bincount().tolist(), collector.finished) == ([20, 20, 20], 20)
    assert (
        moves.targets.tolist() == (10 * (seats + 1) * (cards == moves.actions) + 3 - seats).tolist()
    )
    assert set(moves.actions.tolist()) == {0, 1, 2}
    np.testing.assert_allclose(moves.log_chances.exp(), 1 / 3, rtol=1e-5)


class Stalled(Takeaway):
    endless_after = 1

    def legal_actions(self, state):
        return [0]


class StalledLater(Stalled):
    endless_after = 2


@pytest.mark.parametrize(
    ("game", "against", "mirrored", "worth"),
    [(Treadmill, (), False, 9), (Stalled, (), True, -9), (StalledLater, ("random",), False, 9)],
)
def test_a_game_that_is_cut_off_is_worth_its_last_position(game, against, mirrored, worth):
    game = plyground.make_game(game)
    start, agents = (game, 4, 0, 0, CPU), [plyground.make_agent(each, game) for each in against]
    games = AgainstAgents(*start, agents) if agents else SelfPlay(*start)
    collector = Collector(games, Settings(rollout=4, gamma=0.9, gae_lambda=0), mirrored, seed=0)
    moves = collector.collect(uniform(0.5), 20.0)
    np.testing.assert_allclose(moves.targets - moves.actions, [worth] * 16, rtol=1e-5)
    assert collector.truncated == collector.finished >= 8
