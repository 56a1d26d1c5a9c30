"""A resumed run must have the agents and the game that it began with."""

import contextlib
import json
import shutil
import subprocess
import sys

import numpy as np
import pytest
import torch

import plyground
from plyground.agents.fingerprint import fingerprint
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


@pytest.mark.parametrize("make", [str, lambda spec: plyground.make_agent(spec, "tic_tac_toe")])
def test_other_weights_behind_a_spec_are_refused(tmp_path, make):
    model, spec = tmp_path / "model.safetensors", f"td:path={tmp_path}"
    save_table(model, 0.5)
    first = resume(tmp_path, make(spec))
    save_table(model, 0.25)
    with pytest.raises(plyground.PlygroundError, match=CHANGED.format("td:path=.*")):
        resume(tmp_path, make(spec))
    save_table(model, 0.5, note="saved again")
    assert resume(tmp_path, make(spec)) == first


def test_stored_fingerprints_stay_valid(tmp_path):
    game = plyground.make_game("tic_tac_toe")
    save_table(tmp_path / "table", 0.5)
    with contextlib.chdir(tmp_path):
        roots = game, *(plyground.make_agent(each, game) for each in ("random", "td:path=table"))
        assert [fingerprint(each) for each in roots] == [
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
        return [fingerprint(plyground.make_agent(spec, "othello")) for spec in specs]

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
UNUSED = 1

class Mine(plyground.Agent):
    def __init__(self):
        self.weights = np.load("weights" + ".npy")

    def act(self, observation, action_mask):
        import late
        # A comment.
        return helper.pick(np.flatnonzero(action_mask), SHIFT + late.MORE)

def judge(state, player):
    return SHIFT
"""
HELPER = "def pick(legal, shift):\n    return legal[shift % len(legal)]\n"


@pytest.fixture
def project(tmp_path, monkeypatch):
    for name, text in {"mine": MINE, "helper": HELPER, "late": "MORE = 0"}.items():
        (tmp_path / f"{name}.py").write_text(text)
    np.save(tmp_path / "weights.npy", np.zeros(3))
    monkeypatch.chdir(tmp_path)
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setattr(sys, "dont_write_bytecode", True)
    monkeypatch.setenv("PYTHONDONTWRITEBYTECODE", "1")
    yield tmp_path
    forget_modules()


def forget_modules():
    for name in ("mine", "helper", "late", "race"):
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
        ("late.py", "0", "1", True),
        ("mine.py", "UNUSED = 1", "UNUSED = 2\n\n", False),
        ("mine.py", "A comment", "Another", False),
    ],
)
def test_only_the_code_that_an_agent_reaches_matters(project, file, old, new, matters):
    before = fingerprint(plyground.make_agent("python:class=mine.Mine", "tic_tac_toe"))
    edit(project / file, old, new)
    after = fingerprint(plyground.make_agent("python:class=mine.Mine", "tic_tac_toe"))
    assert (before != after) == matters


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
    before = fingerprint(plyground.make_agent(spec, __import__("race").Race()))
    edit(project / "mine.py", "return SHIFT", "return -SHIFT")
    assert fingerprint(plyground.make_agent(spec, __import__("race").Race())) != before
    resume(project, "random", __import__("race").Race())
    edit(project / "race.py", "9", "8")
    with pytest.raises(plyground.PlygroundError, match="the game race have changed"):
        resume(project, "random", __import__("race").Race())


def test_an_engine_in_a_folder_with_a_space_is_known_by_its_program(tmp_path):
    program, found = tmp_path / "my bot" / "run", set()
    program.parent.mkdir()
    for version in "12":
        program.write_text(f"#!/bin/sh\n# {version}")
        program.chmod(0o755)
        found.add(fingerprint(plyground.make_agent(f"gtp:command={program}", "tic_tac_toe")))
    assert len(found) == 2


def test_an_engines_program_and_files_count_but_not_its_log(tmp_path):
    program, book, log = (tmp_path / name for name in ("my engine", "book.bin", "engine.log"))
    shutil.copy(shutil.which("true"), program)
    spec, seen = f"gtp:command='{program}' --book={book} {log}", []
    for path in (log, log, book, program):
        with path.open("ab") as file:
            file.write(b"more")
        seen.append(fingerprint(plyground.make_agent(spec, "othello")))
    assert seen[0] == seen[1]
    assert len(set(seen)) == 3


class Learner(Lowest):
    def __init__(self, depth=1):
        torch.manual_seed(0)
        self.depth, self.network = depth, torch.nn.Linear(2, 2).bfloat16()
        self.seen, self.born = [], id(self)

    def act(self, observation, action_mask):
        self.seen.append(observation)
        return super().act(observation, action_mask)


def test_an_object_may_change_by_playing_but_not_by_training(tmp_path):
    agent = Learner()
    assert resume(tmp_path, agent) == resume(tmp_path, agent) == resume(tmp_path, Learner())
    agent.network.bias.data += 1
    for other in (agent, Learner(depth=2)):
        with pytest.raises(plyground.PlygroundError, match=CHANGED.format("Learner")):
            resume(tmp_path, other)


def test_a_network_agent_is_known_by_its_weights_and_its_settings():
    network = torch.nn.Linear(2, 2)

    def known_as(simulations, **more):
        return fingerprint(plyground.NetworkAgent(network, "tic_tac_toe", simulations, **more))

    before = known_as(8)
    assert before == known_as(8) != known_as(9)
    assert before not in (known_as(8, root="puct"), known_as(8, exploration=3))
    network.bias.data += 1
    assert before != known_as(8)


SCRIPT = """
import plyground

NAMES = {"a", "b", "c"}

class Mine(plyground.Agent):
    def act(self, observation, action_mask):
        return self.rng.choice(action_mask.nonzero()[0]) if "a" in NAMES else 0

games = %d
print(plyground.match("tic_tac_toe", Mine(), "random", games=4, workers=1, record="r", resume=True))
"""


@pytest.mark.slow
def test_a_script_resumes_its_own_record_after_an_edit_elsewhere(tmp_path):
    for number in range(2):
        assert (
            start_python("-c", SCRIPT % number, cwd=tmp_path, stdout=subprocess.DEVNULL).wait() == 0
        )
