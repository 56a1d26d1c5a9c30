"""What a command writes: no lost file, and no traceback from a console or a system's limits."""

import contextlib
import io
import re
import sys
import threading
from pathlib import Path

import pytest
from PIL import Image

import plyground
from plyground.cli.main import main
from plyground.support.console import format_table
from plyground.support.wait_notice import repeating

TOURNAMENT = "tournament tic_tac_toe random tactical --games 2 --workers 1"
WRITERS = {
    "out.csv": f"{TOURNAMENT} --csv out.csv",
    "out.html": f"{TOURNAMENT} --html out.html",
    "out.gif": "replay games.jsonl --gif out.gif",
}


@pytest.fixture(autouse=True)
def record(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    plyground.match("tic_tac_toe", "random", "random", games=2, workers=1, record="games.jsonl")
    return Path("games.jsonl")


def refusal(command, capsys):
    with pytest.raises(SystemExit, match="2"):
        main(command.split())
    output, complaint = capsys.readouterr()
    assert (output, complaint.count("\n")) == ("", 1)
    return complaint


@pytest.mark.parametrize("name", WRITERS)
def test_only_an_earlier_output_is_replaced_without_overwrite(name, record, capsys):
    path = Path(name)
    page = b'<!doctype html>\n<html lang="en">\n<title>Mine</title>'
    Image.new("P", (8, 8)).save(holiday := io.BytesIO(), "GIF")
    for content in (record.read_bytes(), holiday.getvalue(), b"rank,name,games\n1,Ann,3\n", page):
        path.write_bytes(content)
        assert "add --overwrite" in refusal(WRITERS[name], capsys)
        assert path.read_bytes() == content
    main([*WRITERS[name].split(), "--overwrite"])
    written = path.read_bytes()
    assert written != page
    for earlier in (written + b"stale", b""):
        path.write_bytes(earlier)
        main(WRITERS[name].split())
        assert path.read_bytes()[:60] == written[:60]
        assert not path.read_bytes().endswith(b"stale")


def test_one_kind_of_report_does_not_replace_the_other(capsys):
    main(f"{TOURNAMENT} --html report".split())
    capsys.readouterr()
    assert "is not a tournament's CSV report" in refusal(f"{TOURNAMENT} --csv report", capsys)


@pytest.mark.parametrize(
    "command",
    [
        f"{TOURNAMENT} --csv loop",
        f"{TOURNAMENT} --html loop/report.html",
        "match tic_tac_toe random random --record loop",
        "play tic_tac_toe --record loop",
        "replay games.jsonl --gif loop/game.gif",
        "tour two.csv --output loop/route.tour",
        "train dice --run-dir loop",
    ],
)
def test_a_loop_of_links_is_one_line(command, capsys):
    Path("two.csv").write_text("0,0\n1,1")
    Path("loop").symlink_to("loop")
    assert "loop of symbolic links" in refusal(command, capsys)


@pytest.mark.parametrize(
    ("encoding", "command", "shown"),
    [
        ("cp1252", "tour named.csv --agent nearest", "\\u0141ód\\u017a > Alton"),
        ("cp932", "match tic_tac_toe random random --games 2", "\\xb5s"),
        ("ascii", "tour --help", "--agent"),
    ],
)
def test_what_the_console_cannot_encode_is_escaped(encoding, command, shown, monkeypatch):
    Path("named.csv").write_text("name,x,y\nŁódź,0,0\nAlton,3,0\nBrent,3,4\n", "utf-8")
    monkeypatch.setattr(sys, "stdout", io.TextIOWrapper(io.BytesIO(), encoding))
    with pytest.raises(SystemExit, match="0") if "--help" in command else contextlib.nullcontext():
        main(command.split())
    sys.stdout.flush()
    printed = sys.stdout.buffer.getvalue().decode(encoding)
    assert shown in printed
    assert "\\u25" not in printed


def test_escapes_keep_a_table_in_line(monkeypatch):
    monkeypatch.setattr(sys, "stdout", io.TextIOWrapper(io.BytesIO(), "ascii"))
    lines = format_table(("name", "x"), [("Łódź", 1), ("Ely", 2)]).splitlines()
    assert len(lines[-1]) == len(lines[-2].encode("ascii"))


class Failing(plyground.Agent):
    def __init__(self, at):
        super().__init__()
        self.at = at

    def prepare(me):  # noqa: N805
        assert me.at != "prepare", "no weights"

    def observe(self, player, action):
        if self.at == "observe":
            sys.exit("no weights")

    def act(self, observation, action_mask):
        assert self.at != "act", "no weights"
        return int(action_mask.argmax())


@pytest.mark.parametrize(
    ("command", "method"),
    [("grade tic_tac_toe", "prepare")]
    + [("tour two.csv --agent", method) for method in ("prepare", "observe", "act")],
)
def test_an_agent_that_raises_is_one_line(command, method, capsys):
    Path("two.csv").write_text("0,0\n1,1")
    complaint = refusal(f"{command} python:class={__name__}.Failing,at={method}", capsys)
    assert re.search(r"the agent .*Failing.* failed: raised \w+: no weights", complaint)


def allow_threads(monkeypatch, count):
    start, left = threading.Thread.start, [None] * count

    def start_if_allowed(thread):
        if not left:
            raise RuntimeError("can't start new thread")
        left.pop()
        start(thread)

    monkeypatch.setattr(threading.Thread, "start", start_if_allowed)


def test_work_goes_on_with_the_threads_that_start_or_ends_in_one_line(monkeypatch, capsys):
    def score():
        return plyground.match("tic_tac_toe", "random", "tactical", games=400, workers=8).score

    expected = score()
    allow_threads(monkeypatch, 1)
    assert score() == expected
    with repeating(print, 1):
        command = "match tic_tac_toe random tactical --games 400 --workers 8"
        assert "refuses another thread" in refusal(command, capsys)
