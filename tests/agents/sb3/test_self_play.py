import numpy as np
import pytest
from sb3_contrib import MaskablePPO
from stable_baselines3.common.logger import KVWriter, Logger

import plyground
from plyground import PlygroundError
from plyground.sb3 import SelfPlayCallback, SnapshotPool, as_agent, make_model


class Reports(KVWriter):
    def __init__(self):
        self.rows = []

    def write(self, key_values, key_excluded, step=0):
        self.rows.append(dict(key_values))


class Witness(SelfPlayCallback):
    """Works out each result from the last board, and finds what the rollout buffer made of it."""

    def _on_rollout_start(self):
        super()._on_rollout_start()
        self.endings, self.step = [], 0

    def _on_step(self):
        for row, info in enumerate(self.locals["infos"]):
            if info:
                own, other = np.moveaxis(info["terminal_observation"], 2, 0)
                result = has_line(own) - has_line(other)
                self.endings.append((self.step, row, info["seat"], result, info["episode"]["l"]))
        self.step += 1
        return super()._on_step()

    def _on_rollout_end(self):
        self.returns = self.model.rollout_buffer.returns.copy()
        super()._on_rollout_end()


def has_line(marks):
    lines = [*marks, *marks.T, marks.diagonal(), marks[::-1].diagonal()]
    return int(any(line.all() for line in lines))


def test_the_return_of_every_move_of_a_lost_game_is_minus_one_from_either_seat():
    env, witness, reports = plyground.make_sb3("tic_tac_toe", 64), Witness(), Reports()
    model = make_model(env, n_steps=32, batch_size=2048, n_epochs=1, gamma=1, gae_lambda=1, seed=0)
    model.set_logger(Logger(None, [reports]))
    model.learn(1, witness)

    for step, row, _, result, length in witness.endings:
        own_moves = witness.returns[step + 1 - length : step + 1, row]
        np.testing.assert_allclose(own_moves, [result] * length, atol=1e-5)
    (report,) = reports.rows
    for seat in (0, 1):
        results = np.array([ending[3] for ending in witness.endings if ending[2] == seat])
        assert (results == -1).sum() > 30
        assert report[f"seat_{seat}/loss"] == pytest.approx((results == -1).mean())
        assert report[f"seat_{seat}/return"] == pytest.approx(results.mean())
    assert report["games/length"] == pytest.approx(np.mean([each[4] for each in witness.endings]))
    assert "against/snapshots" in report


def test_a_short_run_learns_connect_four_from_its_own_snapshots():
    env = plyground.make_sb3("connect_four", 256, workers=1)
    model = make_model(env, n_steps=16, batch_size=512, n_epochs=2, learning_rate=5e-3, seed=0)
    callback = SelfPlayCallback(every=8192, opening_plies=4)

    def score():
        return plyground.match(env.game, as_agent(model), "tactical", games=200, workers=1).score

    before = score()
    model.learn(60_000, callback)
    assert before < 0.3 < 0.7 < score()
    assert [each.step for each in callback.pool.snapshots] == list(range(0, 60_000, 8192))


def test_sb3s_own_policy_plays_its_frozen_past_and_fixed_agents(tmp_path):
    env, pool = plyground.make_sb3("tic_tac_toe", 16), SnapshotPool("tactical", size=3)
    model = MaskablePPO("MlpPolicy", env, n_steps=8, batch_size=128, learning_rate=0.01, seed=0)
    observations, masks = env.reset(), env.action_masks()
    untrained = as_agent(model, temperature=1)
    chances = untrained.action_probabilities(observations, masks)
    with plyground.MatchCallback(env.game, "random", tmp_path, every=256, games=2) as matches:
        callback = SelfPlayCallback(pool, every=128, matches=matches)
        model.learn(640, callback)
        assert not matches.is_due(767)
    assert env.opponent_names == ("random", "tactical", *["snapshots"] * 5)
    assert (untrained.action_probabilities(observations, masks) == chances).all()
    latest = pool.snapshots[-1].agent.action_probabilities(observations, masks)
    assert np.abs(latest - chances).max() > 0.05


def test_steps_count_on_over_short_calls_of_learn(tmp_path):
    env = plyground.make_sb3("tic_tac_toe", 16)
    model = MaskablePPO("MlpPolicy", env, n_steps=8, batch_size=128, n_epochs=1, seed=0)
    with plyground.MatchCallback(env.game, "random", tmp_path, every=256, games=2) as matches:
        callback = SelfPlayCallback(every=300, matches=matches)
        for _ in range(6):
            model.learn(128, callback)
        assert not matches.is_due(1023)
    assert [each.step for each in callback.pool.snapshots] == [0, 384, 640]


def test_openings_take_every_length_up_to_the_most():
    env, lengths = plyground.make_sb3("connect_four", 64, seat=0), set()

    class Starts(SelfPlayCallback):
        def _on_step(self):
            lengths.update(self.locals["new_obs"][self.locals["dones"]].sum((1, 2, 3)).tolist())
            return super()._on_step()

    make_model(env, n_steps=32, batch_size=2048, n_epochs=1).learn(1, Starts(opening_plies=6))
    assert lengths == {0, 2, 4, 6}


def test_the_pool_favours_the_latest_and_keeps_old_ones():
    pool = SnapshotPool({"random": 1, "tactical": 3}, self_play=0.8, size=5)
    assert pool.opponents() == [("random", 0.25), ("tactical", 0.75)]
    for step in range(200):
        pool.add(plyground.Agent(), step)
    steps = [each.step for each in pool.snapshots]
    assert (len(steps), steps[-1]) == (5, 199)
    assert steps[0] < 150 < 190 < steps[-2]
    shares = [share for _, share in pool.opponents()]
    assert shares == pytest.approx([0.05, 0.15, 0.1, 0.1, 0.1, 0.1, 0.4])


@pytest.mark.parametrize(
    ("make", "cause"),
    [
        (lambda: SnapshotPool(self_play=0.5), "needs fixed opponents"),
        (lambda: SnapshotPool(size=0), "size must be"),
        (lambda: SnapshotPool().add("random", 0), "a snapshot is an instance"),
        (lambda: SelfPlayCallback(["random"]), "must be a SnapshotPool"),
        (lambda: SelfPlayCallback(every=0), "every must be"),
        (lambda: SelfPlayCallback(temperature=-1), "temperature must be"),
        (lambda: make_model("dice"), "needs an env from plyground.make_sb3"),
        (lambda: make_model(plyground.make_sb3("dice"), "sac"), "unknown algorithm 'sac'"),
        (lambda: make_model(plyground.make_sb3("dice"), width=48), "multiple of 32"),
        (lambda: as_agent("model.zip"), "needs an SB3 model"),
        (lambda: as_agent(make_model(plyground.make_sb3("dice")), "dice:penalty=2"), "for dice,"),
    ],
)
def test_mistakes_are_named(make, cause):
    with pytest.raises(PlygroundError, match=cause):
        make()
