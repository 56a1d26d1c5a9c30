"""Players who move at once, in plain Python and in other libraries' games."""

import random

import numpy as np
import pettingzoo
import pyspiel
import pytest
from gymnasium import spaces

import plyground
from plyground import make_game
from plyground.agents.evaluation.records import read_record, replay
from plyground.conformance.agreement import check_batch, check_learner_envs
from plyground.environments import make_gymnasium
from plyground.envs.playthrough import Playthrough
from tests.envs.episodes import legal_choices, refused

GOOFSPIEL = "openspiel:name=goofspiel,num_cards=4"


class Auction(plyground.PythonGame):
    """Each player spends three cards, and the one highest card of a round earns a die's face."""

    name, simultaneous, chance = "auction", True, True
    action_count, observation_shape = 3, (4,)

    def __init__(self, players=3):
        self.players = players

    def start(self, rng):
        return ((0, 1, 2),) * self.players

    def legal_actions(self, state, player):
        return state[player]

    def play(self, state, actions, rng):
        hands = zip(state, actions, strict=True)
        left = tuple(tuple(card for card in hand if card != spent) for hand, spent in hands)
        face = int(rng.integers(1, 7)) * (actions.count(max(actions)) == 1)
        return left, [face * (action == max(actions)) for action in actions]

    def observe(self, state, player):
        return [player, *(card in state[player] for card in range(3))]


class Dropouts(pettingzoo.ParallelEnv):
    """Each earns its action, and leaves by playing 2. Those who stay are cut off after 3 steps."""

    possible_agents = ("a", "b")

    def observation_space(self, agent):
        return spaces.Discrete(4)

    def action_space(self, agent):
        return spaces.Discrete(3)

    def reset(self, seed=None, options=None):
        self.agents, self.steps = ["a", "b"], 0
        return dict.fromkeys(self.agents, 0), {"a": {}, "b": {"action_mask": [0, 1, 1]}}

    def step(self, actions):
        assert list(actions) == self.agents
        self.steps += 1
        left = {agent: action == 2 for agent, action in actions.items()}
        self.agents = [agent for agent in actions if not left[agent] and self.steps < 3]
        seen, cut = dict.fromkeys(actions, self.steps), dict.fromkeys(actions, self.steps == 3)
        return seen, actions, left, cut, {agent: {} for agent in actions}


@pytest.fixture(autouse=True, scope="module")
def dropouts():
    pettingzoo.register("parallel", "tests/dropouts-v0", Dropouts)
    yield
    del pettingzoo.parallel_registry["tests/dropouts-v0"]


@pytest.mark.parametrize(
    "game",
    [
        Auction(2),
        pytest.param(Auction(), marks=pytest.mark.slow),
        pytest.param(Auction(1), marks=pytest.mark.slow),
        pytest.param(GOOFSPIEL, marks=pytest.mark.slow),
        pytest.param("openspiel:name=matrix_bos", marks=pytest.mark.slow),
        pytest.param("pettingzoo:id=tests/dropouts-v0,max_return=20", marks=pytest.mark.slow),
        pytest.param("pettingzoo:id=classic/rps-v2,parallel=true", marks=pytest.mark.slow),
    ],
    ids=str,
)
def test_it_passes_every_check(game):
    plyground.check_game(game)


def test_a_batch_plays_as_the_methods_do():
    game, rng = Auction(), np.random.default_rng(0)
    batch = plyground.make_batch(game, 5, seed=0, final_observation=True)
    step, states = batch.reset(), [game.start(None)] * 5
    for number in range(1, 10):
        actions = legal_choices(rng, step.action_mask)
        step = batch.step(actions)
        assert step.terminated.tolist() == [number % 3 == 0] * 5
        for row, move in enumerate(actions.tolist()):
            state, rewards = game.play(states[row], tuple(move), rng)
            assert np.sign(step.rewards[row]).tolist() == np.sign(rewards).tolist()
            seen = [game.observe(state, seat) for seat in range(3)]
            assert step.final_observation[row].tolist() == seen
            states[row] = state if state[0] else game.start(None)
            assert [tuple(np.flatnonzero(mask)) for mask in step.action_mask[row]] == [*states[row]]


def test_the_first_seat_with_an_illegal_action_forfeits_and_a_bad_one_changes_nothing():
    batch = plyground.make_batch(Auction, 2)
    batch.reset()
    batch.step([[0, 1, 2]] * 2)
    with refused("action 3 in env 1 is outside"):
        batch.step([[1, 2, 0], [1, 2, 3]])
    step = batch.step([[1, 2, 0], [1, 1, 2]])
    assert step.illegal_action.tolist() == step.terminated.tolist() == [False, True]
    assert step.rewards[1].tolist() == [1, -1, 1]


def test_an_opponent_hears_each_step_only_when_all_have_chosen():
    class Listener(plyground.Agent):
        def observe(self, player, action):
            heard.append((player, action))

        def act(self, observation, action_mask):
            assert len(heard) == 2 * (3 - action_mask.sum())
            return action_mask.argmax()

    heard, env = [], make_gymnasium(Auction(2), opponent=Listener(), seat=0, opening_plies=1)
    _, info = env.reset(seed=0)
    env.step(action := info["action_mask"].argmax())
    assert [seat for seat, _ in heard] == [0, 1, 0, 1]
    assert heard[2] == (0, action)


def test_it_is_truncated_by_steps_and_not_by_seats():
    game = type("Short", (Auction,), {"endless_after": 2})(2)
    env = plyground.make_parallel(game)
    env.reset()
    ends = [env.step(dict.fromkeys(env.agents, card))[3]["player_0"] for card in (0, 1)]
    assert ends == [False, True]
    assert env.game_state() == Playthrough(game, 0, [[0, 0], [1, 1]]).state
    assert env.game_state().legal_actions(1) == []
    check_batch(game, 0)


@pytest.mark.slow
def test_the_learners_envs_agree_after_a_random_opening():
    assert check_learner_envs(Auction(), 0, opening_plies=1, max_episode_steps=1) is None


@pytest.mark.parametrize(
    ("members", "line"),
    [
        ({"legal_actions": lambda _, state: [0]}, r"must take \(state, player\)"),
        ({"simultaneous": False}, r"must take \(state\)"),
        ({"legal_actions": lambda _, state, seat: [0] * (seat != 1)}, "is empty for seat 1"),
        ({"legal_actions": lambda _, state, seat: [2 * seat]}, "returned 4, not an action"),
    ],
)
def test_a_fault_is_one_line(members, line):
    with refused(f"^Broken.legal_actions {line}"):
        plyground.make_batch(type("Broken", (Auction,), members))


@pytest.mark.parametrize(
    "game", [Auction(2), GOOFSPIEL, "pettingzoo:id=tests/dropouts-v0"], ids=str
)
def test_a_recorded_match_replays(game, tmp_path):
    plyground.match(game, "random", "random", games=10, record=(path := tmp_path / "a.jsonl"))
    _, *lines = read_record(path)
    assert len({str(line["actions"]) for line in lines}) > 1
    for line in lines:
        states = replay(game, line)
        assert states[-1].is_over
        assert np.sum([state.rewards for state in states], axis=0).tolist() == line["returns"]


@pytest.mark.parametrize(
    ("spec", "theirs"),
    [
        ("goofspiel,points_order=descending", "goofspiel(points_order=descending)"),
        ("oshi_zumo,coins=9", "oshi_zumo(coins=9)"),
        (
            "repeated_game,stage_game=matrix_pd,num_repetitions=3",
            "repeated_game(stage_game=matrix_pd(),num_repetitions=3)",
        ),
    ],
)
def test_a_simultaneous_openspiel_game_plays_as_it_does_there(spec, theirs):
    state, rng, earned = make_game(f"openspiel:name={spec}").initial_state(0), random.Random(0), 0
    theirs = pyspiel.load_game(theirs).new_initial_state()
    while not theirs.is_terminal():
        for seat in range(2):
            assert state.legal_actions(seat) == theirs.legal_actions(seat)
            assert state.observation(seat).tolist() == [*theirs.observation_tensor(seat), seat]
        theirs.apply_actions(move := [rng.choice(theirs.legal_actions(seat)) for seat in range(2)])
        state = state.play(move)
        earned += np.array(state.rewards)
    assert state.is_over
    assert earned.tolist() == theirs.returns()


def test_a_nested_game_has_one_spec_however_it_is_written():
    game = make_game('openspiel:name=misere,game="clobber(rows=2,columns=3)"')
    assert game == make_game(game.spec) != make_game("openspiel:name=misere,game=clobber")
    assert game == make_game('openspiel:name="misere(game=clobber(columns=3,rows=2))"')
    assert game.observation_shape == (4, 2, 3)
    in_turn = make_game("openspiel:name=turn_based_simultaneous_game,game=goofspiel(num_cards=3)")
    assert (in_turn.simultaneous, in_turn.perfect_information) == (False, False)


def test_a_parallel_envs_player_who_has_left_sits_out():
    played = Playthrough(make_game("pettingzoo:id=tests/dropouts-v0"), 0, [[1, 2], [1, 0], [1, 0]])
    assert [state.legal_actions(1) for state in played.states] == [[1, 2], [0], [0], []]
    assert (played.returns(), played.state.is_truncated) == ([3, 2], True)
    assert not played.states[2].play([2, 0]).is_truncated
