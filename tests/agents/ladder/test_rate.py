import json
import math

import numpy as np
import pytest

import plyground
from plyground.agents.evaluation.rate import performance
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


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("dice random", "dice has no ladder"),
        ("isolation:height=5 random", "default options"),
        ("othello random --games 3", "even"),
        ("othello random --seed -1", "seed"),
        ("othello nobody", "unknown agent"),
    ],
)
def test_a_mistake_is_one_line(capsys, arguments, cause):
    with pytest.raises(SystemExit, match="2"):
        main(["rate", *arguments.split()])
    (line,) = capsys.readouterr().err.splitlines()
    assert cause in line
