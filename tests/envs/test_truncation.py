"""A game that reaches `endless_after` is truncated, whatever plays it."""

import numpy as np
import pytest

import plyground
from plyground.environments import make_gymnasium
from plyground.envs.compiled.kernel import kernel
from plyground.envs.game import Game
from plyground.envs.playthrough import Playthrough
from plyground.envs.rules import RUNNING, TERMINATED, Rules
from plyground.envs.tic_tac_toe.game import TicTacToe
from tests.envs.episodes import refused

LIMIT = 5
GO_ON, STOP = 0, 1


class Circle(plyground.PythonGame):
    """The seats take turns until one stops. A state does not count the steps."""

    name, players, perfect_information, endless_after = "circle", 2, True, LIMIT
    action_count, observation_shape = 2, (1,)

    def start(self, rng):
        return 0, False

    def player(self, state):
        return state[0]

    def legal_actions(self, state):
        return [] if state[1] else [GO_ON, STOP]

    def play(self, state, action, rng):
        return (1 - state[0], action == STOP), [1, 2]

    def observe(self, state, player):
        return [player]


class CircleRules(Rules):
    @kernel
    def reset(self, state, stream):
        state[:] = 0

    @kernel
    def step(self, state, actions, rewards, stream):
        state[0], state[1] = 1 - state[0], TERMINATED if actions[0] == STOP else RUNNING
        rewards[0], rewards[1] = 1, 2

    @kernel
    def status(self, state):
        return state[1]

    @kernel
    def player(self, state):
        return state[0]

    @kernel
    def observe(self, state, player, observation):
        observation[0] = player

    @kernel
    def mask(self, state, player, mask):
        mask[:] = state[1] == RUNNING and player == state[0]


class CompiledCircle(Game):
    name, players, perfect_information, endless_after = "compiled_circle", 2, True, LIMIT
    state_size, action_count, observation_shape = 2, 2, (1,)
    rules = CircleRules()


class Stubborn(plyground.Agent):
    def act(self, observation, action_mask):
        return GO_ON


@pytest.fixture(params=[Circle, CompiledCircle])
def game(request):
    return request.param()


def test_a_batch_truncates_each_game_at_its_own_limit_unless_the_rules_end_it(game):
    batch, rng = plyground.make_batch(game, 9, final_observation=True), np.random.default_rng(0)
    batch.reset()
    lengths, truncations = np.zeros(9, int), 0
    for _ in range(60):
        stops, lengths = rng.random(9) < 0.2, lengths + 1
        step = batch.step(stops.astype(int))
        assert step.terminated.tolist() == stops.tolist()
        assert step.truncated.tolist() == ((lengths == LIMIT) & ~stops).tolist()
        assert step.rewards.tolist() == [[1, 2]] * 9
        # A value is bootstrapped from what the next player would have seen.
        assert (step.final_observation[step.truncated] == LIMIT % 2).all()
        lengths[step.terminated | step.truncated] = 0
        assert step.player.tolist() == (lengths % 2).tolist()
        truncations += step.truncated.sum()
    assert truncations > 20


def test_steps_count_from_the_given_position_with_the_random_opening(game):
    position = game.initial_state().play(GO_ON)
    batch = plyground.make_batch(game, 3, position=position, opening_plies=2, seed=0)
    batch.reset()
    assert [batch.step([GO_ON] * 3).truncated.sum() for _ in range(6)] == [0, 0, 3] * 2
    with refused("opening_plies=5 is too many"):
        plyground.make_batch(game, opening_plies=LIMIT)


def test_an_aec_env_and_a_playthrough_end_in_the_same_truncated_state(game):
    env = plyground.make(game)
    for _ in range(2):
        env.reset()
        for _ in range(LIMIT):
            assert not any(env.truncations.values())
            env.step(GO_ON)
        assert [*env.truncations.values(), *env.terminations.values()] == [1, 1, 0, 0]
    end = Playthrough(game, 0, [GO_ON] * LIMIT).state
    assert end == env.game_state() != game.initial_state().play(GO_ON)
    assert (end.is_over, end.is_truncated, end.rewards) == (True, True, (1, 2))
    assert end.legal_actions() == [] == end.action_mask().nonzero()[0].tolist()
    with refused("the game is over"):
        end.play(GO_ON)
    assert not Playthrough(game, 0, [GO_ON] * (LIMIT - 1) + [STOP]).state.is_truncated


@pytest.mark.parametrize(("seat", "moves"), [(0, 3), (1, 2)])
def test_a_learners_episode_is_truncated_on_either_seats_move(game, seat, moves):
    env = make_gymnasium(game, opponent=Stubborn(), seat=seat)
    env.reset(seed=0)
    ends = [env.step(GO_ON)[2:4] for _ in range(moves)]
    assert ends == [(False, False)] * (moves - 1) + [(False, True)]


def test_the_forward_model_has_no_limit_so_equal_states_have_equal_futures(game):
    state = game.initial_state()
    for _ in range(2 * LIMIT):
        state = state.play(GO_ON)
    assert state == game.initial_state()


def test_a_match_goes_on(game):
    result = plyground.match(game, Stubborn(), Stubborn(), games=4, workers=1)
    assert result.games == 4


@pytest.mark.slow
def test_a_shipped_game_takes_a_lower_limit():
    game = TicTacToe()
    game.endless_after = 2
    batch = plyground.make_batch(game, 1)
    batch.reset()
    assert [batch.step([action]).truncated[0] for action in (0, 1, 0)] == [False, True, False]
