"""How many processes a match starts, and running them with only what Windows offers."""

import os
import subprocess
import threading
from pathlib import Path

import psutil
import pytest

import plyground
from plyground.agents.evaluation.play import entrants
from plyground.support.processes import ProcessGroup, _words
from tests.players import Faulty, Lowest, assert_ended, start_python

# The module ends its own third generation, so that a fault here cannot swamp the machine.
EAGER = """
import os, pathlib
import plyground

generation = int(os.environ.get("GENERATION", 0))
os.environ["GENERATION"] = str(generation + 1)
pathlib.Path(f"generation-{{generation}}").touch()

class Eager(plyground.Agent):
    def act(self, observation, action_mask):
        return action_mask.argmax()

if generation < 2:
    plyground.match("tic_tac_toe", {agent}, "random", games=2, workers=2)
"""


@pytest.mark.parametrize("agent", ["Eager()", "'python:class=eager.Eager'"])
def test_a_module_that_plays_as_it_is_imported_stops_at_the_first_child(tmp_path, agent):
    (tmp_path / "eager.py").write_text(EAGER.format(agent=agent))
    program = start_python("-c", "import eager", cwd=tmp_path, stderr=subprocess.PIPE, text=True)
    last_line = program.communicate()[1].splitlines()[-1]
    assert "cannot start" in last_line
    assert last_line.endswith('under `if __name__ == "__main__":`, or into a function')
    assert not (tmp_path / "generation-2").exists()


class Local(Lowest):
    """It cannot be pickled, so its processes are forks, which start quickly."""

    def __init__(self):
        self.lock = threading.Lock()


@pytest.mark.parametrize(("free_megabytes", "expected"), [(10**6, 4), (900, 2), (150, 1)])
def test_processes_are_in_proportion_to_cores_and_memory(monkeypatch, free_megabytes, expected):
    groups, make = [], ProcessGroup.__init__
    monkeypatch.setattr(ProcessGroup, "__init__", lambda self: groups.append(make(self)))
    monkeypatch.setattr(entrants, "core_count", lambda: 1)
    monkeypatch.setattr(entrants, "free_memory", lambda: free_megabytes << 20)
    result = plyground.match("tic_tac_toe", Local(), "random", games=24, workers=12)
    assert 1 <= len(groups) <= expected
    assert (
        result.wins == plyground.match("tic_tac_toe", Local(), "random", games=24, workers=1).wins
    )


def test_agents_that_cannot_fit_in_memory_are_refused(monkeypatch):
    monkeypatch.setattr(entrants, "free_memory", lambda: 250 << 20)
    with pytest.raises(plyground.PlygroundError, match="3 agents need at least 300 MB"):
        plyground.tournament("tic_tac_toe", [Local(), Local(), Local()], workers=2)


@pytest.fixture
def like_windows(monkeypatch):
    """No process groups, no forks, no inherited descriptors, and no removing of an open file."""
    for name in ("killpg", "setpgid", "fork"):
        monkeypatch.delattr(os, name)
    start, unlink = subprocess.Popen.__init__, Path.unlink

    def plain_start(self, *arguments, **options):
        assert not options.keys() & {"process_group", "pass_fds"}
        start(self, *arguments, **options)

    def unlink_if_closed(self, **options):
        if str(self) in [each.path for each in psutil.Process().open_files()]:
            raise PermissionError(self)
        unlink(self, **options)

    monkeypatch.setattr(subprocess.Popen, "__init__", plain_start)
    monkeypatch.setattr(Path, "unlink", unlink_if_closed)


def test_a_hung_agent_and_its_children_end_without_process_groups(tmp_path, like_windows):
    agent = f"python:class={Faulty.__module__}.Faulty,fault=hang,log={tmp_path / 'log'}"
    result = plyground.match("tic_tac_toe", "random", agent, games=2, move_time=0.5, workers=1)
    assert [each.fault for each in result.forfeits] == ["timeout"]
    assert_ended((tmp_path / "log").read_text().split())


def test_what_needs_a_fork_is_refused_and_leaves_no_record(tmp_path, like_windows):
    with pytest.raises(plyground.PlygroundError, match=r"Local cannot start: .* cannot fork"):
        plyground.match("tic_tac_toe", Local(), "random", workers=2, record=tmp_path / "games")
    assert not (tmp_path / "games").exists()


def test_a_windows_command_keeps_its_backslashes(monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(os, "sep", "\\")
        words = _words(r'"C:\My Games\edax.exe" -book data\book.dat')
    assert words == [r"C:\My Games\edax.exe", "-book", r"data\book.dat"]
