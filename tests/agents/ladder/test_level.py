import hashlib
import itertools
from functools import cache
from pathlib import Path

import numpy as np
import pytest

from benchmarks.ladders import measure
from plyground import PlygroundError, make_agent, make_game, match
from plyground.agents.ladder.ladders import load_ladder, stored_ladders
from tests.agents.ladder.golden_moves import describe_ladder, golden_path
from tests.conftest import ROOT
from tests.positions import view

each_ladder = pytest.mark.parametrize(("name", "version"), stored_ladders())


def test_every_pinned_ladder_is_still_there_and_the_default_stays():
    pinned = {path.stem for path in golden_path("any", 0).parent.iterdir()}
    assert pinned == {path.stem for path in stored_ladders().values()}
    defaults = {name: load_ladder(make_game(name)).version for name, _ in stored_ladders()}
    assert defaults == {"othello": 1, "connect_four": 1, "tic_tac_toe": 1, "isolation": 1}


@each_ladder
def test_rungs_play_their_golden_moves(name, version):
    golden = golden_path(name, version).read_text().splitlines()
    assert describe_ladder(name, version) == golden, "a frozen ladder changed: see docs/ladders.md"


def test_othello_s_weights_are_the_ones_that_were_rated():
    weights = Path(load_ladder(make_game("othello")).evaluator_options["weights"])
    assert hashlib.sha256(weights.read_bytes()).hexdigest()[:16] == "2ded545700e1c0ba"


@each_ladder
def test_each_rung_beat_the_one_below_as_the_docs_say(name, version):
    ladder = load_ladder(make_game(name), version)
    page = (ROOT / "docs" / "ladders.md").read_text()
    for below, rung in itertools.pairwise(ladder.rungs):
        assert 0.5 < rung.interval[0] < rung.score < rung.interval[1]
        assert below.elo < rung.elo
        assert rung.elo_interval[0] < rung.elo < rung.elo_interval[1]
        assert "| {} ({} to {}) |".format(rung.elo, *rung.elo_interval) in page


@each_ladder
def test_the_lower_ratings_hold_on_another_seed(name, version):
    ladder = load_ladder(make_game(name), version)
    for n in (1, 2, 3):
        result = match(name, ladder.spec(n), ladder.spec(n - 1), games=600, seed=77)
        assert result.score == pytest.approx(ladder.rungs[n].score, abs=0.07)


@pytest.mark.slow
def test_the_command_measures_the_stored_ratings():
    ladder = load_ladder(make_game("tic_tac_toe"))
    assert measure(ladder) == ladder


def test_rung_zero_is_uniform_even_in_a_loop_without_seeds():
    game = make_game("connect_four")
    agent, start = make_agent("level:n=0", game, seed=0), view(game.parse_position("12121"))
    counts = np.bincount([agent.act(*start) for _ in range(1400)])
    assert len(counts) == 7
    assert counts.min() > 150


def test_the_top_of_tic_tac_toe_is_perfect():
    @cache
    def value(state):
        if state.is_over:
            return state.rewards[state.player]
        return max(-value(state.play(action)) for action in state.legal_actions())

    game = make_game("tic_tac_toe")
    agent = make_agent(f"level:n={len(load_ladder(game).rungs) - 1}", game, seed=0)
    states, seen = {game.initial_state()}, 0
    while states:
        for state in states:
            assert -value(state.play(agent.act(*view(state)))) == value(state)
        seen += len(states)
        children = {state.play(action) for state in states for action in state.legal_actions()}
        states = {child for child in children if not child.is_over}
    assert seen == 4520


@pytest.mark.parametrize(
    ("game", "spec", "cause"),
    [
        ("othello", "level", "needs the option n="),
        ("othello", "level:n=99", "n must be a whole number from 0 to"),
        ("othello", "level:n=-1", "n must be a whole number from 0 to"),
        ("connect_four", "level:n=1,version=7", "ladder 7; valid choices: 1"),
        ("connect_four", "level:n=1,time=1", "no option 'time'"),
        ("isolation:width=5", "level:n=1", "default options, not for isolation:width=5"),
        ("dice", "level:n=1", "does not suit dice"),
    ],
)
def test_a_rung_that_does_not_exist_is_refused(game, spec, cause):
    with pytest.raises(PlygroundError, match=cause):
        make_agent(spec, game)
