import json
import signal
import subprocess
import sys

import pytest

from plyground.cli.main import main


def solve(capsys, *arguments):
    main(["solve", *arguments])
    return capsys.readouterr().out


def test_each_move_gets_its_value(capsys):
    result = json.loads(solve(capsys, "tic_tac_toe", "b2", "--json"))
    assert {move["move"] for move in result["moves"] if move["result"] == "draw"} == {
        *("a1", "c1", "a3", "c3")
    }
    assert (result["value"], result["player"], len(result["line"].split())) == (0, 1, 8)


@pytest.mark.parametrize(
    ("game", "position", "move", "value"),
    [
        ("tic_tac_toe:rows=3,columns=4", "b2 a1 c2 d1", None, 8),
        ("connect_four:rows=2,columns=11,connect=3", "10 1 11 1", "9", 9),
        ("othello:size=4", "-OXX" + "X" * 12 + " X", "a1", 16),
    ],
)
def test_other_sizes_are_solved(capsys, game, position, move, value):
    result = json.loads(solve(capsys, game, position, "--json"))
    assert (result["value"], result["move"]) == (value, move or result["move"])


def test_the_table_is_best_first(capsys):
    lines = solve(capsys, "connect_four", "5554224333234511764415115").splitlines()
    assert lines[11].split()[1:] == ["+4", "win"]
    assert lines[-2].startswith("best line: " + lines[11].split()[0])


@pytest.mark.parametrize("gap", ["", " "])
def test_an_othello_diagram_may_start_with_a_dash(capsys, gap):
    result = json.loads(solve(capsys, "othello", "-O" + "X" * 62 + gap + "X", "--json"))
    assert (result["move"], result["value"]) == ("a1", 64)


@pytest.mark.parametrize(
    ("last", "player", "said"),
    [
        ("-3", 1, "-3 is no move, and is taken for the score"),
        ("0", 1, "0 is no move, and is taken for the score"),
    ],
)
def test_a_score_after_the_moves_is_never_read_silently(capsys, last, player, said):
    main(["solve", "connect_four", f"5554224333234511764415115 {last}", "--json"])
    printed = capsys.readouterr()
    assert json.loads(printed.out)["player"] == player
    assert said in printed.err


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (
            ["dice"],
            "dice has no solver; valid choices: othello, connect_four, tic_tac_toe, isolation",
        ),
        (["connect_four", "1212121"], "the game is over (X wins)"),
        (["connect_four", "1111111"], "move 7 of '1111111': 1 is illegal"),
        (["connect_four", "48"], "'8' is not a move"),
        (["othello", "-" * 64 + "X"], "cannot arise"),
    ],
)
def test_a_mistake_is_one_line(capsys, arguments, cause):
    with pytest.raises(SystemExit) as stop:
        solve(capsys, *arguments)
    (line,) = capsys.readouterr().err.splitlines()
    assert stop.value.code == 2
    assert cause in line


@pytest.mark.slow
@pytest.mark.parametrize("game", ["connect_four", "othello"])
def test_a_long_solve_shows_progress_and_stops_on_ctrl_c(game):
    with subprocess.Popen(
        [sys.executable, "-m", "plyground", "solve", game],
        stderr=subprocess.PIPE,
        text=True,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.default_int_handler),
    ) as process:
        try:
            assert any("nodes on this one" in line for line in process.stderr)
            process.send_signal(signal.SIGINT)
            assert process.wait(10) == 130
            assert "interrupted; solved so far" in process.stderr.read()
        finally:
            process.kill()
