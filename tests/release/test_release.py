"""A program that follows the last release's manual keeps working. Additions pass."""

import importlib.util
import json
from pathlib import Path

import gymnasium
import pettingzoo
import pytest

from tests.release import episodes, interface

RELEASE = json.loads(Path(__file__).with_name("release.json").read_text())
BY_POSITION = ("POSITIONAL_ONLY", "POSITIONAL_OR_KEYWORD")


def assert_takes_the_same_calls(old, new):
    if old is None:
        return
    positional = [name for name, kind, _ in old if kind in BY_POSITION]
    assert [name for name, kind, _ in new if kind in BY_POSITION][: len(positional)] == positional
    defaults = {name: default for name, kind, default in new if not kind.startswith("VAR_")}
    for name, kind, default in old:
        if kind.startswith("VAR_"):
            assert kind in [each[1] for each in new]
        else:
            assert name in defaults
            assert default in (None, defaults.pop(name)), f"the default of {name} has changed"
    assert None not in defaults.values(), "a new parameter is required"


@pytest.mark.parametrize("name", RELEASE["names"])
def test_name(name):
    thing, pinned = interface.find(name), RELEASE["names"][name]
    if isinstance(pinned, dict):
        assert thing == pinned["value"]
    else:
        assert callable(thing)
        assert_takes_the_same_calls(pinned, interface.parameters(thing))


@pytest.mark.parametrize("name", RELEASE["members"])
def test_members(name):
    thing, pinned = interface.make_object(name), RELEASE["members"][name]
    assert not pinned.keys() - interface.member_names(thing)
    for member, old in pinned.items():
        assert_takes_the_same_calls(old, old and interface.parameters(getattr(thing, member)))


@pytest.mark.parametrize("command", RELEASE["flags"])
def test_flags(command):
    *parents, name = command.split()
    assert name in interface.subcommands(*parents)
    assert RELEASE["flags"][command].items() <= interface.flags(command).items()
    if parents:
        assert importlib.util.find_spec(f"plyground.train.{name}")


@pytest.mark.parametrize("game", RELEASE["specs"])
def test_specs(game):
    listed = interface.specs(game)
    for name, old in RELEASE["specs"][game].items():
        kept = {key: listed[name]["options"].get(key, "gone") for key in old["options"]}
        assert kept == old["options"], name
        assert set(listed[name]["required"]) <= set(old["required"]), name


@pytest.mark.parametrize("kind", RELEASE["ids"])
def test_ids(kind):
    for name in RELEASE["ids"][kind]:
        env = gymnasium.make(name) if kind == "gymnasium" else pettingzoo.make(kind, name)
        assert env.unwrapped.game.version == 0


@pytest.mark.parametrize("case", RELEASE["seeded"])
def test_seeded_play(case):
    assert episodes.digest(episodes.CASES[case]()) == RELEASE["seeded"][case]
