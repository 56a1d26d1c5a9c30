"""A resumed run must have the agents and the game that it began with."""

import contextlib
import json
import shutil
import subprocess
import sys
import threading

import numpy as np
import pytest

import plyground
from plyground.agents.fingerprint import of_game, of_spec
from plyground.agents.othello.nn import evaluator, weights
from plyground.agents.tic_tac_toe import td
from plyground.support.tensor_files import cache_loads
from tests.players import Lowest, start_python

CHANGED = "cannot resume .*: the weights or code of {} have changed"


def resume(folder, agent, game="tic_tac_toe"):
    """Play two more games of four, in a record that is first cut back to two."""
    path = folder / "games.jsonl"
    if path.exists():
        path.write_bytes(b"".join(path.read_bytes().splitlines(keepends=True)[:3]))
    return plyground.match(game, agent, "random", games=4, workers=1, record=path, resume=True)


def save_table(path, value, **notes):
    table = td.new_table()
    table.values[:] = value
    td.save_table(path, table, **notes)


def test_other_weights_behind_a_spec_are_refused(tmp_path):
    model, spec = tmp_path / "model.safetensors", f"td:path={tmp_path}"
    save_table(model, 0.5)
    first = resume(tmp_path, spec)
    save_table(model, 0.25)
    with pytest.raises(plyground.PlygroundError, match=CHANGED.format("td:path=.*")):
        resume(tmp_path, spec)
    save_table(model, 0.5, note="saved again")
    assert resume(tmp_path, spec) == first


def test_stored_fingerprints_stay_valid(tmp_path):
    game = plyground.make_game("tic_tac_toe")
    save_table(tmp_path / "table", 0.5)
    with contextlib.chdir(tmp_path):
        agents = [plyground.make_agent(each, game) for each in ("random", "td:path=table")]
        assert [of_game(game), *map(of_spec, agents)] == [
            "e3b0c44298fc1c14",
            "4351ce1c05f9e3d7",
            "a55d1283e401a127",
        ]


def test_other_cities_behind_a_name_are_refused(tmp_path):
    cities = tmp_path / "cities.csv"
    cities.write_text("x,y\n0,0\n1,0\n1,1\n0,1\n")
    resume(tmp_path, "random", f"tsp:instance={cities}")
    cities.write_text("x,y\n0,0\n9,0\n1,1\n0,1\n")
    with pytest.raises(plyground.PlygroundError, match="files of the game tsp have changed"):
        resume(tmp_path, "random", f"tsp:instance={cities}")


def test_a_record_without_fingerprints_resumes(tmp_path):
    model, record = tmp_path / "model.safetensors", tmp_path / "games.jsonl"
    save_table(model, 0.5)
    resume(tmp_path, f"td:path={model}")
    header, games = record.read_text().split("\n", 1)
    fields = {key: value for key, value in json.loads(header).items() if key != "fingerprints"}
    record.write_text(f"{json.dumps(fields)}\n{games}")
    save_table(model, 0.25)
    assert resume(tmp_path, f"td:path={model}").games == 4


def test_a_shipped_network_counts_only_for_the_agents_that_use_it(tmp_path, monkeypatch):
    def fingerprints():
        specs = ("alphabeta:eval=nn", "best", "alphabeta:eval=classic")
        return [of_spec(plyground.make_agent(spec, "othello")) for spec in specs]

    before = fingerprints()
    assert fingerprints() == before
    tensors, _ = weights.FORMAT.load(weights.SHIPPED_WEIGHTS)
    tensors["biases"] = tensors["biases"] + 1
    other = tmp_path / "other.safetensors"
    weights.FORMAT.save(other, tensors)
    load = cache_loads(lambda *_: evaluator.compile_network(weights.load_weights(other)))
    monkeypatch.setattr(evaluator, "_shipped_network", load)
    assert [old == new for old, new in zip(before, fingerprints(), strict=True)] == [0, 0, 1]


EVERY_AGENT = """
import plyground
from plyground.agents.registry import agents_for

for game in map(plyground.make_game, ["othello", "connect_four", "tic_tac_toe"]):
    for name in agents_for(game):
        try:
            first, second = (plyground.make_agent(name, game)._made_from for _ in range(2))
        except plyground.PlygroundError:
            continue
        assert first == second, name
"""


def test_every_agent_notes_its_weights_each_time_that_it_is_made():
    """One that cached them with `functools.cache` would note them only the first time."""
    assert start_python("-c", EVERY_AGENT).wait() == 0


MINE = """
import numpy as np
import plyground
import helper

SHIFT = 1
TABLE = np.load("table.npy")

class Mine(plyground.Agent):
    def __init__(self):
        self.weights = np.load("weights" + ".npy")

    def act(self, observation, action_mask):
        from later.on import late
        # A comment.
        return helper.pick(np.flatnonzero(action_mask), SHIFT + late.MORE)

def judge(state, player):
    return SHIFT
"""
HELPER = "def pick(legal, shift):\n    return legal[shift % len(legal)]\n"


@pytest.fixture
def project(tmp_path, monkeypatch):
    (tmp_path / "later" / "on").mkdir(parents=True)
    for name, text in {"mine": MINE, "helper": HELPER, "later/on/late": "MORE = 0"}.items():
        (tmp_path / f"{name}.py").write_text(text)
    for name in ("weights", "table"):
        np.save(tmp_path / name, np.zeros(3))
    monkeypatch.chdir(tmp_path)
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setattr(sys, "dont_write_bytecode", True)
    monkeypatch.setenv("PYTHONDONTWRITEBYTECODE", "1")
    yield tmp_path
    forget_modules()


def forget_modules():
    for name in ("mine", "helper", "later", "later.on", "later.on.late", "race"):
        sys.modules.pop(name, None)


def edit(path, old, new):
    assert old in path.read_text()
    path.write_text(path.read_text().replace(old, new))
    forget_modules()


def test_a_class_in_its_own_process_is_held_to_its_weights(project):
    assert resume(project, "python:class=mine.Mine") == resume(project, "python:class=mine.Mine")
    np.save("weights.npy", np.ones(3))
    with pytest.raises(plyground.PlygroundError, match=CHANGED.format("python:class=mine.Mine")):
        resume(project, "python:class=mine.Mine")


@pytest.mark.parametrize(
    ("file", "old", "new", "matters"),
    [
        ("mine.py", "SHIFT = 1", "SHIFT = 2", True),
        ("mine.py", "SHIFT +", "SHIFT -", True),
        ("helper.py", "shift %", "-shift %", True),
        ("later/on/late.py", "0", "1", True),
        ("mine.py", "A comment", "Another", False),
    ],
)
def test_the_source_of_all_that_an_agent_imports_matters(project, file, old, new, matters):
    before = of_spec(plyground.make_agent("python:class=mine.Mine", "tic_tac_toe"))
    edit(project / file, old, new)
    after = of_spec(plyground.make_agent("python:class=mine.Mine", "tic_tac_toe"))
    assert (before != after) == matters


def test_weights_in_a_module_count_and_so_does_any_file_that_a_spec_names(project):
    def known_as(spec):
        forget_modules()
        return of_spec(plyground.make_agent(spec, "tic_tac_toe"))

    engine = f"gtp:command={shutil.which('true')} book.txt"
    (project / "book.txt").write_text("b2")
    before = {known_as("python:class=mine.Mine"), known_as(engine)}
    np.save("table.npy", np.ones(3))
    (project / "book.txt").write_text("a1")
    assert len(before | {known_as("python:class=mine.Mine"), known_as(engine)}) == 4


RACE = """
import plyground

class Race(plyground.PythonGame):
    name, players, zero_sum, action_count, observation_shape = "race", 2, True, 2, (1,)
    perfect_information = True

    def start(self, rng): return 0, 0
    def player(self, state): return state[1]
    def legal_actions(self, state): return [0, 1] if state[0] < 9 else []
    def observe(self, state, player): return [state[0]]
    def play(self, state, action, rng):
        won = (state[0] + action + 1 >= 9) * (1 - 2 * state[1])
        return (state[0] + action + 1, 1 - state[1]), (won, -won)
"""


def test_a_changed_game_or_evaluator_is_refused(project):
    (project / "race.py").write_text(RACE)
    spec = "minimax:depth=1,eval=mine.judge"
    resume(project, "random", __import__("race").Race())
    before = of_spec(plyground.make_agent(spec, __import__("race").Race()))
    edit(project / "mine.py", "return SHIFT", "return -SHIFT")
    assert of_spec(plyground.make_agent(spec, __import__("race").Race())) != before
    resume(project, "random", __import__("race").Race())
    edit(project / "race.py", "9", "8")
    with pytest.raises(plyground.PlygroundError, match="the game race have changed"):
        resume(project, "random", __import__("race").Race())


def test_a_file_that_an_evaluator_names_counts(project):
    def known_as():
        forget_modules()
        game = __import__("race").Race()
        return of_spec(plyground.make_agent("minimax:depth=1,eval=mine.judge", game))

    (project / "race.py").write_text(RACE + '\nPROMPT = "~nobody-at-all says"')
    before = known_as()
    assert None is not before == known_as()
    assert of_game(__import__("race").Race()) is not None
    np.save("table.npy", np.ones(3))
    assert known_as() != before


def test_an_engine_in_a_folder_with_a_space_is_known_by_its_program(tmp_path):
    program, found = tmp_path / "my bot" / "run", set()
    program.parent.mkdir()
    for version in "12":
        program.write_text(f"#!/bin/sh\n# {version}")
        program.chmod(0o755)
        found.add(of_spec(plyground.make_agent(f"gtp:command={program}", "tic_tac_toe")))
    assert len(found) == 2


def test_an_engines_program_and_files_count_but_not_its_log(tmp_path):
    program, book, log = (tmp_path / name for name in ("my engine", "book.bin", "engine.log"))
    shutil.copy(shutil.which("true"), program)
    spec, seen = f"gtp:command='{program}' --book={book} {log}", []
    for path in (log, log, book, program):
        with path.open("ab") as file:
            file.write(b"more")
        seen.append(of_spec(plyground.make_agent(spec, "othello")))
    assert seen[0] == seen[1]
    assert len(set(seen)) == 3


class Greedy(Lowest):
    def __init__(self, eps=0.0, is_locked=False):
        self.epsilon, self.lock = eps, is_locked and threading.Lock()


def test_an_object_resumes_only_on_its_own_word(tmp_path):
    resume(tmp_path, Greedy(0.0))
    with pytest.raises(plyground.PlygroundError, match=r"nothing shows that .* of Greedy"):
        resume(tmp_path, Greedy(1.0))

    (tmp_path / "games.jsonl").unlink()
    agent = Greedy()
    agent.fingerprint = "epsilon 0"
    assert resume(tmp_path, agent) == resume(tmp_path, agent)
    agent.fingerprint = "epsilon 1"
    with pytest.raises(plyground.PlygroundError, match=CHANGED.format("Greedy")):
        resume(tmp_path, agent)


def test_a_class_that_cannot_be_hashed_needs_its_own_word():
    agent = plyground.make_agent(f"python:class={__name__}.Greedy,is_locked=true", "tic_tac_toe")
    assert of_spec(agent) is None
    agent.fingerprint = "locked"
    assert of_spec(agent) is not None


SCRIPT = """
import plyground, torch

class Mine(plyground.Agent):
    def __init__(self):
        torch.manual_seed(0)
        self.names, self.network = {"a", "b", "c"}, torch.nn.Linear(2, 2).bfloat16()

    def act(self, observation, action_mask):
        return self.rng.choice(action_mask.nonzero()[0])

plyground.match("tic_tac_toe", "python:class=__main__.Mine", "random", games=4, record="r")
"""


@pytest.mark.slow
def test_a_script_may_add_resume_but_not_change_its_code(tmp_path):
    resuming = SCRIPT.replace('"r"', '"r", resume=True, workers=1')
    for text, status in ((SCRIPT, 0), (resuming, 0), (resuming.replace("[0]", "[-1]"), 1)):
        (tmp_path / "script.py").write_text(text)
        assert start_python("script.py", cwd=tmp_path, stderr=subprocess.DEVNULL).wait() == status
