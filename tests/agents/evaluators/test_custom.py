import os
import pickle
import re
import subprocess
import sys

import pytest

from plyground import PlygroundError, make_agent, make_game
from tests.conftest import ROOT
from tests.positions import naive_minimax, random_state, view

FAULTY = """
import math

NOT_A_FUNCTION = 3

def one_argument(state):
    return 0

def uses_python(state, player):
    return len(open("file").read())

def no_such_method(state, player):
    return state.liberties(player)

def forgets_to_return(state, player):
    if player:
        return 1

def out_of_bounds(state, player):
    return cell(state.observation(player), 99)

def cell(board, row):
    return board[row, 0, 0]

def nan(state, player):
    return math.nan
"""


@pytest.fixture(autouse=True)
def _folder(tmp_path, monkeypatch):
    manual = (ROOT / "docs" / "search.md").read_text(encoding="utf-8")
    example = re.search(r"```python\n(# my_heuristics\.py\n.*?)```", manual, re.DOTALL)[1]
    (tmp_path / "my_heuristics.py").write_text(example)
    (tmp_path / "faulty.py").write_text(FAULTY)
    (tmp_path / "broken.py").write_text("def f(:\n")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", [folder for folder in sys.path if folder])
    yield
    for module in ("my_heuristics", "faulty"):
        sys.modules.pop(module, None)


def test_the_manuals_example_runs_inside_the_search():
    game = make_game("isolation")
    agent = make_agent("minimax:depth=3,eval=my_heuristics.crowding", game)
    restored = pickle.loads(pickle.dumps(agent))

    class PlainLeaf:
        def __init__(self, state):
            self.observation = state.observation

        def mobility(self, player):
            board = self.observation(player)
            ((row, column),) = zip(*board[..., 0].nonzero(), strict=True)
            blanks = zip(*(board[..., 2] == 0).nonzero(), strict=True)
            return sum(abs((row - r) * (column - c)) == 2 for r, c in blanks)

    crowding = sys.modules["my_heuristics"].crowding
    for seed in range(4):
        state = random_state(game, 3 + seed, seed)
        expected = naive_minimax(state, 3, lambda leaf, player: crowding(PlainLeaf(leaf), player))
        for each in (agent, agent.clone(), restored):
            assert each.analyse(*view(state)).value == pytest.approx(expected, abs=1e-5)


@pytest.mark.parametrize(
    ("reference", "cause"),
    [
        ("absent.f", "cannot load absent.f: ModuleNotFoundError"),
        ("broken.f", "cannot load broken.f: SyntaxError"),
        ("faulty.absent", "has no attribute 'absent'"),
        ("faulty.NOT_A_FUNCTION", r"must be a function of \(state, player\)"),
        ("faulty.one_argument", "cannot compile faulty.one_argument: .*arguments"),
        ("faulty.uses_python", r"cannot compile .*'open'.*faulty.py, line 10\)"),
        ("faulty.no_such_method", "'liberties' of type state"),
        ("faulty.forgets_to_return", "must always return a number"),
    ],
)
def test_a_function_that_cannot_be_used_gets_one_line(reference, cause):
    with pytest.raises(PlygroundError, match=cause) as raised:
        make_agent(f"alphabeta:eval={reference}", "isolation")
    assert "\n" not in str(raised.value)


@pytest.mark.parametrize(("name", "cause"), [("out_of_bounds", "out of bounds"), ("nan", "NaN")])
def test_a_function_that_fails_in_the_search_gets_one_line(name, cause):
    agent = make_agent(f"minimax:eval=faulty.{name}", "isolation")
    with pytest.raises(PlygroundError, match=f"faulty.{name} .*{cause}"):
        agent.act(*view(agent.game.initial_state()))


@pytest.mark.slow
def test_a_users_evaluator_is_cached_until_it_changes(tmp_path):
    code = (
        "import plyground; from plyground.envs.compiled.kernel import event\n"
        "agent = plyground.make_agent('minimax:depth=1,eval=mine.value', 'tic_tac_toe')\n"
        "state = agent.game.initial_state()\n"
        "with event.install_recorder('numba:compile') as compiled:\n"
        "    print(agent.analyse(state.observation(), state.action_mask()).value)\n"
        "print(bool(compiled.buffer))"
    )
    settings = os.environ | {"PYTHONPATH": str(ROOT), "NUMBA_CACHE_DIR": str(tmp_path)}
    for number, compiles in ((7, True), (7, False), (8, True)):
        (tmp_path / "mine.py").write_text(f"def value(state, player): return {number}")
        command = [sys.executable, "-B", "-c", code]
        seen = subprocess.check_output(command, cwd=tmp_path, env=settings, text=True)
        assert seen.split() == [f"{number}.0", str(compiles)]
