import contextlib
import subprocess
import sys
import threading
import time

from plyground.support.processes import ProcessGroup
from plyground.support.wait_notice import COMPILING
from plyground.train.othello_nn_parts import precompile


def test_the_helper_plays_its_matches_without_error():
    command = [sys.executable, "-m", precompile.__name__]
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    assert (done.returncode, done.stdout, done.stderr) == (0, "", "")


def test_a_helper_imports_nothing_from_the_working_folder(tmp_path, monkeypatch):
    (tmp_path / "my_helper.py").write_text("open('sprung', 'w')")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", [each for each in sys.path if each not in ("", ".")])
    with contextlib.closing(ProcessGroup()) as group:
        assert group.start_module("my_helper").wait() == 1
    assert not (tmp_path / "sprung").exists()


def test_one_helper_starts_once_something_compiles_and_ends_with_the_run(monkeypatch):
    waits, started = [None, COMPILING, COMPILING], []
    has_started = threading.Event()

    def start_sleeper(group, name, **streams):
        started.append(group.start([sys.executable, "-c", "import time; time.sleep(60)"]))
        has_started.set()
        return started[-1]

    monkeypatch.setattr(precompile, "_SECONDS_BETWEEN_LOOKS", 0.001)
    monkeypatch.setattr(precompile, "current_wait", lambda: waits.pop(0))
    monkeypatch.setattr(ProcessGroup, "start_module", start_sleeper)
    with precompile.matches_compiled_aside():
        assert has_started.wait(30)
        time.sleep(0.05)
    assert waits == [COMPILING]
    assert [helper.returncode < 0 for helper in started] == [True]
