import json
import shlex
import subprocess
import time

import pytest

import plyground
from plyground import PlygroundError
from plyground.support.command import command, join_words
from plyground.train.options import read_options
from plyground.train.othello_nn_parts.options import OthelloOptions
from plyground.train.run import Run, open_run, read_points
from tests.conftest import ROOT


def options_for(folder, flags):
    return read_options(OthelloOptions, [*flags.split(), "--run-dir", str(folder)], "othello_nn")


def start(folder, flags):
    with open_run(options := options_for(folder, flags), "othello_nn", ()):
        return options.stored()


def test_resume_takes_the_first_command_again_or_no_flags(tmp_path):
    flags = "--preset smoke --save-positions --workers 1 --device cuda"
    first = start(tmp_path, flags)
    assert first["save_positions"]
    assert options_for(tmp_path, f"{flags} --resume").stored() == first
    assert options_for(tmp_path, "--resume").stored() == first
    assert options_for(tmp_path, "--resume --device cpu").stored() == first | {"device": "cpu"}


def test_resume_refuses_a_switch_that_the_run_lacked(tmp_path):
    start(tmp_path, "")
    with pytest.raises(PlygroundError, match="--save-positions False"):
        options_for(tmp_path, "--resume --save-positions")


def test_a_slip_in_the_stored_options_is_located(tmp_path):
    start(tmp_path, "")
    path = tmp_path / "options.json"
    record = json.loads(path.read_text())
    record["options"]["blend"] = float("nan")
    for text, cause in [(json.dumps(record), "--blend must be"), ('{"a": 1,\n}', "JSON: .* line")]:
        path.write_text(text)
        with pytest.raises(PlygroundError, match=cause):
            options_for(tmp_path, "--resume")


def test_the_printed_command_runs_without_an_installed_script(tmp_path, monkeypatch):
    monkeypatch.setattr("sysconfig.get_path", lambda name: str(tmp_path))
    monkeypatch.chdir(ROOT)
    printed = subprocess.check_output([*command(), "--version"], text=True)
    assert printed.strip() == plyground.__version__


def test_a_printed_command_is_quoted_for_the_systems_shell(monkeypatch):
    words = ["play", r"td:path=C:\runs\a", "a:b=1,c=2", "my run", "a&b", 'x:y="1,2"']
    assert shlex.split(join_words(words)) == words
    monkeypatch.setattr("sys.platform", "win32")
    quoted = r'play td:path=C:\runs\a "a:b=1,c=2" "my run" "a&b" "x:y=\"1,2\""'
    assert join_words(words) == quoted


def test_only_a_cut_off_line_of_the_curves_is_left_out(tmp_path):
    stored = (ROOT / "tests" / "formats" / "trainer-run-v1" / "curves.jsonl").read_bytes()
    for content, points in [(stored.rstrip(), 3), (stored[:-2], 2), (stored[:-40], 2)]:
        (tmp_path / "curves.jsonl").write_bytes(content.replace(b"\n", b"\r\n"))
        assert len(read_points(tmp_path)) == points


def test_curves_that_are_resumed_within_a_second_sort_after_the_earlier_ones(tmp_path):
    (tmp_path / "events").mkdir()
    # A process with a larger id wrote it just now.
    earlier = tmp_path / "events" / f"events.out.tfevents.{int(time.time())}.~.0"
    earlier.touch()
    with Run(tmp_path, "ppo").curves_from(0):
        assert min(earlier.parent.iterdir()) == earlier
