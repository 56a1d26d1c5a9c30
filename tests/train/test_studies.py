import json
import shutil
from collections import defaultdict

import numpy as np
import pytest
from PIL import Image

from plyground import make_agent, make_game
from plyground.agents.isolation.evaluators import CourseIsolation
from plyground.agents.isolation.profile import ISOLATION_HEURISTICS
from plyground.cli.main import main
from plyground.train.studies.isolation import PUBLISHED
from plyground.train.studies.report import Estimate
from tests.positions import random_state, view


def run_study(name, folder, *flags):
    main(["train", name, "--run-dir", str(folder), *flags])
    return json.loads((folder / "result.json").read_text())


def recorded(folder, stage):
    header, *games = map(json.loads, (folder / "games" / f"{stage}.jsonl").read_text().splitlines())
    return header, games


def starts(folder, stage):
    header, games = recorded(folder, stage)
    game = make_game(header["game"])
    openings = {tuple(each["actions"][: header["opening_plies"]]) for each in games}
    return {game.parse_position(game.format_moves(each)) for each in openings}


@pytest.fixture(scope="module")
def isolation(tmp_path_factory):
    folder = tmp_path_factory.mktemp("isolation")
    return folder, run_study("isolation_heuristics", folder, "--preset", "smoke")


def test_every_heuristic_is_screened_and_the_leaders_meet_fresh_openings(isolation):
    folder, result = isolation
    ranked = [each["heuristic"] for each in result["screening"]]
    assert {name.split(",")[0] for name in ranked} == set(ISOLATION_HEURISTICS)
    ranked.remove("improved")
    assert {each["heuristic"] for each in result["final"]} == {"improved", *ranked[:2]}
    screened, fresh = starts(folder, "screening-Random"), starts(folder, "final-AB_Open")
    assert (len(screened), len(fresh), len(screened & fresh)) == (10, 20, 0)
    assert all(f"| {name} |" in (folder / "table.md").read_text() for name in (*ranked, *PUBLISHED))
    assert len(Image.open(folder / "figure.png").getcolors(1 << 24)) > 10


def test_a_lead_is_the_paired_difference_of_the_recorded_games(isolation):
    folder, result = isolation
    wins = defaultdict(lambda: np.zeros(20))
    for opponent in result["opponents"]:
        for game in recorded(folder, f"final-{opponent}")[1]:
            wins[game["players"][np.argmax(game["returns"])]][game["pair"] // 3] += 1 / 14
    for entry in result["final"]:
        leads = wins[entry["heuristic"]] - wins["improved"]
        low, high = entry["lead"]["interval"]
        assert entry["lead"]["value"] == pytest.approx(leads.mean())
        # 2.24 is the normal point for two comparisons. Small samples get wider intervals.
        plain = 2.24 * leads.std(ddof=1) / 20**0.5
        assert plain <= (high - low) / 2 <= 1.1 * plain


def test_a_study_cut_off_in_a_line_resumes_to_the_same_result(isolation, tmp_path):
    folder = shutil.copytree(isolation[0], tmp_path / "run")
    for path in (folder / "result.json", folder / "games" / "final-AB_Open.jsonl"):
        path.unlink()
    record = folder / "games" / "screening-MM_Open.jsonl"
    record.write_bytes(record.read_bytes()[:30_001])
    assert run_study("isolation_heuristics", folder, "--resume", "--workers", "1") == isolation[1]
    flags = [
        "--overwrite",
        "--preset",
        "smoke",
        "--seed",
        "1",
        "--games",
        "4",
        "--final-games",
        "4",
    ]
    assert run_study("isolation_heuristics", folder, *flags)["screening"][0]["games"] == 4


def test_the_course_s_searches_see_no_difference_between_losses():
    values = []
    for game in (make_game("isolation"), CourseIsolation()):
        agent = make_agent("alphabeta:depth=30,table=false,ordering=false", game, seed=0)
        states = [random_state(game, 24, seed) for seed in range(20)]
        values.append([agent.analyse(*view(state)).value for state in states])
    assert len(set(values[0])) > 2
    assert values[1] == (10_001 * np.sign(values[0])).tolist()


def test_the_mm_opponent_cut_short_does_not_settle_for_a_proven_loss():
    game = CourseIsolation()
    agent = make_agent("minimax:depth=30,nodes=200", game, seed=0)
    found = [agent.analyse(*view(random_state(game, 24, seed))) for seed in range(100)]
    assert {each.value for each in found if each.depth == 0} == {0, 10_001}
    assert {each.value for each in found if each.depth} == {-10_001, 10_001}


def test_widened_intervals_raise_a_false_alarm_in_one_study_of_twenty():
    noise = np.random.default_rng(0).normal(size=(2000, 25)).tolist()
    alarms = [
        any(Estimate(x, (x - 1.96, x + 1.96)).among(25).side_of(0) for x in row) for row in noise
    ]
    assert 0.035 < np.mean(alarms) < 0.065


def test_prefer_and_mcts_duel_as_tuned_on_other_openings(tmp_path):
    result = run_study("prefer_search", tmp_path, "--preset", "smoke")
    specs = recorded(tmp_path, "nodes-200")[0]["agents"]
    for tuning in result["tunings"]:
        best = tuning["values"][np.argmax([each["value"] for each in tuning["scores"]])]
        assert f"{tuning['search']}:nodes=200,{tuning['option']}={best},eval=classic" in specs
    assert not starts(tmp_path, "tuning-prefer") & starts(tmp_path, "nodes-200")
    assert [each["limit"] for each in result["duels"]] == 6 * ["nodes"] + 3 * ["time"]
    for duel in result["duels"][:6]:
        assert all(0.7 < nodes / duel["amount"] <= 1 for nodes in duel["nodes_per_move"])
    assert (tmp_path / "table.md").read_text().count("| mtdf |") == 3
    assert len(Image.open(tmp_path / "figure.png").getcolors(1 << 24)) > 10


@pytest.mark.slow
def test_weights_put_the_network_in_every_search(tmp_path):
    run_study("othello_nn", tmp_path / "a,b", "--preset", "smoke")
    run_study(
        "prefer_search", tmp_path / "run", "--preset", "smoke", "--weights", f"{tmp_path}/a,b"
    )
    assert all("eval=nn" in spec for spec in recorded(tmp_path / "run", "nodes-50")[0]["agents"])


@pytest.fixture(scope="module")
def baseline_rates(tmp_path_factory):
    flags = ["--games", "4", "--finalists", "1", "--final-games", "3000"]
    result = run_study("isolation_heuristics", tmp_path_factory.mktemp("baseline"), *flags)
    baseline = next(each for each in result["final"] if each["heuristic"] == "improved")
    return dict(zip(result["opponents"], baseline["against"], strict=True))


KNOWN_GAPS = {"MM_Center": pytest.mark.xfail(strict=True, reason="4.5 points below the published")}


@pytest.mark.slow
@pytest.mark.parametrize(
    "opponent", [pytest.param(name, marks=KNOWN_GAPS.get(name, ())) for name in PUBLISHED]
)
def test_the_baseline_lands_near_each_published_figure(baseline_rates, opponent):
    assert baseline_rates[opponent]["value"] == pytest.approx(PUBLISHED[opponent], abs=0.04)


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("isolation_heuristics --games 5", "--games must be even"),
        ("isolation_heuristics --games 4000", "there are 2,352 openings"),
        ("isolation_heuristics --finalists 0", "--finalists"),
        ("isolation_heuristics --workers 0", "--workers"),
        ("prefer_search --temperatures 0", "--temperatures"),
        ("prefer_search --nodes --times", "need a value"),
        ("prefer_search --weights nowhere", "nowhere does not exist"),
    ],
)
def test_a_mistake_is_one_line_and_writes_nothing(tmp_path, capsys, arguments, cause):
    with pytest.raises(SystemExit, match="2"):
        main(["train", *arguments.split(), "--run-dir", str(tmp_path / "run")])
    (line,) = capsys.readouterr().err.splitlines()
    assert cause in line
    assert not (tmp_path / "run").exists()
