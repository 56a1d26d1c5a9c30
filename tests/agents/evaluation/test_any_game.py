"""Matches of games unlike the board games: stakes, many seats, teams, and play without end."""

import csv
import io
import json
import re

import numpy as np
import pytest

import plyground
from plyground.agents.evaluation.judging import estimate_return, judged_by
from plyground.agents.evaluation.records import read_record, replay
from plyground.agents.evaluation.report.text import format_match
from plyground.agents.evaluation.stats.intervals import Sprt
from tests.players import Highest, Lowest, Tracker, without_timings
from tests.simulation import return_coverage


class Round(plyground.PythonGame):
    """Each seat chooses once, in turn, and then `pay` settles it."""

    name, players, action_count, observation_shape = "round", 2, 2, (1,)

    def start(self, rng):
        return ()

    def player(self, state):
        return len(state)

    def legal_actions(self, state):
        return [0, 1] if len(state) < self.players else []

    def play(self, state, action, rng):
        state = (*state, action)
        return state, self.pay(np.array(state), rng) if len(state) == self.players else self.nothing

    def observe(self, state, player):
        return [len(state)]

    @property
    def nothing(self):
        return [0] * self.players


class Bets(Round):
    """Action 1 mostly takes `win` from the others, and one time in five costs `loss`."""

    zero_sum = chance = True

    def __init__(self, players=2, win=1.0, loss=9.0, max_return=np.inf):
        self.players, self.win, self.loss, self.max_return = players, win, loss, max_return

    def pay(self, bets, rng):
        gains = bets * (self.win if rng.random() < 0.8 else -self.loss)
        return gains - (gains.sum() - gains) / (self.players - 1)


class Convention(Round):
    """Everybody gets 3 if all agree, and otherwise loses what their seat's number says."""

    def __init__(self, players=2, max_return=np.inf):
        self.players, self.max_return = players, max_return

    def pay(self, choices, rng):
        return [3] * self.players if np.ptp(choices) == 0 else -np.arange(self.players)


class OddOneOut(plyground.PythonGame):
    """Three show a side at once, twice. One who differs from both others takes 1 from each."""

    name, players, action_count, observation_shape = "odd_one_out", 3, 2, (1,)
    simultaneous = zero_sum = True

    def start(self, rng):
        return 0

    def legal_actions(self, state, player):
        return [0, 1] if state < 2 else []

    def play(self, state, actions, rng):
        is_odd = np.array([list(actions).count(each) == 1 for each in actions])
        return state + 1, 3.0 * is_odd - is_odd.sum()

    def observe(self, state, player):
        return [state]


class Stall(plyground.PythonGame):
    """Action 0 hands the move over, and action 1 wins."""

    name, players, zero_sum, action_count, observation_shape = "stall", 2, True, 2, (1,)
    endless_after, max_return = 150, 1

    def start(self, rng):
        return 0

    def player(self, state):
        return state

    def legal_actions(self, state):
        return [] if state is None else [0, 1]

    def play(self, state, action, rng):
        return (None, (1 - 2 * state, 2 * state - 1)) if action else (1 - state, (0, 0))

    def observe(self, state, player):
        return [0]


class Scalars(dict):
    def add_scalar(self, tag, value, step):
        self[tag.rpartition("/")[2]] = value

    def flush(self):
        pass


def logged(game, agent, opponent):
    plyground.MatchCallback(game, opponent, scalars := Scalars(), games=40)(agent, 0)
    return scalars


def test_the_agent_that_wins_most_games_and_loses_money_is_ranked_last():
    agents = {"bold": Highest(), "shy": Lowest()}
    result = plyground.tournament(Bets(), agents, games=600, workers=1, anchor="shy")
    shy, bold = result.standings
    assert (result.judged_by, shy.name, bold.elo) == ("return", "shy", None)
    assert bold.score > 0.7
    assert bold.return_interval[0] < -1 < bold.return_interval[1] < 0
    assert result.matches[0].judged == result.cross_table()["bold", "shy"]
    assert "Elo" not in str(result) + result.to_html()
    assert "no ratings" in result.warnings[0]
    by_score = plyground.tournament(Bets(), agents, games=60, workers=1, judged_by="score")
    assert by_score.standings[0].name == "bold"
    assert by_score.standings[0].elo > 0
    scalars = logged(Bets(), Highest(), Lowest())
    assert "return" in scalars
    assert "elo" not in scalars


class Table(Round):
    """The first of two numbers wins `lead[a][b]` from the second."""

    action_count, zero_sum, chance = 3, True, True

    def __init__(self, lead):
        self.lead = lead

    def legal_actions(self, state):
        return [0, 1, 2] if len(state) < 2 else []

    def pay(self, choices, rng):
        won = self.lead[choices[0]][choices[1]] + rng.normal(0, 0.1) * choices[0]
        return [won, -won]


class Middle(Lowest):
    def act(self, observation, action_mask):
        return 1


@pytest.mark.parametrize(
    ("first_beats_second", "first_beats_third", "order", "cycles"),
    [
        (1, 1, ["Lowest", "Middle", "Highest"], 0),
        (0, 1, ["Middle", "Lowest", "Highest"], 0),
        (1, -2, ["Middle", "Lowest", "Highest"], 1),
    ],
)
def test_fleecing_the_weak_does_not_outrank_a_clear_win(
    first_beats_second, first_beats_third, order, cycles
):
    lead = np.array([[0, first_beats_second, first_beats_third], [0, 0, 9], [0, 0, 0]])
    game = Table((lead - lead.T).tolist())
    result = plyground.tournament(game, [Highest(), Middle(), Lowest()], games=20, workers=1)
    assert ([each.name for each in result.standings], len(result.cycles)) == (order, cycles)
    assert all("clearly beat it" in text for text in (str(result), result.to_html()))


def test_a_cheap_forfeit_is_pointed_out_and_costs_nobody_a_rating():
    agents = [Highest(), Lowest(), Fussy()]
    result = plyground.tournament(Bets(win=10, loss=10), agents, games=20, workers=1)
    assert result.ranked_by == "elo"
    assert any("a forfeit cost 1 where playing on cost up to 10" in w for w in result.warnings)


@pytest.mark.parametrize(
    ("options", "declared", "found", "is_rated"),
    [
        ({"loss": 1, "max_return": 1}, "score", "score", True),
        ({"loss": 1, "win": 0.1, "max_return": 1}, "score", "return", False),
        ({"loss": 1}, "return", "return", True),
    ],
)
def test_the_score_needs_a_declaration_that_every_game_bears_out(
    options, declared, found, is_rated
):
    result = plyground.tournament(Bets(**options), [Highest(), Lowest()], games=60, workers=1)
    assert (judged_by(Bets(**options)), result.judged_by) == (declared, found)
    assert (result.standings[0].elo is not None) == is_rated


@pytest.mark.parametrize("game", [Bets(), Bets(win=0.1, loss=1, max_return=1), Bets(players=3)])
def test_a_sequential_test_goes_by_return(game, tmp_path):
    options = {"sprt": (0, 30), "workers": 1, "seed": 1}
    assert plyground.match(game, Highest(), Lowest(), **options).sprt.verdict == "H0"
    shy, bold = Lowest(), Highest()
    shy.fingerprint = bold.fingerprint = "fixed"
    options |= {"record": tmp_path / "games.jsonl", "resume": True}
    result = plyground.match(game, shy, bold, **options)
    assert result.sprt.verdict == "H1"
    assert result == plyground.match(game, shy, bold, **options)


@pytest.mark.parametrize("elo", [0, 50])
def test_the_sequential_test_of_returns_keeps_its_error_rates(elo):
    sprt, counts = Sprt(0, 50), np.arange(1, 1501)
    leads = 7 * np.random.default_rng(0).normal(elo / 347.4 * 2**0.5, 1, (1000, len(counts)))
    llr = sprt.llr_of_leads(leads.cumsum(1) / np.sqrt(counts * (leads**2).cumsum(1)), counts, 2)
    last = llr[np.arange(len(llr)), (np.abs(llr) >= sprt.bounds[1]).argmax(axis=1)]
    assert 0.025 < np.mean((last > 0) != (elo > 0)) < 0.065


@pytest.mark.parametrize("players", [2, 3, 4])
@pytest.mark.parametrize("is_shared", [False, True])
@pytest.mark.parametrize("stakes", [{-1: 0.4, 2: 0.6}, {-30: 0.03, -1: 0.37, 2: 0.6}])
def test_intervals_of_returns_cover_the_truth(players, is_shared, stakes):
    rng = np.random.default_rng(players)
    assert 0.92 <= return_coverage(stakes, players, 200, is_shared, 1000, rng) <= 0.98


@pytest.mark.parametrize(
    ("stakes", "declared"),
    [
        ({-100: 0.01, -1: 0.39, 2: 0.6}, "return_range"),
        ({-50: 0.02, -1: 0.48, 1: 0.48, 50: 0.02}, "max_return"),
    ],
)
def test_so_do_those_of_a_match_that_sees_few_large_results(stakes, declared):
    rng = np.random.default_rng(0)
    assert 0.93 <= return_coverage(stakes, 3, 80, True, 2000, rng, declared) <= 0.98


@pytest.mark.parametrize("games", [3, 6, 30])
@pytest.mark.parametrize("game", [Bets(3, max_return=9), Convention(3, max_return=3)])
def test_an_interval_stays_within_what_the_game_can_pay(game, games):
    result = plyground.tournament(game, ["random", Highest()], games=games, workers=1)
    intervals = [each.return_interval for each in result.standings]
    intervals += [interval for each in result.matches for interval in each.return_intervals]
    assert np.abs(intervals).max() <= game.max_return
    assert np.ptp(intervals, axis=1).min() > 0


def test_returns_that_cancel_but_for_rounding_are_not_taken_for_exact():
    sums = np.random.default_rng(0).random((40, 2))
    game = Bets(max_return=sums.max())
    low, high = estimate_return(game, np.column_stack([sums, -sums]))[1]
    assert low < -0.01 < 0.01 < high


def test_a_range_need_not_be_symmetric():
    game = Convention(3, max_return=3)
    game.return_range = -2, 3
    result = plyground.match(game, "random", "random", games=6, workers=1)
    assert result.return_intervals == ((-2, 3), (-2, 3))
    assert result.team_return_interval[0] >= -6
    game.return_range = 0, 3
    with pytest.raises(plyground.PlygroundError, match="return_range is"):
        plyground.check_game(game)


@pytest.mark.parametrize("bound", [9, np.inf])
def test_every_report_says_when_nothing_bounds_the_returns(bound):
    result = plyground.tournament(Bets(max_return=bound), [Highest(), Lowest()], games=8, workers=1)
    [match] = result.matches
    for text in (str(result), result.to_html(), str(match), format_match(match)):
        assert ("no bound declared" in text) == (bound == np.inf)


def test_a_loss_that_was_never_seen_is_allowed_for():
    assert estimate_return(Bets(), [1] * 100)[1] == (-np.inf, np.inf)
    assert estimate_return(Bets(max_return=100), [0, 2] * 50)[1][0] < 0.98 - 2


@pytest.mark.parametrize("players", [3, 4])
def test_the_first_agent_takes_each_seat_among_copies_of_the_second(tmp_path, players):
    game, path = Bets(players), tmp_path / "games.jsonl"
    result = plyground.match(game, Highest(), "random", workers=1, record=path)
    lines = list(read_record(path))[1:]
    assert result.games == len(lines) == {3: 201, 4: 200}[players]
    for number, line in enumerate(lines):
        assert (line["pair"], line["players"].index("Highest")) == divmod(number, players)
        assert line["seed"] == lines[number - number % players]["seed"]
        assert list(replay(game, line)[-1].rewards) == line["returns"]
    own = [line["returns"][number % players] for number, line in enumerate(lines)]
    mean, interval = estimate_return(game, np.reshape(own, (-1, players)))
    assert result.mean_returns == pytest.approx((mean, -mean / (players - 1)))
    assert result.judged[1] == pytest.approx(interval)
    tops = [sorted(line["returns"])[-2:] for line in lines]
    assert result.wins == sum(a < b == mine for (a, b), mine in zip(tops, own, strict=True))
    assert "as player 2" in format_match(result)


def test_each_seat_gets_its_own_copy_with_any_number_of_workers(tmp_path):
    paths = [tmp_path / "one.jsonl", tmp_path / "two.jsonl"]
    for workers, path in enumerate(paths, start=1):
        options = {"games": 12, "workers": workers, "record": path}
        assert not plyground.match(Convention(3), "random", Tracker(), **options).forfeits
    assert without_timings(paths[0]) == without_timings(paths[1])


def test_three_who_move_at_once_hear_whole_steps_and_their_games_replay(tmp_path):
    class Listener(Lowest):
        def reset(self, seed=None):
            self.heard = []

        def observe(self, player, action):
            self.heard.append(player)

        def act(self, observation, action_mask):
            assert self.heard == [0, 1, 2] * int(observation[0])
            return 0

    path = tmp_path / "games.jsonl"
    result = plyground.match(OddOneOut(), "random", Listener(), games=90, workers=1, record=path)
    assert not result.warnings
    assert result.judged[1][0] < 2 < result.judged[1][1]
    for line in list(read_record(path))[1:]:
        paid = [state.rewards for state in replay(OddOneOut(), line)]
        assert np.sum(paid, axis=0).tolist() == line["returns"]
    plyground.match(OddOneOut(), Fussy(), "random", games=3, workers=1, record=tmp_path / "lost")
    for seat, line in enumerate(list(read_record(tmp_path / "lost"))[1:]):
        assert (line["forfeit"]["seat"], np.shape(line["actions"])) == (seat, (1, 3))


class Fussy(Lowest):
    def act(self, observation, action_mask):
        if observation[0]:
            raise KeyError(int(observation[0]))
        return 0


def test_forfeits_are_laid_at_the_right_door_and_counted_by_reason():
    result = plyground.match(Convention(3), "random", Fussy(), games=6, workers=1)
    [forfeits] = result.forfeits
    assert (forfeits.agent, forfeits.games) == ("Fussy", 6)
    assert forfeits.reasons == {"raised KeyError: 1": 4, "raised KeyError: 2": 2}
    assert result.warnings[0].endswith("raised KeyError: 1 (4); raised KeyError: 2 (2)")


@pytest.mark.parametrize(("players", "apart"), [(2, -1), (3, -3)])
def test_cross_play_shows_agents_that_suit_only_themselves(tmp_path, players, apart):
    agents = {"left": Lowest(), "right": Highest(), "either": "random"}
    for each in ("left", "right"):
        agents[each].fingerprint = each
    options = {"games": 60, "workers": 1, "record": tmp_path / "games.jsonl", "resume": True}
    result = plyground.tournament(Convention(players), agents, self_play=True, **options)
    cells, teams = result.cross_table(), result.team_table()
    assert len(cells) == len(teams) == 9
    assert (cells["left", "left"][0], teams["left", "left"][0]) == (3, 3 * players)
    assert teams["left", "right"][0] == teams["right", "left"][0] == pytest.approx(apart)
    agree = 2 / 2**players
    low, high = teams["either", "either"][1]
    assert apart <= low < agree * 3 * players + (1 - agree) * apart < high <= 3 * players
    assert all("team total" in text for text in (str(result), result.to_html()))
    assert re.search(r"left +3 \(.* beside either +-[\d.]+ beside right", str(result))
    tints = re.findall(r"var\(--(good|bad)\)[^>]*>(-?[\d.]+)<small>", result.to_html())
    assert [tint == "good" for tint, _ in tints] == [float(value) > 0 for _, value in tints]
    assert len(tints) == 9
    [row] = [row for row in csv.DictReader(io.StringIO(result.to_csv())) if row["name"] == "left"]
    assert (float(row["vs left"]), float(row["team with right"])) == pytest.approx((3, apart))
    assert json.dumps(result.to_dict(), allow_nan=False)
    plain = plyground.tournament(Convention(players), agents, games=60, workers=1)
    assert plain.standings == result.standings
    lines = [line for line in read_record(options["record"]) if len({*line.get("players", "")}) > 1]
    seats = [seat for line in lines for seat in zip(line["players"], line["returns"], strict=True)]
    earned = [paid for name, paid in seats if name == "left"]
    assert result.standing("left").mean_return == pytest.approx(np.mean(earned))
    content = options["record"].read_bytes()
    options["record"].write_bytes(content[: len(content) // 2])
    assert plyground.tournament(Convention(players), agents, self_play=True, **options) == result


def test_a_poor_partner_is_not_ranked_by_what_good_ones_earn_for_it():
    class Work(Round):
        players = 4

        def pay(self, efforts, rng):
            return [efforts.sum()] * self.players

    result = plyground.tournament(Work(), [Lowest(), Highest()], games=8, workers=1)
    assert [each.name for each in result.standings] == ["Highest", "Lowest"]


def test_self_play_leaves_the_ratings_alone():
    agents, game = ["random", Highest()], Bets(loss=1, max_return=1)
    plain, full = (
        plyground.tournament(game, agents, workers=1, self_play=s) for s in (False, True)
    )
    assert plain.standings == full.standings
    assert full.cross_table()["Highest", "Highest"][0] == 0.5


def test_a_game_without_end_is_truncated_and_counted(tmp_path):
    agents = {"a": Lowest(), "b": Lowest(), "keen": Highest()}
    for name, each in agents.items():
        each.fingerprint = name
    options = {"games": 4, "workers": 1, "record": tmp_path / "games.jsonl", "resume": True}
    result = plyground.tournament(Stall(), agents, **options)
    assert [(each.truncated, each.draws) for each in result.matches] == [(4, 4), (0, 0), (0, 0)]
    assert (result.to_dict()["truncated"], result.standing("a").truncated) == (4, 4)
    for text in (str(result), result.to_html(), str(result.matches[0])):
        assert "4 games were truncated" in text
    assert plyground.tournament(Stall(), agents, **options) == result
    line = list(read_record(options["record"]))[1]
    assert (line["truncated"], len(line["actions"])) == (True, 150)
    assert replay(Stall(), line)[-1].is_truncated
    assert logged(Stall(), Lowest(), Lowest())["truncated"] == 40
