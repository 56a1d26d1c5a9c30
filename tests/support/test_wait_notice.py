import os
import pty
import re
import subprocess
import sys

from plyground.support.console import Progress
from plyground.support.wait_notice import COMPILING, current_wait
from tests.conftest import ROOT

# Each wait lasts until the test, having seen it announced, sends a line.
WAITS = """
import numba
from plyground.envs.compiled.kernel import kernel
from plyground.support.command import friendly_exits

def later(): ...

@numba.extending.overload(later)
def held_up():
    import sys
    sys.stdin.readline()
    return lambda: 42

with friendly_exits(owns_process=True):
    import heavy
    print(kernel(lambda: later())())
"""
SLOW_WORK = """
import sys
from plyground.support.console import Progress
from plyground.support.command import friendly_exits

with friendly_exits(owns_process=True), Progress("games", 2) as progress:
    progress.update(1, "halfway")
    sys.stdin.readline()
"""


def start(folder, script=WAITS, **streams):
    (folder / "heavy.py").write_text("import sys; sys.stdin.readline()")
    environment = os.environ | {"PYTHONPATH": os.pathsep.join([str(ROOT), str(folder)])}
    command = [sys.executable, "-c", script]
    return subprocess.Popen(command, env=environment, stdin=subprocess.PIPE, bufsize=0, **streams)


def read_through(descriptor, wanted):
    seen = ""
    while wanted not in seen:
        chunk = os.read(descriptor, 1000).decode()
        assert chunk, seen
        seen += chunk
    return seen


def see_both_waits(process, descriptor):
    seen = read_through(descriptor, "loading heavy")
    process.stdin.write(b"\n")
    seen += read_through(descriptor, COMPILING)
    process.stdin.close()
    return seen


def test_a_pipe_gets_whole_lines_and_the_results_stay_clean(tmp_path):
    with start(tmp_path, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        seen = see_both_waits(process, process.stderr.fileno()) + process.stderr.read().decode()
        assert process.stdout.read() == b"42\n"
    assert re.fullmatch(r"(\[\d+ s\] (loading|compiling)[\w ,]+\n)+", seen)


def test_a_terminal_has_the_notice_erased_before_the_result(tmp_path):
    screen, terminal = pty.openpty()
    with start(tmp_path, stdout=terminal, stderr=terminal) as process:
        os.close(terminal)
        seen = see_both_waits(process, screen) + read_through(screen, "\n")
    os.close(screen)
    assert seen.endswith("\r\x1b[K42\r\n")
    assert seen.count("\n") == 1


def test_work_is_a_wait_from_its_start_to_its_end():
    with Progress("games", 2) as progress:
        assert current_wait() == "games: starting"
        progress.update(1)
        assert current_wait().startswith("games: 50%")
    assert current_wait() is None


def test_a_pipe_hears_of_work_between_its_updates(tmp_path):
    with start(tmp_path, SLOW_WORK, stderr=subprocess.PIPE) as process:
        seen = read_through(process.stderr.fileno(), "halfway")
        process.stdin.close()
    assert re.search(r"^\[\d+ s\] games: 50%, .* left, halfway$", seen, re.MULTILINE)


def test_help_loads_nothing_slow():
    command = [sys.executable, "-X", "importtime", "-m", "plyground", "--help"]
    done = subprocess.run(command, cwd=ROOT, capture_output=True, text=True, check=True)
    loaded = {line.split()[-1] for line in done.stderr.splitlines()}
    assert "plyground.cli.main" in loaded
    assert not loaded & {"numba", "torch", "matplotlib", "pygame", "tensorboard"}
