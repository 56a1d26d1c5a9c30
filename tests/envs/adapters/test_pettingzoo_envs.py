import numpy as np
import pettingzoo
import pytest
from gymnasium.spaces import Discrete

import plyground
from tests.envs.episodes import COPIERS, refused


def started(game, **options):
    env = plyground.make(game, **options)
    env.reset(seed=0)
    return env


@pytest.mark.parametrize("name", ["othello", "connect_four", "tic_tac_toe", "isolation"])
def test_an_aec_game_follows_the_forward_model(name):
    env, rng = started(name), np.random.default_rng(0)
    state = env.game.initial_state()
    while not state.is_over:
        assert env.agent_selection == f"player_{state.player}"
        for seat, agent in enumerate(env.agents):
            assert np.array_equal(env.observe(agent)["observation"], state.observation(seat))
            assert np.array_equal(env.observe(agent)["action_mask"], state.action_mask(seat))
        action = rng.choice(state.legal_actions())
        env.step(action)
        state = state.play(action)
    paid = {}
    for agent in env.agent_iter():
        observation, paid[agent], terminated, truncated, _ = env.last()
        assert (terminated, truncated, observation["action_mask"].any()) == (True, False, False)
        env.step(None)
    assert (paid["player_0"], paid["player_1"]) == state.rewards


def test_an_illegal_move_forfeits():
    env = started("tic_tac_toe")
    env.step(4)
    env.step(4)
    assert env.rewards == {"player_0": 1, "player_1": -1}
    assert all(env.terminations.values())
    assert not any(env.truncations.values())
    assert [info["illegal_action"] for info in env.infos.values()] == [False, True]
    assert not any(env.observe(agent)["action_mask"].any() for agent in env.agents)


@pytest.mark.parametrize(
    "action", [4, 9, -1, 2**70, 1.0, True, np.True_, "3", None, [3], np.array([3])]
)
def test_a_refused_action_changes_nothing(action):
    env = started("tic_tac_toe", illegal="raise")
    env.step(4)
    before = env.game_state()
    with refused("action"):
        env.step(action)
    assert (env.game_state(), env.agent_selection) == (before, "player_1")
    env.step(np.array(3, np.uint8))
    assert env.game_state() == before.play(3)


def test_calls_out_of_order_are_refused():
    env = plyground.make("tic_tac_toe", "ansi", position="a1 a2 b1 b2")
    for call in (
        lambda: env.step(0),
        env.last,
        env.state,
        env.render,
        lambda: env.observe("player_0"),
    ):
        with refused("call reset"):
            call()
    env.reset()
    with refused("unknown agent 'white'"):
        env.observe("white")
    env.step(2)
    with refused("game is over"):
        env.step(8)
    env.step(None)
    env.step(None)
    with refused("game is over"):
        env.step(None)


def test_a_position_may_be_text_a_state_or_a_board():
    state = plyground.make_game("othello").parse_position("f5d6c3")
    for position in ("F5 D6 C3", state, state.observation(), state.observation().tolist()):
        env = started("othello", position=position)
        assert (env.game_state(), env.agent_selection) == (state, "player_1")


def test_a_position_in_the_options_counts_for_one_game():
    env = started("connect_four")
    env.reset(options={"position": "445", "other": 1})
    assert env.game_state() == env.game.parse_position("445")
    env.reset()
    assert env.game_state() == env.game.initial_state()


FLOATING = np.zeros((6, 7, 2), np.int8)
FLOATING[0, 0, 1] = 1


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"position": "1111111"}, "move 7"),
        ({"position": "1212121"}, "already over"),
        ({"position": FLOATING}, "cannot arise"),
        ({"position": np.full((6, 7, 2), np.nan)}, "cannot arise"),
        ({"position": np.zeros((7, 6, 2))}, "shape"),
        ({"position": [[1], [1, 2]]}, "array of numbers"),
        ({"position": 4453}, "not int"),
        ({"opening_plies": 42}, "too many"),
        ({"opening_plies": -1}, "opening_plies"),
        ("4453", "must be a dict"),
    ],
)
def test_a_bad_start_leaves_the_env_as_it_was(options, cause):
    env = started("connect_four", position="44")
    env.step(0)
    with refused(cause):
        env.reset(seed=1, options=options)
    assert env.game_state() == env.game.parse_position("441")


def test_a_state_of_another_game_is_refused():
    with refused("state of isolation:width=5, not of isolation"):
        plyground.make(
            "isolation", position=plyground.make_game("isolation:width=5").initial_state()
        )


def test_random_openings_are_varied_and_never_over():
    env, seen = started("tic_tac_toe", opening_plies=7), set()
    for _ in range(100):
        env.reset()
        seen.add(state := env.game_state())
        assert (state.is_over, state.observation().sum(), state.player) == (False, 7, 1)
    assert len(seen) > 50


@pytest.mark.parametrize("copier", COPIERS)
def test_a_copy_keeps_the_position_and_the_dice(copier):
    env = started("dice", render_mode="rgb_array")
    env.render()
    twin, rolls = copier(env), []
    for each in (env, twin):
        rolls.append([(each.step(0), each.game_state()) for _ in range(10)])
    assert rolls[0] == rolls[1]
    assert np.array_equal(env.render(), twin.render())


def test_masked_samples_are_gymnasiums_own():
    quick, plain = plyground.make("othello").action_space("player_0"), Discrete(65, seed=3)
    quick.seed(3)
    for mask in (np.random.default_rng(0).random((200, 65)) < 0.03).astype(np.int8):
        ours, theirs = quick.sample(mask), plain.sample(mask)
        assert (ours, type(ours)) == (theirs, type(theirs))
    with pytest.raises((AssertionError, ValueError)):
        quick.sample(np.full(65, 2, np.int8))


def test_parallel_and_aec_play_the_same_arena_and_hide_choices():
    parallel = pettingzoo.make("parallel", "plyground/coin_arena-v0", ticks=30)
    aec, rng = started("coin_arena:ticks=30"), np.random.default_rng(0)
    observations, _ = parallel.reset(seed=0)
    while parallel.agents:
        actions = dict(zip(parallel.agents, rng.integers(5, size=2), strict=True))
        for agent, action in actions.items():
            for key, seen in aec.last()[0].items():
                assert np.array_equal(seen, observations[agent][key])
            aec.step(action)
        observations, *results, _ = parallel.step(actions)
        assert results == [aec.rewards, aec.terminations, aec.truncations]
    with refused("game is over"):
        parallel.step(actions)


@pytest.mark.parametrize(
    "actions",
    [{"player_0": 1}, {"player_0": 1, "player_1": 5}, {"player_0": 1, "other": 1}, [1, 1]],
)
def test_a_bad_parallel_step_changes_nothing(actions):
    env = plyground.make_parallel("coin_arena")
    env.reset(seed=0)
    before = env.game_state()
    with refused("action"):
        env.step(actions)
    assert env.game_state() == before
