"""`NetworkAgent` maximises the expected return, in games that are unlike the shipped ones."""

import numpy as np
import pytest

import plyground
from plyground import NetworkAgent, PlygroundError
from tests.agents.alphazero.games import Tolls, blank
from tests.random_games import (
    ACTIONS,
    POSITIONS,
    CompiledRandomGame,
    RandomGame,
    action_values,
    position_of,
    unfinished_states,
)

ROOTS = pytest.mark.parametrize("root", ["gumbel", "puct"])
KINDS = pytest.mark.parametrize(
    "kind", [RandomGame, pytest.param(CompiledRandomGame, marks=pytest.mark.slow)]
)
OPINIONS = np.random.default_rng(0).uniform(-1, 1, (POSITIONS, ACTIONS + 1))


def opinionated(observations, masks):
    outputs = OPINIONS[observations[:, 0].astype(int)]
    return outputs[:, 1:], outputs[:, 0]


class Vault(plyground.PythonGame):
    """Action 0 takes `cash`. Six 1s in a row find the `prize`, and a seventh ends with a toll."""

    name, players, zero_sum, perfect_information = "vault", 2, True, True
    action_count, observation_shape = 4, (1,)

    def __init__(self, cash=1, prize=50):
        self.cash, self.prize = cash, prize

    def start(self, rng):
        return 0

    def player(self, state):
        return 0

    def legal_actions(self, state):
        return [] if state < 0 else [0, 1, 2, 3]

    def play(self, state, action, rng):
        if action == 1 and state < 6:
            paid = self.prize * (state == 5)
            return state + 1, (paid, -paid)
        return -1, (self.cash, -self.cash) if state == action == 0 else (-1, 1)

    def observe(self, state, player):
        return [state]


class Endless(Vault):
    name, endless_after = "endless", 30

    def play(self, state, action, rng):
        return 0, (action % 2, -(action % 2))


@ROOTS
def test_a_move_that_is_only_tried_does_not_lower_the_value(root):
    found = NetworkAgent(blank, Vault(), 5, root=root).search([Vault().initial_state()])
    assert not found.proven[0]
    assert found.values[0] == pytest.approx(found.action_values[0, found.actions[0]])


@KINDS
@ROOTS
@pytest.mark.parametrize("declares", [False, True])
def test_what_is_proven_is_expectimaxs(kind, root, declares):
    early = 0
    for seed in range(24):
        game = kind(seed=seed, declares=declares)
        states = unfinished_states(game)
        for simulations in (3, 12, 2000):
            agent = NetworkAgent(opinionated, game, simulations, root=root, leaves=1 + seed % 3)
            found = agent.search(states)
            for row in np.flatnonzero(found.proven):
                exact = action_values(states[row])
                assert exact[found.actions[row]] == max(exact.values())
                assert found.values[row] == pytest.approx(max(exact.values()), abs=1e-4)
            early += found.proven.sum() * (simulations == 3)
        assert found.proven.all()
    assert early > 24


@KINDS
@ROOTS
@pytest.mark.slow
def test_with_chance_it_nears_expectimax_and_proves_nothing_false(kind, root):
    losses, errors = [], []
    for seed in range(16):
        game = kind(seed=seed, chance=True, declares=True)
        states = unfinished_states(game)
        # Half of the games pay far more than the scale foresees.
        scale = None if seed < 8 else 1
        found = NetworkAgent(blank, game, 3000, root=root, reward_scale=scale, seed=0).search(
            states
        )
        assert not found.proven.any()
        for state, action, value in zip(states, found.actions, found.values, strict=True):
            exact = action_values(state)
            losses.append((max(exact.values()) - exact[action]) / game.max_return)
            errors.append(abs(max(exact.values()) - value) / game.max_return)
    assert np.mean(losses) < 0.005
    assert np.mean(errors) < 0.03


@ROOTS
@pytest.mark.parametrize(("cash", "prize"), [(1, 50), (0, 50), (1, 10**6)])
def test_a_reward_that_random_games_never_meet_counts_in_full(root, cash, prize):
    game = Vault(cash, prize)
    agent = NetworkAgent(blank, game, 100, root=root)
    found = agent.search([game.initial_state()])
    assert (agent.reward_scale, found.actions[0], found.proven[0]) == (1, 1, True)
    assert found.action_values[0].tolist() == [cash, prize - 1, -1, -1]


@ROOTS
def test_the_policy_stays_finite_beside_a_fortune(root):
    game = Vault(prize=10**6)
    near = game.parse_position("1 1 1 1 1")
    found = NetworkAgent(blank, game, 4, root=root).search([near])
    assert (found.actions[0], found.proven[0], found.policy.sum()) == (1, False, pytest.approx(1))


@pytest.mark.parametrize("scale", [100, 1000])
def test_a_networks_value_is_in_units_of_the_reward_scale(scale):
    game = RandomGame(seed=1)
    states = unfinished_states(game)
    exact = {position_of(each): max(action_values(each).values()) for each in states}

    def oracle(observations, masks):
        return 0.0 * masks, [exact[each] / agent.reward_scale for each in observations[:, 0]]

    agent = NetworkAgent(oracle, game, 0, reward_scale=scale)
    assert agent.search(states).values == pytest.approx(list(exact.values()), abs=1e-3)


def test_the_default_scale_is_the_one_that_stored_networks_learnt_with():
    games = [Tolls(), RandomGame(seed=2), RandomGame(seed=6, chance=True, declares=True)]
    assert [NetworkAgent(blank, each).reward_scale for each in games] == [9, 8, 13]


def test_a_game_that_never_ends_is_searched_and_never_proven():
    found = NetworkAgent(blank, Endless(), 200).search([Endless().initial_state()])
    assert (found.actions[0] % 2, found.proven[0]) == (1, False)


def test_a_game_that_is_not_declared_zero_sum_is_refused():
    with pytest.raises(PlygroundError, match="declare zero_sum"):
        NetworkAgent(blank, RandomGame(general_sum=True))
    with pytest.raises(PlygroundError, match="reward_scale must be"):
        NetworkAgent(blank, RandomGame(), reward_scale=0)
