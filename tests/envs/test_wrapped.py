"""OpenSpiel's and PettingZoo's games behind our envs, against the libraries themselves."""

import io
import random
import sys

import numpy as np
import pettingzoo
import pyspiel
import pytest

import plyground
from plyground import PlygroundError, make_game
from plyground.agents.evaluation.records import load_game, read_record
from plyground.cli.main import main
from plyground.envs.playthrough import Playthrough


@pytest.mark.parametrize("name", ["clobber", "dots_and_boxes", "mancala"])
def test_an_openspiel_game_plays_as_it_does_there(name):
    game, rng = make_game(f"openspiel:name={name}"), random.Random(0)
    state, theirs, earned = game.initial_state(), pyspiel.load_game(name).new_initial_state(), 0
    while not theirs.is_terminal():
        assert (state.player, state.legal_actions()) == (
            theirs.current_player(),
            theirs.legal_actions(),
        )
        assert np.allclose(state.observation().ravel(), theirs.observation_tensor())
        theirs.apply_action(action := rng.choice(theirs.legal_actions()))
        state = state.play(action)
        earned += np.array(state.rewards)
    assert state.is_over
    assert earned.tolist() == theirs.returns()


def test_kuhn_pokers_cards_are_dealt_fairly():
    step = plyground.make_batch("openspiel:name=kuhn_poker", 900, seed=0).reset()
    assert np.allclose(step.observation[:, 2:5].mean(axis=0), 1 / 3, atol=0.05)


def test_a_person_sees_only_their_own_card(capsys, monkeypatch):
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO()))
    main(["play", "openspiel:name=kuhn_poker", "--seed", "1"])
    state = Playthrough(make_game("openspiel:name=kuhn_poker"), 1).state
    shown = capsys.readouterr().out.splitlines()
    assert state.value.state.observation_string(0) in shown
    assert str(state) not in shown
    assert "0: Pass, 1: Bet" in shown


def test_a_person_is_not_told_a_secret_move(capsys, monkeypatch):
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(b"1\n")))
    main(["play", "pettingzoo:id=classic/rps-v2,max_cycles=1", "--seat", "1"])
    assert {"1. A (random) moves", "2. B (human) plays 1"} <= {*capsys.readouterr().out.split("\n")}


def test_a_parameter_stays_if_its_default_follows_another():
    game = make_game("openspiel:name=hex,board_size=5,num_rows=11")
    assert game.action_count == make_game(game.spec).action_count == 55


def test_parameters_get_their_types_and_defaults_are_left_out():
    game = make_game("openspiel:name=clobber,rows=3,columns=6")
    assert (game.spec, game.observation_shape) == ("openspiel:name=clobber,rows=3", (3, 3, 6))
    assert make_game(game.spec) == game


def test_perfect_wins_the_nim_that_theory_says_is_won():
    game = make_game("openspiel:name=nim,pile_sizes=1;2;4,is_misere=false")
    assert plyground.make_agent("perfect", game).analyse(game.initial_state()).value > 0
    game = make_game("openspiel:name=nim,pile_sizes=1;2;3,is_misere=false")
    assert plyground.make_agent("perfect", game).analyse(game.initial_state()).value < 0


@pytest.mark.parametrize(
    "spec",
    [
        "openspiel:name=kuhn_poker",
        pytest.param("openspiel:name=clobber,rows=3,columns=3", marks=pytest.mark.slow),
        pytest.param("pettingzoo:id=classic/tictactoe-v3", marks=pytest.mark.slow),
        pytest.param("pettingzoo:id=classic/rps-v2,max_cycles=3", marks=pytest.mark.slow),
    ],
)
def test_a_wrapped_game_passes_every_check(spec):
    plyground.check_game(spec)


def test_a_pettingzoo_match_replays_in_pettingzoo(tmp_path):
    spec, path = "pettingzoo:id=classic/connect_four-v3", tmp_path / "games.jsonl"
    plyground.match(spec, "random", "random", games=6, record=path, workers=2)
    header, *lines = read_record(path)
    env = pettingzoo.make("aec", "classic/connect_four-v3")
    assert (header["game"], len(lines)) == (spec, 6)
    for number, line in enumerate(lines, start=1):
        states = load_game(path, number).playthrough.states
        env.reset()
        for state, action in zip(states, line["actions"], strict=False):
            assert np.array_equal(state.observation(), env.last()[0]["observation"])
            env.step(action)
        assert list(env.rewards.values()) == line["returns"]


def test_trial_games_show_a_pettingzoo_games_traits():
    plain = make_game("pettingzoo:id=classic/tictactoe-v3")
    assert (plain.chance, plain.zero_sum, plain.players) == (False, True, 2)
    dice = make_game("pettingzoo:id=plyground/dice-v0")
    assert (dice.chance, dice.zero_sum, dice.players) == (True, False, 1)
    assert len({dice.initial_state(seed).observation().tobytes() for seed in range(9)}) > 1


@pytest.mark.parametrize(
    ("spec", "line"),
    [
        ("openspiel", "needs the option name="),
        ("openspiel:name=clober", "no game 'clober'; close names: clobber"),
        ("openspiel:name=clobber,row=3", "no option 'row'"),
        ("openspiel:name=clobber,rows=x", "rows must be a whole number"),
        ("openspiel:name=go,board_size=25", "cannot load go: .* up to 19"),
        ("openspiel:name=crossword", "cannot load crossword"),
        ("openspiel:name=matrix_rps", "do not take turns"),
        ("pettingzoo:id=classic/nothing-v1", "PettingZoo cannot make classic/nothing-v1"),
    ],
)
def test_a_game_that_cannot_be_wrapped_says_why(spec, line):
    with pytest.raises(PlygroundError, match=line) as raised:
        make_game(spec)
    assert "\n" not in str(raised.value)


def test_without_openspiel_one_line_says_what_to_install(monkeypatch):
    monkeypatch.setitem(sys.modules, "pyspiel", None)
    with pytest.raises(PlygroundError, match="pip install open_spiel"):
        make_game("openspiel:name=clobber")
