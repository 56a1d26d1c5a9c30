import codecs
import os
import shutil
from pathlib import Path

import pytest

import plyground
from plyground import PlygroundError
from plyground.agents.evaluation.records import read_record, replay
from tests.players import Faulty, without_timings

VERSION_1 = Path(__file__).parent / "record_v1.jsonl"


def contest(path, **options):
    agents = {"a": "random", 'é "b"': "random", "c": Faulty("raise")}
    agents["c"].fingerprint = "raises"
    options = {"games": 4, "workers": 1, "record": path} | options
    return plyground.tournament("tic_tac_toe", agents, **options)


def test_a_record_cut_anywhere_resumes_to_the_unbroken_result(tmp_path):
    whole, cut = tmp_path / "whole.jsonl", tmp_path / "cut.jsonl"
    expected, content = contest(whole), whole.read_bytes()
    ends = [index for index, byte in enumerate(content) if byte == ord("\n")]
    for length in [0, *(end + shift for end in ends for shift in (-30, 0, 1))]:
        cut.write_bytes(content[:length])
        assert contest(cut, resume=True) == expected
        assert without_timings(cut) == without_timings(whole)


@pytest.mark.parametrize(
    ("game", "options"),
    [("coin_arena", {"games": 20}), ("dice", {"games": 2500}), ("tic_tac_toe", {"sprt": (0, 40)})],
)
def test_every_kind_of_match_resumes(tmp_path, game, options):
    path = tmp_path / "games.jsonl"
    options = options | {"record": path, "resume": True}
    expected = plyground.match(game, "random", "random", **options)
    games, content = without_timings(path), path.read_bytes()
    assert plyground.match(game, "random", "random", **options) == expected
    assert path.read_bytes() == content
    path.write_bytes(content[: len(content) * 2 // 3])
    assert plyground.match(game, "random", "random", **options) == expected
    assert without_timings(path) == games


def test_version_1_is_still_read_and_written(tmp_path):
    kept, fresh = Path(shutil.copy(VERSION_1, tmp_path)), tmp_path / "fresh.jsonl"
    assert contest(kept, resume=True) == contest(fresh)
    header, *games = without_timings(VERSION_1)
    assert games == without_timings(fresh)[1:]
    assert list(replay(header["game"], games[0])[-1].rewards) == games[0]["returns"]


@pytest.mark.parametrize("line_end", [b"\r\n\r\n", b"\r"])
def test_a_record_saved_by_an_editor_reads_the_same(tmp_path, line_end):
    path = tmp_path / "games.jsonl"
    lines = VERSION_1.read_bytes().splitlines()
    path.write_bytes(codecs.BOM_UTF8 + line_end.join(lines[:7]))
    assert list(read_record(path)) == list(read_record(VERSION_1))[:7]
    with pytest.warns(UserWarning, match="another version of Plyground started"):
        contest(path, resume=True)
    assert without_timings(path) == without_timings(VERSION_1)


@pytest.mark.parametrize(
    ("old", "new", "options", "message"),
    [
        (b"", b"", {"resume": False}, "exists: resume it"),
        (b"", b"", {"seed": 1}, "seed = 0, not 1"),
        (b"", b"", {"games": 6}, "games = 4, not 6"),
        (b"", b"", {"gauntlet": 1}, "pairings = "),
        (b'"Faulty"', b'"Other"', {}, "agents = "),
        (b'"version": 1', b'"version": 2', {}, "record of version 2"),
        (b"plyground-games", b"recipes", {}, "not a game record"),
        (b'{"pair": 1', b'{"pair" 1', {}, "line 4 .* is damaged"),
        (b'{"pair": 1', b'{"pair": 2', {}, "line 4 .* is not the next game"),
        (b'"returns": [', b'"returns": [5, ', {}, "line 2 .* is damaged"),
        (b'"returns": [1.0, ', b'"returns": [', {}, "line 2 .* is damaged"),
        (b'"returns": [1.0', b'"returns": [null', {}, "line 2 .* is damaged"),
        (b'"fault": "error"', b'"fault": "Error."', {}, "is damaged"),
        (b'"reason": ', b'"reason": [1], "was": ', {}, "is damaged"),
        (b'"seat": 0', b'"seat": 7', {}, "is damaged"),
    ],
)
def test_a_refused_record_is_left_as_it_was(tmp_path, old, new, options, message):
    path, content = tmp_path / "games.jsonl", VERSION_1.read_bytes().replace(old, new, 1)
    path.write_bytes(content)
    with pytest.raises(PlygroundError, match=message):
        contest(path, **{"resume": True} | options)
    assert path.read_bytes() == content


def test_a_recorded_reason_is_reported_as_one_printable_line(tmp_path):
    path = tmp_path / "games.jsonl"
    path.write_bytes(VERSION_1.read_bytes().replace(b"out of ideas", rb"out\u001bof\nideas"))
    assert contest(path, resume=True).warnings[0].endswith("RuntimeError: out of ideas")


def test_a_record_must_be_a_plain_file(tmp_path):
    os.mkfifo(tmp_path / "pipe")
    for path in (tmp_path, tmp_path / "pipe"):
        with pytest.raises(PlygroundError, match="must be a plain file"):
            contest(path)


def test_resume_needs_a_record():
    with pytest.raises(PlygroundError, match="needs the record"):
        contest(None, resume=True)
