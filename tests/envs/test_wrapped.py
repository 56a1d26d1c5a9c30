"""OpenSpiel's and PettingZoo's games behind our envs, against the libraries themselves."""

import io
import json
import math
import random
import sys

import numpy as np
import pettingzoo
import pyspiel
import pytest
from gymnasium import spaces

import plyground
from plyground import PlygroundError, make_agent, make_game
from plyground.agents.evaluation.records import load_game, read_record, replay
from plyground.cli.main import main
from plyground.envs.drawing.raster import animate
from plyground.envs.playthrough import Playthrough
from plyground.train.options import read_record as read_run
from tests.conftest import ROOT

FORMATS = ROOT / "tests" / "formats"
OUR_TIC_TAC_TOE = (
    "pettingzoo:id=plyground/tic_tac_toe-v0,zero_sum=true,chance=false,perfect_information=true"
)


@pytest.mark.parametrize("name", ["clobber", "dots_and_boxes", "mancala"])
def test_an_openspiel_game_plays_as_it_does_there(name):
    game, rng = make_game(f"openspiel:name={name}"), random.Random(0)
    state, theirs, earned = game.initial_state(), pyspiel.load_game(name).new_initial_state(), 0
    while not theirs.is_terminal():
        assert (state.player, state.legal_actions()) == (
            theirs.current_player(),
            theirs.legal_actions(),
        )
        assert np.allclose(state.observation()[:-1].ravel(), theirs.observation_tensor())
        assert (state.observation()[-1] == theirs.current_player()).all()
        theirs.apply_action(action := rng.choice(theirs.legal_actions()))
        state = state.play(action)
        earned += np.array(state.rewards)
    assert state.is_over
    assert earned.tolist() == theirs.returns()


@pytest.mark.parametrize("name", ["kuhn_poker", "leduc_poker", "python_liars_poker"])
def test_a_game_that_hides_something_shows_its_information_state_and_pays_its_returns(name):
    game, rng = make_game(f"openspiel:name={name}"), random.Random(0)
    state = game.initial_state(0)
    while not state.is_over:
        assert state.observation().tolist() == state.value.state.information_state_tensor()
        state = state.play(rng.choice(state.legal_actions()), seed=0)
    assert list(state.rewards) == state.value.state.returns() != [0, 0]


@pytest.mark.parametrize(
    ("spec", "traits"),
    [
        ("openspiel:name=clobber", (True, False, True, True, 1)),
        ("openspiel:name=leduc_poker", (True, True, False, True, 13)),
        ("openspiel:name=cliff_walking", (False, False, True, False, 199)),
        ("pettingzoo:id=classic/go-v6", (True, False, True, True, 1)),
        ("pettingzoo:id=classic/rps-v2,max_cycles=3", (True, False, False, False, 3)),
        ("pettingzoo:id=plyground/tic_tac_toe-v0", (False, True, False, False, math.inf)),
        (f"{OUR_TIC_TAC_TOE},pays_at_end=true,max_return=1", (True, False, True, True, 1)),
    ],
)
def test_traits_come_from_the_library_or_the_spec_and_are_otherwise_the_safe_ones(spec, traits):
    game = make_game(make_game(spec).spec)
    names = "zero_sum", "chance", "perfect_information", "pays_at_end", "max_return"
    assert tuple(getattr(game, name) for name in names) == traits


@pytest.mark.parametrize("name", ["tic_tac_toe", "kuhn_poker"])
def test_a_stored_policy_and_record_of_version_0_open_under_the_plain_spec(name):
    game, old = make_game(f"openspiel:name={name}"), make_game(f"openspiel-v0:name={name}")
    spec = f"sb3:path={FORMATS / f'openspiel-v0-{name}.safetensors'}"
    record = FORMATS / f"openspiel-v0-{name}.jsonl"
    agent, (_, *lines) = make_agent(spec, game), read_record(record)
    assert load_game(record).playthrough.game == old == make_game(old.spec) != game
    for line in lines:
        # The record is of that policy in both seats, with no random opening.
        states = replay(game, line)[:-1]
        assert [agent.act(state) for state in states] == line["actions"]
        seen = states[-1].observation(), states[-1].action_mask()
        if game.perfect_information:
            assert agent.act(*seen) == line["actions"][-1]
        else:
            with pytest.raises(PlygroundError, match="make the env with that spec"):
                agent.act(*seen)
    assert plyground.load_moves(record, game).observation.shape[1:] == game.observation_shape
    pairs = ((game, spec), (old, spec))
    results = [plyground.match(*pair, "random", games=20, seed=1, workers=1) for pair in pairs]
    assert len({(each.wins, each.draws) for each in results}) == 1


@pytest.mark.parametrize(("release", "name"), [("0.1.0", "openspiel-v0"), ("0.2.0", "openspiel")])
def test_a_run_resumes_on_the_observations_that_it_began_with(tmp_path, release, name):
    run = {"trainer": "sb3", "version": 1, "options": {"game": "openspiel:name=nim"}}
    (tmp_path / "options.json").write_text(json.dumps(run | {"versions": {"plyground": release}}))
    assert read_run(tmp_path)["options"]["game"] == f"{name}:name=nim"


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


def test_a_gif_shows_no_card_that_the_mover_cannot_see():
    game = make_game("openspiel:name=kuhn_poker")
    deals = {str(state): state for state in map(game.initial_state, range(40))}
    gifs = {deal: animate([state], 1, lambda step: None) for deal, state in deals.items()}
    assert gifs["0 1"] == gifs["0 2"] != gifs["1 2"]


def test_a_person_is_not_told_a_secret_move(capsys, monkeypatch):
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(b"1\n")))
    main(["play", "pettingzoo:id=classic/rps-v2,max_cycles=1", "--seat", "1"])
    assert {"1. A (random) moves", "2. B (human) plays 1"} <= {*capsys.readouterr().out.split("\n")}


def test_a_parameter_stays_if_its_default_follows_another():
    game = make_game("openspiel:name=hex,board_size=5,num_rows=11")
    assert game.action_count == make_game(game.spec).action_count == 55


def test_parameters_get_their_types_and_defaults_are_left_out():
    game = make_game("openspiel:name=clobber,rows=3,columns=6")
    assert (game.spec, game.observation_shape) == ("openspiel:name=clobber,rows=3", (4, 3, 6))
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


class Careless(pettingzoo.AECEnv):
    """It draws from the global generators, and its stakes rise each time that it is reset."""

    possible_agents, stake = ("only",), 0

    def observation_space(self, agent):
        return spaces.Box(0, 1, (1,))

    def action_space(self, agent):
        return spaces.Discrete(2)

    def reset(self, seed=None, options=None):
        self.agents, self.agent_selection, self.stake = ["only"], "only", self.stake + 100
        self.infos, self.steps = {"only": {"action_mask": [1, 0]}}, 0
        self.terminations, self.truncations = {"only": False}, {"only": False}

    def observe(self, agent):
        return np.zeros(1, np.float32)

    def step(self, action):
        self.steps += 1
        self.rewards = {"only": -self.stake * random.random() * np.random.random()}
        self.truncations = {"only": self.steps == 3}


@pytest.fixture
def careless():
    pettingzoo.register("aec", "tests/careless-v0", Careless)
    yield "pettingzoo:id=tests/careless-v0"
    del pettingzoo.aec_registry["tests/careless-v0"]


def test_one_seed_gives_one_game_whatever_the_env_remembers_or_draws_from(careless):
    def rewards(seeds):
        batch = plyground.make_batch(game, len(seeds), seed=seeds)
        batch.reset()
        return np.array([batch.step([0] * len(seeds)).rewards[:, 0] for _ in range(7)]).T.tolist()

    game, before = make_game(careless), random.getstate()
    first, second = rewards([1, 2])
    assert rewards([2]) == [second] != [first]
    assert len(set(first)) == 7
    assert random.getstate() == before


def test_only_an_env_that_is_declared_reusable_plays_a_second_game(careless, monkeypatch):
    made, make = [], pettingzoo.make
    monkeypatch.setattr(pettingzoo, "make", lambda *given: made.append(given) or make(*given))
    for option, is_reused in [("", False), (",reusable=true", True)]:
        made.clear()
        (batch := plyground.make_batch(careless + option, 1, seed=0)).reset()
        for _ in range(3 * 40):
            batch.step([0])
        assert (len(made) < 40) == is_reused


class Thrifty(Careless):
    """It shows its last action, in an array that all of its instances share."""

    shared, action = np.zeros(1, np.float32), 0

    def observation_space(self, agent):
        mask = spaces.MultiBinary(2)
        return spaces.Dict(observation=super().observation_space(agent), action_mask=mask)

    def observe(self, agent):
        self.shared[:] = self.action
        return {"observation": self.shared, "action_mask": [1, 1]}

    def step(self, action):
        super().step(action)
        self.action = action


def test_games_keep_their_own_views_though_their_envs_share_an_array(careless):
    del pettingzoo.aec_registry["tests/careless-v0"]
    pettingzoo.register("aec", "tests/careless-v0", Thrifty)
    (batch := plyground.make_batch(careless, 3, seed=0)).reset()
    assert batch.step([1, 1, 0]).observation.ravel().tolist() == [1, 1, 0]


def test_an_envs_truncation_stays_truncation(careless):
    batch = plyground.make_batch(careless, 1, final_observation=True)
    batch.reset()
    steps = [batch.step([0]) for _ in range(3)]
    assert [(each.terminated[0], each.truncated[0]) for each in steps] == [(0, 0), (0, 0), (0, 1)]
    assert Playthrough(make_game(careless), 0, [0, 0, 0]).state.is_truncated


def test_a_forfeit_ends_with_the_lowest_return_that_there_can_be(careless):
    def forfeited(spec):
        batch = plyground.make_batch(spec, 1)
        batch.reset()
        return sum(batch.step([action]).rewards.item() for action in (0, 1))

    assert forfeited(f"{careless},max_return=300") == pytest.approx(-300)
    with pytest.warns(UserWarning, match="costs 1,000,000, .* give the spec max_return="):
        assert forfeited(careless) == pytest.approx(-1e6)


def test_sb3_does_not_train_on_forfeits_that_drown_the_rewards(careless):
    env, bounded = (plyground.make_sb3(careless + each, 1) for each in ("", ",max_return=300"))
    env.reset(), bounded.reset()
    assert bounded.step(np.array([1]))[1].item() == -300
    with pytest.raises(PlygroundError, match="give the spec max_return="):
        env.step(np.array([1]))
    assert -100 <= env.step(np.array([0]))[1].item() <= 0


def test_a_classic_env_plays_many_games_each_as_a_new_env_would(monkeypatch):
    made, make = [], pettingzoo.make
    monkeypatch.setattr(pettingzoo, "make", lambda *given: made.append(given) or make(*given))
    batch = plyground.make_batch("pettingzoo:id=classic/tictactoe-v3", 1)
    step, rng = batch.reset(), random.Random(0)
    for _ in range(60):
        (env := make("aec", "classic/tictactoe-v3")).reset()
        while not any(env.terminations.values()):
            assert np.array_equal(step.observation[0], env.last()[0]["observation"])
            env.step(action := rng.choice(np.flatnonzero(step.action_mask[0])))
            step = batch.step([action])
        assert step.rewards[0].tolist() == list(env.rewards.values())
    assert len(made) < 30


def test_a_return_beyond_the_declared_bound_is_refused(careless):
    with pytest.raises(PlygroundError, match="give the spec a max_return= above 1e-09"):
        Playthrough(make_game(careless, max_return=1e-9), 0, [0, 0, 0])


@pytest.mark.slow
def test_an_env_that_is_declared_open_can_be_searched():
    game = make_game(OUR_TIC_TAC_TOE)
    assert make_agent("alphabeta:depth=2", game).act(game.parse_position("0 3 1")) == 2


@pytest.mark.parametrize(
    ("spec", "line"),
    [
        ("openspiel", "needs the option name="),
        ("openspiel:name=clober", "no game 'clober'; close names: clobber"),
        ("openspiel:name=clobber,row=3", "no option 'row'"),
        ("openspiel:name=clobber,rows=x", "rows must be a whole number"),
        ("openspiel:name=go,board_size=25", "cannot load go: .* up to 19"),
        ("openspiel:name=crossword", "cannot load crossword"),
        ("openspiel:name=mfg_garnet", "is a mean-field game"),
        ("openspiel:name=misere,game=nothing", "cannot load misere"),
        ("pettingzoo:id=classic/go-v6,parallel=true", "PettingZoo cannot make classic/go-v6"),
        ("pettingzoo:id=plyground/dice-v0,perfect_information=true", "needs chance=false"),
        ("pettingzoo:id=plyground/dice-v0,max_return=-1", "must be a number above 0"),
        ("openspiel-v2:name=clobber", "version 2 of openspiel's rules is not here"),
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
