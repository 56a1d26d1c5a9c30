import sys

import pytest

import plyground

MODULE = """
import plyground

class Mine(plyground.Agent):
    def __init__(self, game, label: str, rate: float = 0.5, loud=False, **rest):
        self.seen = game.name, label, rate, loud, rest

class Plain(plyground.Agent):
    pass

class Stranger:
    pass
"""


@pytest.fixture(autouse=True)
def module_in_the_working_directory(tmp_path, monkeypatch):
    (tmp_path / "my_bots.py").write_text(MODULE)
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", [each for each in sys.path if each])
    yield
    sys.modules.pop("my_bots", None)


def test_further_keys_reach_the_class_in_their_types():
    spec = "python:class=my_bots.Mine,label=007,rate=2,loud=yes,depth=3,path=a.zip,cut=none"
    seen = plyground.make_agent(spec, "dice").seen
    assert seen == ("dice", "007", 2.0, True, {"depth": 3, "path": "a.zip", "cut": None})
    assert type(seen[2]) is float


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("", "needs the option class=module.Class"),
        ("class=my_bots.Missing", "cannot load my_bots.Missing"),
        ("class=my_bots.Stranger", "not a subclass of plyground.Agent"),
        ("class=my_bots.Mine", "cannot make my_bots.Mine: TypeError.*label"),
        ("class=my_bots.Mine,label=a,rate=fast", "rate must be a number"),
        ("class=my_bots.Plain,depth=1", "my_bots.Plain has no option 'depth'"),
    ],
)
def test_mistakes_are_named(options, message):
    with pytest.raises(plyground.PlygroundError, match=message):
        plyground.make_agent(f"python:{options}", "dice")
