import csv
import io
import json
import math
from html.parser import HTMLParser

import numpy as np
import pytest
from scipy import stats

import plyground
from plyground import PlygroundError
from tests.players import Faulty, Highest, Lowest, without_timings

LADDER = ["random", "alphabeta:depth=1", "alphabeta:depth=4"]


def test_a_round_robin_is_its_matches_and_ranks_by_strength(tmp_path):
    paths = [tmp_path / "one.jsonl", tmp_path / "two.jsonl"]
    one, two = (
        plyground.tournament(
            "tic_tac_toe", LADDER, anchor="random", anchor_elo=1000, workers=workers, record=path
        )
        for workers, path in enumerate(paths, start=1)
    )
    assert one == two
    assert without_timings(paths[0]) == without_timings(paths[1])
    assert one.matches[1] == plyground.match("tic_tac_toe", LADDER[0], LADDER[2])
    assert [each.name for each in one.standings] == LADDER[::-1]
    assert one.standing("random").elo_interval == (1000, 1000)
    best = one.standings[0]
    assert 1000 < best.elo_interval[0] < best.elo < best.elo_interval[1]
    assert best.score == pytest.approx(
        np.mean([one.cross_table()[best.name, n][0] for n in LADDER[:2]])
    )
    assert best.mean_return == pytest.approx(2 * best.score - 1)
    assert best.nodes_per_move > one.standings[1].nodes_per_move > 0
    assert not one.warnings


def test_a_gauntlet_compares_candidates_opening_by_opening(tmp_path):
    path, agents = tmp_path / "games.jsonl", {"x": LADDER[1], "y": "random", "z": "random"}
    result = plyground.tournament(
        "tic_tac_toe", agents, gauntlet=2, games=600, opening_plies=4, record=path
    )
    assert [each.agents for each in result.matches] == [("x", "z"), ("y", "z")]
    returns = [-line["returns"][line["players"].index("z")] for line in without_timings(path)[1:]]
    x, y = (np.reshape(returns, (300, 2, 2)).mean(axis=2).T + 1) / 2
    lead, interval = result.score_difference("x", "y")
    assert lead == pytest.approx(np.mean(x - y))
    assert interval == pytest.approx(tuple(stats.ttest_rel(x, y).confidence_interval()), abs=0.003)


class Thrower(plyground.Agent):
    """Shows its sign with its first move, and gives up against the sign that beats it."""

    def __init__(self, sign):
        self.sign = sign

    def act(self, observation, action_mask):
        if not observation[..., 0].any():
            return self.sign
        assert not observation[0, (self.sign + 1) % 3, 1]
        return 3 + self.rng.choice(np.flatnonzero(action_mask[3:]))


def test_a_cycle_is_reported():
    agents = {"rock": Thrower(0), "paper": Thrower(1), "scissors": Thrower(2)}
    result = plyground.tournament("tic_tac_toe", agents, games=60, workers=1)
    assert result.cycles == (("rock", "scissors", "paper"),)
    assert "cycle: rock beats scissors beats paper beats rock" in str(result)


def test_pools_that_never_meet_are_not_compared():
    agents = dict.fromkeys("abcd", "random")
    result = plyground.tournament(
        "tic_tac_toe", agents, pairings=[("a", "b"), ("c", "d")], anchor="a"
    )
    assert "no games link [a, b], [c, d]" in result.warnings[0]
    assert math.isfinite(result.standing("b").elo)
    assert math.isnan(result.standing("c").elo)
    assert json.loads(json.dumps(result.to_dict(), allow_nan=False))["anchor"] == "a"
    assert "nan" not in result.to_html() + result.to_csv() + str(result)


def test_an_agent_that_never_scores_is_flagged():
    agents = ["random", "random", plyground.Agent()]
    result = plyground.tournament("tic_tac_toe", agents, games=20, workers=1)
    assert result.standings[-1].forfeits == result.standings[-1].losses == 40
    assert result.warnings[0].startswith("FORFEIT: Agent lost 40 games")
    assert "among [random, random #2], [Agent], no group took a point" in result.warnings[-1]


def test_one_player_games_rank_by_mean_return():
    result = plyground.tournament("dice", ["random", Highest(), "random"], games=100, workers=1)
    best, alone = result.standings[0], result.matches[0]
    assert (best.name, best.elo) == ("Highest", None)
    assert best.return_interval == pytest.approx(alone.return_intervals[1])
    assert "Mean returns" in result.to_html()


def test_names_stay_text():
    names = ['<script>alert("x")</script>', "=1+1", '[bold]a,"b"']
    agents = dict(zip(names, [Faulty("raise"), "random", Lowest()], strict=True))
    result = plyground.tournament("tic_tac_toe", agents, games=4, workers=1, anchor=names[0])
    rows = list(csv.DictReader(io.StringIO(result.to_csv())))
    assert {row["name"] for row in rows} == {names[0], "'=1+1", names[2]}
    assert [float(row["elo"]) for row in rows] == [each.elo for each in result.standings]
    assert all(name in str(result) for name in names)

    tags, texts, parser = [], [], HTMLParser()
    parser.handle_starttag = lambda tag, attributes: tags.extend([tag, *dict(attributes)])
    parser.handle_data = texts.append
    parser.feed(result.to_html())
    assert not {"script", "src", "href"} & set(tags)
    assert tags.count("circle") == 3
    assert set(names) <= set(texts)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"agents": ["random"]}, "takes 2 to 200 agents"),
        ({"agents": "random"}, "must be a list"),
        ({"agents": {"": "random", "b": "random"}}, "one line of text"),
        ({"anchor": "d"}, "unknown anchor 'd'; valid choices: a, b, c"),
        ({"gauntlet": 3}, "gauntlet must be"),
        ({"gauntlet": 1, "pairings": []}, "not both"),
        ({"pairings": [("a", "b")]}, "c is in no pairing"),
        ({"pairings": [("a", "b"), ("b", "a")]}, "given twice"),
        ({"pairings": ["ab"]}, "two different agents"),
    ],
)
def test_bad_input_is_named(options, message):
    with pytest.raises(PlygroundError, match=message):
        plyground.tournament("tic_tac_toe", **{"agents": dict.fromkeys("abc", "random")} | options)


def test_a_whitewash_leaves_the_mean_return_as_uncertain_as_the_score():
    class Resigner(plyground.Agent):
        def act(self, observation, action_mask):
            return None

    agents = [Resigner(), "random"]
    result = plyground.tournament("connect_four", agents, games=40, workers=1)
    match, most = result.matches[0], 2 * stats.binomtest(0, 20).proportion_ci(method="wilson")[1]
    assert match.mean_returns == (-1, 1)
    assert np.allclose(match.return_intervals, [(-1, -1 + most), (1 - most, 1)])
    assert match.return_difference_interval == pytest.approx((-2, -2 + 2 * most))
    for each in result.standings:
        assert each.return_interval == pytest.approx(2 * np.array(each.interval) - 1)
        assert np.ptp(each.return_interval) > 0.1


@pytest.mark.parametrize("agents", [[plyground.Agent(), "random"], ["tactical", "random"]])
def test_a_tournament_of_two_gives_the_intervals_of_its_match(agents):
    result = plyground.tournament("connect_four", agents, games=20, anchor="random", workers=1)
    match = plyground.match("connect_four", *agents, games=20, workers=1)
    standing = result.standing(match.agents[0])
    assert (standing.interval, standing.elo_interval) == (match.interval, match.elo_interval)
    assert standing.return_interval == match.return_intervals[0]
    lead = result.score_difference(*match.agents)[1]
    assert lead == pytest.approx(match.return_intervals[0])
    assert "nan" not in result.to_html() + result.to_csv() + str(result)
