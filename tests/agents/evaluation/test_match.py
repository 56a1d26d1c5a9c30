import collections
import json
import random
import subprocess
import threading
import time

import numpy as np
import pytest
from scipy import stats

import plyground
from plyground import PlygroundError
from plyground.agents.evaluation.play.openings import draw_openings
from plyground.agents.evaluation.records import read_record, replay
from plyground.agents.evaluation.stats.intervals import Sprt
from tests.players import Highest, Lowest, Tracker, start_python, without_timings

SEARCHER = "alphabeta:depth=2"


def play(tmp_path, *arguments, **options):
    path = tmp_path / f"{len(list(tmp_path.iterdir()))}.jsonl"
    result = plyground.match(*arguments, record=path, **{"workers": 1} | options)
    return result, without_timings(path)[1:]


def test_the_result_agrees_with_a_count_of_the_replayed_games(tmp_path):
    result, games = play(tmp_path, "tic_tac_toe", SEARCHER, "random", games=300, opening_plies=2)
    game, returns = plyground.make_game("tic_tac_toe"), []
    for line in games:
        state = game.initial_state()
        for action in line["actions"]:
            state = state.play(action)
        assert state.is_over
        assert list(state.rewards) == line["returns"]
        assert sum(line["moves"]) == len(line["actions"]) - 2
        returns.append(state.rewards[line["players"].index(SEARCHER)])
    for first, second in zip(games[::2], games[1::2], strict=True):
        assert first["actions"][:2] == second["actions"][:2]
        assert first["players"] == second["players"][::-1] == [SEARCHER, "random"]
    assert (result.wins, result.draws, result.losses) == tuple(map(returns.count, (1, 0, -1)))
    assert result.score == pytest.approx((np.mean(returns) + 1) / 2)
    assert result.mean_returns == pytest.approx((np.mean(returns), -np.mean(returns)))
    pairs = collections.Counter(np.reshape(returns, (-1, 2)).sum(axis=1))
    assert result.pentanomial == tuple(pairs[total] for total in range(-2, 3))
    assert [seat.wins for seat in result.by_seat] == [returns[s::2].count(1) for s in (0, 1)]
    assert result.distinct_games == len({tuple(line["actions"]) for line in games})
    assert result.interval[0] < result.score < result.interval[1]
    assert min(result.seconds_per_move) > 0


def test_nodes_are_those_that_analyse_reports(tmp_path):
    # Unlike alpha-beta, it searches as many nodes whatever its seed.
    spec, game = "minimax:depth=1", plyground.make_game("tic_tac_toe")
    result, games = play(tmp_path, game, spec, "random", games=2)
    agent, nodes = plyground.make_agent(spec, game), []
    for seat, line in enumerate(games):
        states = [state for state in replay(game, line)[:-1] if state.player == seat]
        nodes += [agent.analyse(each.observation(), each.action_mask()).nodes for each in states]
    assert result.nodes_per_move == (pytest.approx(np.mean(nodes)), 0)


def test_random_play_has_the_known_first_player_advantage():
    result = plyground.match("tic_tac_toe", "random", "random", games=40_000)
    assert result.by_seat[0].wins / 20_000 == pytest.approx(737 / 1260, abs=0.012)
    assert result.by_seat[1].wins / 20_000 == pytest.approx(121 / 420, abs=0.012)
    assert result.agents == ("random", "random #2")


def test_openings_are_distinct_until_they_run_out():
    game = plyground.make_game("connect_four")
    assert [len(draw_openings(game, plies, 10**4, 0)) for plies in (1, 2, 3, 4)] == [
        7,
        49,
        238,
        1120,
    ]
    assert np.array_equal(draw_openings(game, 6, 9000, 5)[:40], draw_openings(game, 6, 40, 5))
    assert not np.array_equal(draw_openings(game, 6, 40, 5), draw_openings(game, 6, 40, 6))


def test_repeats_between_deterministic_agents_do_not_narrow_the_interval():
    once, often = (
        plyground.match("connect_four", Lowest(), Highest(), games=games, workers=1)
        for games in (98, 294)
    )
    assert once.distinct_pairs == often.distinct_pairs == 49
    assert often.interval == pytest.approx(once.interval)
    assert not once.warnings
    assert "only 49 of 147 pairs" in often.warnings[0]


def test_progress_tells_of_repeats_while_there_is_time_to_stop(capsys, monkeypatch):
    monkeypatch.setattr("plyground.support.console._SECONDS_BETWEEN_PLAIN_LINES", 0)
    plyground.match("connect_four", Lowest(), Highest(), games=120, workers=1, progress=True)
    first, *_, last = capsys.readouterr().err.splitlines()
    assert "differ" not in first
    assert last.endswith("only 49 of 60 pairs differ")


def test_a_hundred_games_of_one_game_prove_nothing():
    result = plyground.match("tic_tac_toe", Lowest(), Lowest(), games=100, sprt=(0, 50), workers=1)
    assert result.distinct_games == 1
    assert result.interval[1] - result.interval[0] > 0.75
    assert result.sprt.verdict is None


def test_an_sprt_whose_games_only_repeat_stops_and_says_why(tmp_path):
    options = {"sprt": (0, 1), "record": tmp_path / "games.jsonl", "resume": True}
    agents = Lowest(), Highest()
    agents[0].fingerprint = agents[1].fingerprint = "fixed"
    result = plyground.match("connect_four", *agents, workers=1, **options)
    assert (result.games, result.distinct_pairs, result.sprt.verdict) == (2 * 149, 49, None)
    assert "SPRT stopped undecided: its last 100 pairs of games all repeated" in str(result)
    assert plyground.match("connect_four", *agents, workers=1, **options) == result


def test_two_equal_leads_do_not_make_the_lead_certain():
    result = plyground.match("dice", "best", "random", games=2, seed=119)
    low, high = result.return_difference_interval
    assert low < 0 < result.return_difference == 5 < high


@pytest.mark.parametrize("game", ["connect_four", "dice", "coin_arena", "tsp:cities=80"])
def test_any_number_of_workers_plays_the_same_games(tmp_path, game):
    one, three, other = (
        play(tmp_path, game, "random", "random", games=150, seed=seed, workers=workers)
        for seed, workers in [(4, 1), (4, 3), (5, 1)]
    )
    assert one == three
    assert one[1] != other[1]
    for line in one[1][:6]:
        states = replay(game, line)
        assert states[-1].is_over
        assert np.sum([s.rewards for s in states], axis=0) == pytest.approx(line["returns"])


def test_one_player_games_compare_returns_on_the_same_seeds(tmp_path):
    result, games = play(tmp_path, "dice", Highest(), "random", games=301)
    assert [line["seed"] for line in games[::2]] == [line["seed"] for line in games[1::2]]
    sticking, rolling = np.reshape([line["returns"] for line in games], (301, 2)).T
    assert (result.judged_by, result.games) == ("return", 301)
    assert (result.wins, result.losses) == (sum(sticking > rolling), sum(sticking < rolling))
    assert result.return_intervals[0][0] < 10.5 < result.return_intervals[0][1]
    paired = stats.ttest_rel(sticking, rolling).confidence_interval()
    assert result.return_difference_interval == pytest.approx(tuple(paired), abs=0.1)


def test_general_sum_returns_are_by_agent(tmp_path):
    result, games = play(tmp_path, "coin_arena", Lowest(), "random", games=6)
    returns = [line["returns"][line["players"].index("random")] for line in games]
    assert result.mean_returns[1] == pytest.approx(np.mean(returns))
    assert all(step[0] == 0 for step in games[0]["actions"])


@pytest.mark.parametrize(("a", "verdict"), [(SEARCHER, "H1"), ("random", "H0")])
def test_the_sprt_stops_at_the_first_pair_that_decides(tmp_path, a, verdict):
    result, games = play(tmp_path, "tic_tac_toe", a, "random", sprt=(0, 30))
    assert (result, games) == play(tmp_path, "tic_tac_toe", a, "random", sprt=(0, 30), workers=2)
    assert (result.sprt.verdict, result.games) == (verdict, len(games))
    shorter, _ = play(tmp_path, "tic_tac_toe", a, "random", sprt=(0, 30), games=len(games) - 2)
    assert shorter.sprt.verdict is None
    assert result.sprt.llr == pytest.approx(Sprt(0, 30).llr(result.pentanomial), rel=0.02)


def test_one_worker_uses_the_object_itself_quietly(capfd, monkeypatch):
    monkeypatch.setattr(subprocess, "Popen", None)
    monkeypatch.setattr(threading, "Thread", None)
    agent = Tracker()
    result = plyground.match("connect_four", agent, "random", games=10, workers=1)
    assert (agent.games, result.forfeits) == (10, ())
    assert capfd.readouterr() == ("", "")


def test_objects_specs_and_unpicklable_objects_play_the_same_games(tmp_path):
    locked = Tracker()
    locked.lock = threading.Lock()
    actions = []
    for agent, workers in [(Tracker(), 1), (locked, 2), ("python:class=tests.players.Tracker", 1)]:
        result, games = play(tmp_path, "connect_four", agent, "random", games=12, workers=workers)
        assert not result.forfeits
        actions.append([line["actions"] for line in games])
    assert actions[0] == actions[1] == actions[2]


def test_the_seed_reaches_an_agent_whose_reset_keeps_it_to_itself(tmp_path):
    class Forgetful(Tracker):
        def reset(self, seed=None):
            self.state = self.game.initial_state()

    actions = []
    for agent, workers in [(Tracker(), 1), (Forgetful(), 1), (Forgetful(), 2)]:
        _, games = play(tmp_path, "connect_four", agent, "random", games=12, workers=workers)
        actions.append([line["actions"] for line in games])
    assert actions[0] == actions[1] == actions[2]
    grades = [plyground.grade("connect_four", a, samples=30) for a in (Tracker(), Forgetful())]
    assert grades[0].details == grades[1].details


@pytest.mark.parametrize("kind", [random.Random, np.random.RandomState])
def test_an_agents_own_kind_of_generator_is_kept_and_seeded(kind):
    class Homely(plyground.Agent):
        def __init__(self, seed=None):
            self.seed, self.rng = seed, kind(seed)

        def act(self, observation, action_mask):
            assert isinstance(self.rng, kind)
            return self.rng.choice(np.flatnonzero(action_mask).tolist())

    first, again = (plyground.match("connect_four", Homely(), "random", workers=1) for _ in "12")
    assert first == again
    assert not first.forfeits


def test_a_stateless_agent_gets_batches_and_a_failure_costs_only_its_game(tmp_path):
    class Batched(plyground.Agent):
        stateless, largest = True, 0

        def act_batch(self, observations, action_masks, seeds=None):
            self.largest = max(self.largest, len(observations))
            assert not observations[:, 1, 1, 1].any(), "the centre is taken"
            return action_masks.argmax(axis=1)

    class Single(Lowest):
        def act(self, observation, action_mask):
            assert not observation[1, 1, 1], "the centre is taken"
            return super().act(observation, action_mask)

    agent = Batched()
    batched, games = play(tmp_path, "tic_tac_toe", agent, "random", games=100)
    single, expected = play(tmp_path, "tic_tac_toe", Single(), "random", games=100)
    assert agent.largest > 10
    assert 0 < batched.forfeits[0].games == single.forfeits[0].games < 100
    assert [line["actions"] for line in games] == [line["actions"] for line in expected]


def test_an_objects_name_cannot_break_a_line_or_steer_the_terminal():
    agent = Lowest()
    agent.name = "clear\x1b[2J"
    with pytest.raises(PlygroundError, match="one line of text"):
        plyground.match("tic_tac_toe", agent, "random")


def test_a_script_needs_no_main_guard(tmp_path):
    script = tmp_path / "script.py"
    script.write_text(
        "import json, plyground\n"
        "class Mine(plyground.Agent):\n"
        "    def act(self, observation, action_mask):\n"
        "        print('thinking')\n"
        "        return action_mask.argmax()\n"
        "result = plyground.match('tic_tac_toe', Mine(), 'random', games=6, workers=2)\n"
        "print(json.dumps(result.to_dict()))\n"
    )
    output, chatter = start_python(script, stdout=-1, stderr=-1, text=True).communicate()
    expected = plyground.match("tic_tac_toe", Lowest(), "random", games=6, workers=1)
    assert json.loads(output)["pentanomial"] == list(expected.pentanomial)
    assert set(chatter.replace("thinking", "")) == {"\n"}


@pytest.mark.parametrize(
    ("game", "options", "message"),
    [
        ("tic_tac_toe", {"games": 7}, "must be even"),
        ("tic_tac_toe", {"games": 0}, "games must be a whole number"),
        ("tic_tac_toe", {"seed": -1}, "seed must be"),
        ("tic_tac_toe", {"workers": 0}, "workers must be"),
        ("tic_tac_toe", {"move_time": 0}, "move_time must be"),
        ("tic_tac_toe", {"opening_plies": 9}, "is over by then"),
        ("tic_tac_toe", {"sprt": (5, 0)}, "elo0 < elo1"),
        ("tic_tac_toe", {"sprt": 5}, "sprt is"),
        ("tic_tac_toe", {"b": "randon"}, "unknown agent 'randon'"),
        ("tic_tac_toe", {"b": lambda: 0}, "an agent is a spec or"),
        ("tic_tac_toe", {"b": "python:class=nowhere.Agent"}, "cannot load nowhere.Agent"),
        ("dice", {"opening_plies": 1}, "has no openings"),
        ("dice", {"judged_by": "elo"}, "valid choices: score, return"),
    ],
)
def test_bad_input_is_named_and_leaves_no_record(tmp_path, game, options, message):
    with pytest.raises(PlygroundError, match=message):
        play(tmp_path, game, **{"a": "random", "b": "random"} | options)
    assert not list(tmp_path.iterdir())
    with pytest.raises(PlygroundError, match="cannot read the record"):
        next(read_record(tmp_path / "0.jsonl"))


class Network(plyground.Agent):
    """Each call takes 20 ms by the clock, which it puts forward instead of waiting."""

    stateless = True

    def __init__(self, monkeypatch):
        self.batches, clock = [], time.perf_counter_ns
        monkeypatch.setattr(
            time, "perf_counter_ns", lambda: clock() + len(self.batches) * 2 * 10**7
        )
        monkeypatch.setattr(time, "perf_counter", lambda: time.perf_counter_ns() / 1e9)

    def act_batch(self, observations, action_masks, seeds=None):
        self.batches.append(len(observations))
        return (np.random.default_rng(seeds).random(action_masks.shape) * action_masks).argmax(1)


def test_an_agent_that_pays_by_the_call_gets_full_batches(monkeypatch):
    network = Network(monkeypatch)
    result = plyground.match("connect_four", network, "tactical", games=200, workers=1)
    assert not result.forfeits
    # One pair shows what the agent is like, and a player has at most 21 moves in a game.
    assert len(network.batches) <= 5 * 21
    assert max(network.batches) >= 64
