import functools
import json
import shutil

import numpy as np
import pytest
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator
from tensorboard.util.tensor_util import make_ndarray

import plyground
from plyground.agents.evaluation.grading.blunders import make_puzzles
from plyground.cli.main import main
from plyground.support.console import Progress
from tests.agents.tic_tac_toe.test_td import results
from tests.positions import view


@functools.cache
def advance(state, player, action):
    assert player == state.player
    return state.play(action)


class First(plyground.Agent):
    def act(self, observation, action_mask):
        return int(action_mask.argmax())


class Follower(First):
    """Like a GTP engine, it knows the position only from the moves that it is told."""

    def reset(self, seed=None):
        self.state = self.game.initial_state()

    def observe(self, player, action):
        self.state = advance(self.state, player, action)

    def act(self, observation, action_mask):
        assert np.array_equal(observation, self.state.observation())
        return self.state.legal_actions()[0]


class Sloppy(plyground.Agent):
    """Plays at random one time in five."""

    stateless = True

    def __init__(self, spec, game, declares):
        self.good, self.declares = plyground.make_agent(spec, game), declares

    def act(self, observation, action_mask):
        return self.act_batch(observation[None], action_mask[None])[0]

    def act_batch(self, observations, action_masks, seeds=None):
        noise = self.rng.gumbel(size=action_masks.shape)
        return (np.log(self.chances(observations, action_masks) + 1e-300) + noise).argmax(axis=1)

    def chances(self, observations, masks):
        best = np.eye(masks.shape[1])[self.good.act_batch(observations, masks)]
        return 0.8 * best + 0.2 * masks / masks.sum(axis=1, keepdims=True)

    def action_probabilities(self, observations, action_masks):
        return self.chances(observations, action_masks) if self.declares else None


@pytest.mark.parametrize(
    ("game", "agent"),
    [
        ("tic_tac_toe", "perfect"),
        ("tic_tac_toe", "td"),
        ("dice", "value_iteration"),
        ("connect_four", "perfect"),
        ("othello", "perfect"),
    ],
)
def test_perfect_play_grades_zero(game, agent):
    result = plyground.grade(game, agent, samples=40)
    assert result.value == result.interval[0] == result.details.get("mean_loss", 0) == 0


def test_exploitability_matches_a_plain_best_response():
    game = plyground.make_game("tic_tac_toe")

    @functools.cache
    def worst(state, seat):
        if state.is_over:
            return state.rewards[seat]
        values = [worst(state.play(action), seat) for action in state.legal_actions()]
        return sum(values) / len(values) if state.player == seat else min(values)

    result = plyground.grade(game, "random")
    assert result.exact
    assert result.value == pytest.approx(-sum(worst(game.initial_state(), s) for s in (0, 1)) / 2)
    assert result.details["first_win_against_random"] == pytest.approx(737 / 1260)
    details = plyground.grade(game, Follower()).details
    for seat, name in enumerate(("first", "second")):
        assert details[f"{name}_exploitability"] == -results(First(), seat, min)
        margin = details[f"{name}_win_against_random"] - details[f"{name}_loss_against_random"]
        assert margin == pytest.approx(results(First(), seat, np.mean))


def test_a_weakness_that_depends_on_the_order_of_moves_is_found():
    class Grudge(First):
        def reset(self, seed=None):
            self.seen = []

        def observe(self, player, action):
            self.seen.append(action)

        def act(self, observation, action_mask):
            upset = len(self.seen) == 3 and self.seen[0] > self.seen[2] and self.seen[1] == 4
            return (super() if upset else table).act(observation, action_mask)

    table = plyground.make_agent("td", "tic_tac_toe")
    result = plyground.grade("tic_tac_toe", Grudge())
    assert (result.exact, result.value, result.details["second_exploitability"]) == (True, 0.5, 1)


@pytest.mark.parametrize(
    ("game", "spec", "samples", "width"),
    [
        ("tic_tac_toe", "td", 128, 0.25),
        ("dice", "value_iteration", 2000, 0.3),
        ("dice:max_rolls=2", "value_iteration", 2000, 0.8),
    ],
)
def test_a_stochastic_agent_gets_an_interval_round_its_exact_grade(game, spec, samples, width):
    truth = plyground.grade(game, Sloppy(spec, game, declares=True))
    sampled = Sloppy(spec, game, declares=False)
    sampled.seed = 0
    estimate = plyground.grade(game, sampled, samples=samples)
    low, high = estimate.interval
    assert (truth.exact, estimate.exact) == (True, False)
    assert 0 < low < truth.value < high < low + width


def test_regret_of_fixed_policies():
    class Stick(plyground.Agent):
        def act(self, observation, action_mask):
            return 7

    assert plyground.grade("dice", Stick()).value == pytest.approx(103369 / 7744 - 10.5)
    rough = plyground.grade("dice", "value_iteration:theta=0.1")
    assert rough.details["score"] == pytest.approx(13.3481206294, abs=1e-9)
    endless = plyground.grade("dice:max_rolls=1000000000", First())
    assert endless.exact
    assert endless.details["score"] == pytest.approx(-1e9)


def test_a_dice_agent_with_memory_is_not_taken_for_a_table():
    class RerollsOnce(plyground.Agent):
        def reset(self, seed=None):
            self.action = 0

        def observe(self, player, action):
            self.action = 7

        def act(self, observation, action_mask):
            return self.action

    low, high = plyground.grade("dice", RerollsOnce(), samples=2000).interval
    assert low < 103369 / 7744 - 9.5 < high < low + 0.5


@pytest.mark.parametrize("name", ["connect_four", "othello"])
def test_blunders_match_a_plain_count(name):
    game, count = plyground.make_game(name), 40
    perfect, blunders, loss = plyground.make_agent("perfect", game), 0, 0
    for puzzle in make_puzzles(game, 0, count, Progress("", None, shown=False)):
        state = functools.reduce(lambda s, a: s.play(a), puzzle.history, game.initial_state())
        after = state.play(state.legal_actions()[0])
        best, got = perfect.analyse(*view(state)).value, -perfect.analyse(*view(after)).value
        blunders, loss = blunders + (np.sign(got) < np.sign(best)), loss + best - got
    result = plyground.grade(game, Follower(), samples=count)
    assert (result.value, result.details["mean_loss"]) == (blunders / count, loss / count)
    rate, z = result.value, 1.959964
    spread = z * np.sqrt(rate * (1 - rate) / count + z**2 / (4 * count**2)) * np.array([-1, 1])
    wilson = (rate + z**2 / (2 * count) + spread) / (1 + z**2 / count)
    assert result.interval == pytest.approx(wilson, abs=1e-5)


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("connect_four", "5322456771657773476"),
        ("othello", "g1d3b3g7d6h3g6c8h6d1b1d8"),
    ],
)
def test_the_positions_are_frozen(name, expected):
    game = plyground.make_game(name)
    last = make_puzzles(game, 0, 40, Progress("", None, shown=False))[-1]
    assert game.format_moves(last.history)[-24:] == expected


@pytest.mark.skipif(not shutil.which("/usr/games/gtp-rhino"), reason="needs GRhino")
def test_a_gtp_engine_is_led_to_each_position():
    engine = plyground.grade("othello", "gtp:command=/usr/games/gtp-rhino -b 0 -l 2", samples=40)
    assert engine.interval[1] < plyground.grade("othello", "random", samples=40).value


def test_the_command_prints_text_and_json(capsys):
    main(["grade", "dice", "value_iteration:gamma=0"])
    assert "regret: 2.8483 (exact)" in capsys.readouterr().out
    main(["grade", "connect_four", "random", "--samples", "30", "--json"])
    expected = plyground.grade("connect_four", "random", samples=30)
    assert json.loads(capsys.readouterr().out) == expected.to_dict()


class Talker(First):
    def act(self, observation, action_mask):
        print("thinking")
        return super().act(observation, action_mask)


def test_what_an_agent_prints_stays_out_of_the_json(capsys):
    main(["grade", "connect_four", f"python:class={__name__}.Talker", "--samples", "3", "--json"])
    output, chatter = capsys.readouterr()
    assert json.loads(output)["samples"] == chatter.count("thinking") == 3


def test_the_callback_logs_the_grade(tmp_path):
    with plyground.MatchCallback("dice", [], tmp_path, every=10, grade=True) as callback:
        for step, gamma in ((0, 0), (5, 0.5), (10, 1)):
            callback(f"value_iteration:gamma={gamma}", step)
    events = EventAccumulator(str(tmp_path)).Reload()
    curve = {
        point.step: make_ndarray(point.tensor_proto) for point in events.Tensors("grade/regret")
    }
    assert curve == pytest.approx({0: 103369 / 7744 - 10.5, 10: 0})
    assert callback.last_grade.value == 0
    with pytest.raises(plyground.PlygroundError, match="isolation has no grade"):
        plyground.MatchCallback("isolation", "random", tmp_path, grade=True)


def test_bad_input():
    class Boastful(First):
        def action_probabilities(self, observations, action_masks):
            return action_masks

    for game, agent, samples, cause in [
        ("isolation", "random", None, "isolation has no grade; valid choices: othello"),
        ("dice", "td", None, "does not suit dice"),
        ("dice", "random", 0, "samples must be"),
        ("dice", Boastful(), None, "each row must sum to 1"),
    ]:
        with pytest.raises(plyground.PlygroundError, match=cause):
            plyground.grade(game, agent, samples=samples)
