import functools
import json
import re

import gymnasium
import pettingzoo
import pytest

import plyground
from plyground.agents.evaluation.records import load_game, save_game
from plyground.agents.profile import profile_of
from plyground.agents.registry import agents_for
from plyground.cli.main import main
from plyground.envs.identity import GameId
from plyground.envs.playthrough import Playthrough
from plyground.envs.registry import GAMES
from plyground.support.spec import load_object
from plyground.web.app import make_app
from plyground.web.games import GameStore
from tests.front_door.toy_game import BITES, SQUARES, Nibble

plyground.register_game(Nibble)


@functools.cache
def wins(left):
    """Whether the player to move wins, by plain recursion."""
    return any(not wins(left & ~int(BITES[each])) for each in range(1, SQUARES) if left >> each & 1)


def test_it_has_its_envs():
    observation, _ = gymnasium.make("plyground/Nibble-v0").reset(seed=0)
    assert observation.shape == (3, 4, 1)
    assert plyground.make_batch("nibble", 5).reset(0).action_mask.sum() == 5 * 11
    assert "plyground/nibble-v0" in pettingzoo.aec_registry


@pytest.mark.parametrize("spec", ["alphabeta:depth=1", "alphabeta:depth=1,eval=crumbs"])
def test_its_evaluator_guides_alphabeta(spec):
    state = Nibble().initial_state()
    found = plyground.make_agent(spec, "nibble").analyse(state.observation(), state.action_mask())
    assert (found.action, found.value) == (1, -3)


@pytest.mark.parametrize("spec", ["best", "perfect"])
def test_its_strong_agents_find_the_winning_move(spec):
    state = Nibble().initial_state()
    action = plyground.make_agent(spec, "nibble").act(state.observation(), state.action_mask())
    assert not wins((1 << SQUARES) - 1 & ~int(BITES[action]))


def test_it_has_a_grade():
    assert plyground.grade("nibble", "perfect", samples=40).value == 0
    assert plyground.grade("nibble", "random", samples=40).value > 0.4


def test_it_trains_with_its_own_defaults(tmp_path):
    run = tmp_path / "run"
    main(["train", "sb3", "--game", "nibble", "--preset", "smoke", "--run-dir", str(run)])
    assert json.loads((run / "options.json").read_text())["options"]["epochs"] == 3
    result = plyground.match("nibble", f"sb3:path={run}", "random", games=200, workers=1)
    assert result.interval[0] > 0.5


def test_the_page_plays_and_values_it(tmp_path):
    client = make_app(GameStore(tmp_path, ["nibble"])).test_client()
    game = {"game": "nibble", "seed": 0, "actions": []}
    move = client.post("/api/move", json=game | {"agent": "best"}).json
    assert not wins((1 << SQUARES) - 1 & ~int(BITES[move["action"]]))
    assert len(client.post("/api/values", json=game | {"seat": 0}).json["moves"]) == 11


def test_a_game_without_a_profile_has_working_defaults():
    bare = type("Bare", (Nibble,), {"name": "bare", "profile": None})()
    assert {"best", "perfect", "alphabeta", "mcts"} <= agents_for(bare).keys()


def test_two_versions_stand_side_by_side(tmp_path):
    old, new = (
        plyground.register_game(type("Twin", (Nibble,), {"name": "twin", "version": version}))
        for version in (0, 1)
    )
    assert [type(plyground.make_game(each)) for each in ("twin-v0", "twin-v1")] == [old, new]
    assert (old().spec, new().spec) == ("twin-v0", "twin")
    for version, kind in enumerate((old, new)):
        assert type(gymnasium.make(f"plyground/Twin-v{version}").unwrapped.game) is kind
        path = tmp_path / f"{version}.jsonl"
        save_game(path, Playthrough(kind(), 0, [5]), ["a", "b"])
        assert type(load_game(path).playthrough.game) is kind


@pytest.mark.parametrize("spec", ["othello", "a-v2", 'tsp:instance="a-v1:b,c.tsp"', "a-v1:n=3"])
def test_an_identity_survives_a_spec_and_a_header(spec):
    identity = GameId.parse(spec)
    assert str(identity) == spec
    assert GameId.from_header(identity.header()) == identity


@pytest.mark.parametrize("name", GAMES)
def test_everything_that_a_shipped_profile_names_can_be_loaded(name):
    references = re.findall(r"plyground\.[\w.]+:\w+", repr(profile_of(plyground.make_game(name))))
    assert references
    assert all(callable(load_object(each)) for each in references)
