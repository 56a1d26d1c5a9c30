import gymnasium
import numpy as np
import pytest
from gymnasium.utils.env_checker import data_equivalence
from gymnasium.vector import AutoresetMode
from gymnasium.vector.utils import batch_space

import plyground
from plyground.environments import make_gymnasium, make_gymnasium_vector
from tests.envs.episodes import COPIERS, First, Last, legal_choices, refused

TIC_TAC_TOE = "plyground/TicTacToe-v0"


def play_out(env, seed=None):
    rng = np.random.default_rng(seed)
    (_, info), ended, total = env.reset(seed=seed), False, 0
    while not ended:
        _, reward, ended, _, info = env.step(legal_choices(rng, info["action_mask"]))
        total += reward
    return total


@pytest.mark.parametrize("seat", [0, 1])
def test_the_learner_is_paid_its_own_result(seat):
    env = gymnasium.make(TIC_TAC_TOE, opponent=(opponent := First()), seat=seat)
    results = set()
    for seed in range(40):
        results.add(total := play_out(env, seed))
        state = env.game.initial_state()
        for player, action in opponent.moves:
            assert player == state.player
            assert player == seat or action == state.legal_actions()[0]
            state = state.play(action)
        assert (state, state.rewards[seat]) == (env.game_state(), total)
    assert {-1, 1} <= results


def test_an_opponent_hears_the_position_and_the_opening():
    options = {"position": "f5d6", "opening_plies": 5, "seat": 0}
    env = gymnasium.make("plyground/Othello-v0", opponent=(opponent := First()), **options)
    env.reset(seed=0)
    assert [player for player, _ in opponent.moves] == [0, 1] * 4
    transcript = env.game.format_moves(action for _, action in opponent.moves)
    assert env.game.parse_position(transcript) == env.game_state()


@pytest.mark.parametrize("seat", [0, 1])
def test_simultaneous_moves_are_reported_together_and_chance_is_the_games_own(seat):
    env = gymnasium.make("plyground/CoinArena-v0", opponent=(opponent := First()), seat=seat)
    parallel = plyground.make_parallel("coin_arena")
    env.reset(seed=4)
    parallel.reset(seed=4)
    for action in np.random.default_rng(0).integers(5, size=120):
        opponent.moves.clear()
        observation, reward, *_ = env.step(action)
        assert opponent.moves == sorted([(seat, action), (1 - seat, 0)])
        seen, paid, *_ = parallel.step({f"player_{each}": move for each, move in opponent.moves})
        assert np.array_equal(observation, seen[f"player_{seat}"]["observation"])
        assert reward == paid[f"player_{seat}"]


class Follower(First):
    """Fails unless the moves that it has heard lead to the board that it is shown."""

    def act(self, observation, action_mask):
        heard = self.game.parse_position(self.game.format_moves(move for _, move in self.moves))
        assert np.array_equal(heard.observation(), observation)
        return self.rng.choice(heard.legal_actions())


def test_each_env_has_its_own_copy_of_an_agent_with_state():
    agent, boards = Follower(), []
    for mode in ("vector_entry_point", "sync"):
        envs = gymnasium.make_vec(TIC_TAC_TOE, 5, mode, opponent=[agent, "random"], opening_plies=1)
        _, infos = envs.reset(seed=0)
        for _ in range(20):
            observations, *_, infos = envs.step(infos["action_mask"].argmax(axis=1))
        boards.append(observations)
        envs.close()
    assert np.array_equal(*boards)
    assert not agent.closed


def test_seats_and_opponents_are_drawn_by_their_weights():
    often, never = Last(), Last()
    envs = gymnasium.make_vec(TIC_TAC_TOE, 4000, opponent=[("random", 1), (often, 3), (never, 0)])
    _, infos = envs.reset(seed=0)
    assert infos["seat"].mean() == pytest.approx(0.5, abs=0.03)
    assert infos["opponent"].mean() == pytest.approx(0.75, abs=0.03)
    assert envs.opponent_names == ("random", "Last")
    assert (often.batches, never.batches) == ([(infos["seat"] & infos["opponent"]).sum()], [])


def test_running_games_keep_their_opponent_when_the_pool_changes():
    old, new = Last(), Last()
    env = plyground.make_sb3("connect_four", 8, opponent=old, seed=0)
    env.reset()
    env.env_method("set_opponent", new)
    rng, met = np.random.default_rng(0), [[] for _ in range(8)]
    for _ in range(60):
        *_, ended, infos = env.step(legal_choices(rng, env.action_masks()))
        for row in np.flatnonzero(ended):
            met[row].append(infos[row]["opponent"])
    assert all(each[0] == 0 and set(each[1:]) == {1} for each in met)
    with refused("unknown agent"):
        env.set_opponent([Last(), "nobody"])
    env.set_opponent({new: 1, "random": 1})
    assert env.opponent_names == ("Last", "Last", "random")
    assert old not in [member.agent for member in env._versus.pool.members.values()]


def test_with_a_position_the_learner_moves_first_unless_told_otherwise():
    _, infos = gymnasium.make_vec(TIC_TAC_TOE, 20, position="b2").reset(seed=0)
    assert infos["seat"].all()
    env = gymnasium.make(TIC_TAC_TOE, position="b1 a2 c1 b2", seat=1, opponent=First())
    with refused("ends the game before the learner moves"):
        env.reset()


def test_a_start_that_leaves_the_learner_no_move_keeps_the_running_games():
    lost = {"position": "b1 a2 c1 b2"}
    env, twin = (gymnasium.make_vec(TIC_TAC_TOE, 8, seat=1, opponent="tactical") for _ in range(2))
    env.reset(seed=0)
    _, infos = twin.reset(seed=0)
    with refused("ends the game before the learner moves"):
        env.reset(seed=5, options=lost)
    for _ in range(12):
        actions = infos["action_mask"].argmax(axis=1)
        *expected, infos = twin.step(actions)
        np.testing.assert_equal(list(env.step(actions)[:4]), expected)

    single = gymnasium.make(TIC_TAC_TOE, seat=1, opponent=First())
    single.reset(seed=0)
    with refused("ends the game before the learner moves"):
        single.reset(options=lost)
    with refused("call reset"):
        single.step(4)


def test_the_vector_env_gives_attributes_as_gymnasiums_own_does():
    native = gymnasium.make_vec(TIC_TAC_TOE, 3)
    plain = gymnasium.make_vec(TIC_TAC_TOE, 3, vectorization_mode="sync")
    native.reset(seed=0)
    plain.reset(seed=0)
    for name in ("game", "action_space", "observation_space", "opponent_names", "game_state"):
        assert native.get_attr(name) == plain.get_attr(name)
    with refused("unknown method"):
        native.get_attr("nothing")


@pytest.mark.parametrize("answer", [0, 9, None, 1.5])
def test_an_opponents_bad_action_raises_and_asks_for_a_reset(answer):
    class Stubborn(plyground.Agent):
        def act(self, observation, action_mask):
            return answer

    env = gymnasium.make(TIC_TAC_TOE, opponent=Stubborn(), seat=0)
    env.reset()
    with refused("opponent Stubborn"):
        env.step(0)
    with pytest.raises(gymnasium.error.ResetNeeded):
        env.step(1)
    assert not env.reset()[0].any()


def test_a_forfeit_ends_the_game_and_no_step_may_follow():
    env = gymnasium.make("plyground/Othello-v0")
    env.reset(seed=0)
    _, *result, info = env.step(0)
    assert result == [-1, True, False]
    assert info["illegal_action"]
    assert not env.action_masks().any()
    with refused("game is over"):
        env.step(0)


@pytest.mark.parametrize("kind", ["vector", "sb3"])
@pytest.mark.parametrize(
    "actions", [[0, 1, 9], [0, -1, 1], [0, 1, 4], [0, 1], [[0], [1], [2]], [0.0, 1.0, 2.0], None]
)
def test_bad_actions_leave_every_env_as_it_was(kind, actions):
    options = {"position": "b2", "illegal": "raise"}
    if kind == "sb3":
        envs = plyground.make_sb3("tic_tac_toe", 3, **options)
    else:
        envs = gymnasium.make_vec(TIC_TAC_TOE, 3, **options)
    with refused("call reset"):
        envs.step([0, 1, 2])
    envs.reset()
    with refused("action"):
        envs.step(actions)
    assert {envs.game_state(row) for row in range(3)} == {envs.game.parse_position("b2")}
    assert envs.step([0, 1, 2])[0].sum() == 9


def test_without_autoreset_a_finished_env_must_be_reset():
    envs = gymnasium.make_vec(TIC_TAC_TOE, 2, position="b2", autoreset_mode="Disabled")
    assert envs.metadata["autoreset_mode"] is AutoresetMode.DISABLED
    assert envs.observation_space == batch_space(envs.single_observation_space, 2)
    envs.reset(seed=[1, None])
    before, _, ended, *_ = envs.step([0, 4])
    with refused("game in env 1 is over"):
        envs.step([8, 8])
    with refused("reset_mask"):
        envs.reset(options={"reset_mask": [0, 1]})
    after, _ = envs.reset(seed=3, options={"reset_mask": ended})
    assert np.array_equal(after[0], before[0])
    assert after[1].sum() == 1
    assert after in envs.observation_space
    assert np.array_equal(envs.call("action_masks"), 1 - after.sum(axis=-1).reshape(2, 9))


def test_sb3_reports_truncation_and_the_episode():
    env = plyground.make_sb3("dice:max_rolls=3", 2, seed=0)
    first = env.reset()
    kept, ended, steps = first.copy(), [False], 0
    while not ended[0]:
        *_, ended, infos = env.step(np.array([0, 7]))
        steps += 1
    assert [info["TimeLimit.truncated"] for info in infos] == [True, False]
    assert (infos[0]["episode"]["r"], infos[0]["episode"]["l"]) == (-steps, steps)
    assert np.array_equal(first, kept)


def test_sb3_takes_options_for_each_env_and_renders_them_all():
    env = plyground.make_sb3("connect_four", 2, render_mode="rgb_array")
    env.set_options([{"position": "44"}, {"position": "123"}])
    assert env.reset().sum(axis=(1, 2, 3)).tolist() == [2, 3]
    assert env.env_method("game_state", indices=1) == [env.game.parse_position("123")]
    assert env.render().size == 2 * env.get_images()[0].size
    assert env.has_attr("action_masks")
    assert not env.has_attr("no_such_thing")


@pytest.mark.parametrize("copier", COPIERS)
def test_copies_keep_their_opponents(copier):
    env = gymnasium.make("plyground/ConnectFour-v0", opponent=[Follower(), "random"])
    sb3 = plyground.make_sb3("connect_four", 3, seed=0)
    env.reset(seed=0)
    sb3.reset()
    twin, sb3_twin = copier(env), copier(sb3)
    for action in (0, 1, 2):
        assert np.array_equal(env.step(action)[0], twin.step(action)[0])
        assert np.array_equal(sb3.step([action] * 3)[0], sb3_twin.step([action] * 3)[0])


def test_any_number_of_workers_gives_the_same_episodes(monkeypatch):
    monkeypatch.setattr("plyground.envs.engine.runner._BYTES_A_THREAD", 1)
    monkeypatch.setattr("plyground.agents.opponents._SECONDS_A_THREAD", 1e-12)
    runs = []
    for workers in (1, 3):
        options = {"opponent": ["random", "alphabeta:depth=2"], "opening_plies": 2}
        envs = gymnasium.make_vec(TIC_TAC_TOE, 50, workers=workers, **options)
        envs.reset(seed=0)
        rng = np.random.default_rng(0)
        runs.append([envs.step(legal_choices(rng, envs.action_masks()))[0] for _ in range(20)])
    assert np.array_equal(*runs)


@pytest.mark.parametrize("game", ["tic_tac_toe", "coin_arena", "python:class=examples.kalah.Kalah"])
def test_a_single_env_plays_as_a_vector_env_does_with_forfeits_a_limit_and_a_pool(game):
    options = {"opponent": ["random", First()], "max_episode_steps": 4, "opening_plies": 1}
    vector, rng = make_gymnasium_vector(game, 2, **options), np.random.default_rng(0)
    singles = gymnasium.vector.SyncVectorEnv([lambda: make_gymnasium(game, **options)] * 2)
    seen = [env.reset(seed=0) for env in (vector, singles)]
    for _ in range(80):
        assert data_equivalence(*seen, exact=True)
        actions = (1.3 * rng.random(vector.action_masks().shape) + vector.action_masks()).argmax(1)
        seen = [env.step(actions) for env in (vector, singles)]
