import functools
import json
import math

import numpy as np
import pytest
from scipy import stats

import plyground
from plyground.agents.evaluation.rate import mean_over_seeds, performance
from plyground.agents.ladder.ladders import load_ladder
from plyground.cli.main import main


class FirstLegal(plyground.Agent):
    def act(self, observation, action_mask):
        return int(np.flatnonzero(action_mask)[0])


class Broken(plyground.Agent):
    def act(self, observation, action_mask):
        raise RuntimeError("no model")


def test_performance_inverts_the_expected_score():
    assert performance(10 / 11, [100]) == pytest.approx(500)
    assert performance(0.5, [100, 300]) == pytest.approx(200)
    assert performance((0.5 + 1 / 11) / 2, [0, 400]) == pytest.approx(0, abs=1e-6)
    assert (performance(0, [0]), performance(1, [0])) == (-math.inf, math.inf)


def test_a_rung_gets_its_own_rating_back():
    elo = load_ladder(plyground.make_game("connect_four")).rungs[2].elo
    ratings = [plyground.rate("connect_four", "level:n=2", seed=seed) for seed in range(10)]
    assert all(2 in each.rungs and not each.warnings for each in ratings)
    assert sum(each.interval[0] < elo < each.interval[1] for each in ratings) >= 8
    assert max(each.interval[1] - each.interval[0] for each in ratings) < 100


def test_an_object_that_repeats_itself_is_rated_low():
    rating = plyground.rate("tic_tac_toe", FirstLegal(), games=100, workers=1)
    assert rating.agent == "FirstLegal"
    assert rating.interval[0] < rating.elo < rating.interval[1] < 200


def test_an_agent_that_loses_everything_has_only_an_upper_bound():
    rating = plyground.rate("othello", Broken(), games=20, workers=1)
    assert (rating.rungs, rating.elo, rating.to_dict()["elo"]) == ((0, 1), -math.inf, None)
    assert -1000 < rating.interval[1] < 0
    assert "FORFEIT" in str(rating)


def test_the_command_gives_the_function_s_rating_with_any_workers(capsys):
    main(["rate", "tic_tac_toe", "tactical", "--json", "--workers", "2"])
    rating = plyground.rate("tic_tac_toe", "tactical", workers=1)
    assert json.loads(capsys.readouterr().out)["interval"] == list(rating.interval)
    main(["rate", "tic_tac_toe", "tactical"])
    assert f"tactical is rated {rating.elo:.0f} (" in capsys.readouterr().out


def test_seeds_that_differ_give_student_s_interval_over_their_ratings(capsys):
    specs = ["level:n=1", "level:n=2", "level:n=3"]
    method = plyground.rate("connect_four", specs, games=100, workers=1)
    elos = [each.elo for each in method.ratings]
    expected = stats.t.interval(0.95, 2, np.mean(elos), stats.sem(elos))
    assert (method.elo, *method.interval) == pytest.approx((np.mean(elos), *expected), abs=0.1)
    assert method.ratings[0] == plyground.rate("connect_four", specs[0], games=100, workers=1)
    main(["rate", "connect_four", *specs, "--games=100", "--json"])
    assert json.loads(capsys.readouterr().out)["interval"] == list(method.interval)
    assert f"rated {method.elo:.0f} (" in str(method)


@pytest.mark.parametrize("seeds", [2, 3, 10])
@pytest.mark.parametrize("spread", [0, 25, 100])
def test_the_interval_over_seeds_covers_the_method_s_mean(seeds, spread):
    rng, noise, held = np.random.default_rng(seeds), 25, 0
    for elos in rng.normal(500, math.hypot(spread, noise), (1000, seeds)).tolist():
        low, high = mean_over_seeds([(x, (x - 1.96 * noise, x + 1.96 * noise)) for x in elos])[1]
        held += low < 500 < high
    assert held >= 935


def test_seeds_that_agree_by_luck_keep_the_games_own_margin():
    assert mean_over_seeds([(100, (70, 140))] * 4) == (100, (85, 120), 0)


def test_one_seed_or_an_unrated_one_leaves_the_interval_open():
    alone = plyground.rate("tic_tac_toe", {"only": "random"}, games=20, workers=1)
    assert (alone.agents, alone.interval) == (("only",), (-math.inf, math.inf))
    assert "one seed says nothing" in str(alone)
    assert "nan" not in str(alone)
    broken = plyground.rate("tic_tac_toe", ["random", Broken()], games=20, workers=1)
    assert broken.elo == broken.interval[0] == -math.inf < broken.interval[1] < math.inf
    assert "no finite estimate" in json.dumps(broken.to_dict(), allow_nan=False)


def test_it_says_when_the_rungs_disagree():
    rating = plyground.rate("tic_tac_toe", "level:n=1", games=2000, workers=1)
    assert not any("disagree" in each for each in rating.warnings)

    class Drawer(plyground.Agent):
        """Never loses, and never wins where it can draw: its score is 50% against any rung."""

        def __init__(self):
            self.perfect = plyground.make_agent("perfect", "tic_tac_toe")

        @functools.cache  # noqa: B019
        def choose(self, board, mask):
            observation = np.frombuffer(board, np.int8).reshape(3, 3, 2)
            values = {
                action: self.perfect.analyse(observation, np.arange(9) == action).value
                for action in np.flatnonzero(list(mask))
            }
            return min(values, key=lambda action: (values[action] < 0, values[action]))

        def act(self, observation, action_mask):
            return self.choose(observation.tobytes(), action_mask.tobytes())

    rating = plyground.rate("tic_tac_toe", Drawer(), games=1000, workers=1)
    assert "the rungs disagree by more than chance: rung 4 implies" in str(rating)


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("dice random", "dice has no ladder"),
        ("isolation:height=5 random", "default options"),
        ("othello random --games 3", "even"),
        ("othello random --seed -1", "seed"),
        ("othello", "at least one agent"),
        ("othello random nobody", "unknown agent"),
        ("othello nobody", "unknown agent"),
    ],
)
def test_a_mistake_is_one_line(capsys, arguments, cause):
    with pytest.raises(SystemExit, match="2"):
        main(["rate", *arguments.split()])
    (line,) = capsys.readouterr().err.splitlines()
    assert cause in line
