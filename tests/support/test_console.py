import subprocess
import sys

from plyground.support.console import Progress
from tests.conftest import ROOT

BUSY_THREAD = """
import threading, time
from plyground.support.command import friendly_exits
with friendly_exits(owns_process=True):
    threading.Thread(target=time.sleep, args=[600]).start()
    raise KeyboardInterrupt
"""


def test_ctrl_c_does_not_wait_for_a_busy_thread():
    command = [sys.executable, "-c", BUSY_THREAD]
    ended = subprocess.run(command, cwd=ROOT, capture_output=True, text=True, timeout=60)
    assert (ended.returncode, ended.stderr) == (130, "interrupted\n")


def test_the_bar_and_a_long_note_both_fit_80_columns(capsys, monkeypatch):
    for name, value in {"COLUMNS": "80", "TERM": "xterm", "TTY_COMPATIBLE": "1"}.items():
        monkeypatch.setenv(name, value)
    monkeypatch.setattr(sys.stderr, "isatty", lambda: True)
    note = "generation 40/40, 8,138,478 positions, error 3.79 discs"
    with Progress("training", 40) as progress:
        progress.update(40, note)
    shown = capsys.readouterr().err
    assert "━" * 20 in shown
    assert note in shown
