import subprocess
import sys
import threading
import time

from plyground.support.wait_notice import COMPILING
from plyground.train.othello_nn_parts import precompile


def test_the_helper_plays_its_matches_without_error():
    command = [sys.executable, "-m", precompile.__name__]
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    assert (done.returncode, done.stdout, done.stderr) == (0, "", "")


def test_the_helper_imports_nothing_from_the_working_folder(tmp_path, monkeypatch):
    (tmp_path / "my_helper.py").write_text("open('sprung', 'w')")
    ended, popen = threading.Event(), subprocess.Popen

    def run_to_its_end(command, **settings):
        (helper := popen([*command[:-1], "my_helper"], **settings)).wait()
        ended.set()
        return helper

    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", [each for each in sys.path if each not in ("", ".")])
    monkeypatch.setattr(precompile, "current_wait", lambda: COMPILING)
    monkeypatch.setattr(subprocess, "Popen", run_to_its_end)
    with precompile.matches_compiled_aside():
        assert ended.wait(30)
    assert not (tmp_path / "sprung").exists()


def test_one_helper_starts_once_something_compiles_and_ends_with_the_run(monkeypatch):
    waits, started = [None, COMPILING, COMPILING], []
    has_started, popen = threading.Event(), subprocess.Popen

    def start_sleeper(command, **streams):
        started.append(popen([sys.executable, "-c", "import time; time.sleep(60)"], **streams))
        has_started.set()
        return started[-1]

    monkeypatch.setattr(precompile, "_SECONDS_BETWEEN_LOOKS", 0.001)
    monkeypatch.setattr(precompile, "current_wait", lambda: waits.pop(0))
    monkeypatch.setattr(subprocess, "Popen", start_sleeper)
    with precompile.matches_compiled_aside():
        assert has_started.wait(30)
        time.sleep(0.05)
    assert waits == [COMPILING]
    assert [helper.returncode < 0 for helper in started] == [True]
