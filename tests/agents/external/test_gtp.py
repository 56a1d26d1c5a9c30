import shlex
import sys
from pathlib import Path

import pytest

import plyground
from plyground import PlygroundError
from plyground.envs.board_rules import PASS
from plyground.support.spec import format_spec
from tests.players import assert_ended, without_timings

RHINO = Path("/usr/games/gtp-rhino")
# Answers `genmove` by running its first argument, and logs its process and every command.
ENGINE = """
import os, sys, time
with open(sys.argv[2], "a", buffering=1) as log:
    print("process", os.getpid(), file=log)
    for line in sys.stdin:
        log.write(line)
        reply = "= "
        if line.startswith("genmove"):
            reply = sys.argv[1]
            if reply == "hang":
                time.sleep(600)
            if reply == "crash":
                sys.exit("out of memory")
        print("some chatter", reply, "", sep="\\r\\n", end="\\r\\n", flush=True)
"""


def engine(reply, log, **options):
    command = shlex.join([sys.executable, "-S", "-c", ENGINE, reply, str(log)])
    return format_spec("gtp", {"command": command, **options})


def test_the_engine_hears_each_move_once(tmp_path):
    agent = plyground.make_agent(engine("= D3", tmp_path / "log"), "othello")
    state = agent.game.initial_state()
    agent.reset()
    for move in ("d3", "c5"):
        if move == "d3":
            assert agent.act(state.observation(), state.action_mask()) == 19
        agent.observe(state.player, agent.game.parse_action(move))
        state = state.play(agent.game.parse_action(move))
    agent.act(state.observation(), state.action_mask())
    with pytest.raises(PlygroundError, match="cannot be shown a position"):
        agent.act(state.observation(1), state.action_mask())
    agent.close()
    assert (tmp_path / "log").read_text().splitlines()[1:] == [
        *["boardsize 8", "clear_board", "genmove black", "play white c5", "genmove black", "quit"]
    ]


@pytest.mark.parametrize(
    ("reply", "fault", "reason"),
    [
        ("= resign", "resigned", "resigned"),
        ("= z99", "illegal", "answered 'z99'"),
        ("= a1", "illegal", "played the illegal move a1"),
        ("? no idea", "error", "no idea"),
        ("hang", "timeout", "within 0.5 s"),
        ("crash", "died", "exit status 1: out of memory"),
    ],
)
def test_a_failing_engine_forfeits_and_is_ended(tmp_path, reply, fault, reason):
    log = tmp_path / "log"
    spec = engine(reply, log, timeout=0.5 if reply == "hang" else 30)
    result = plyground.match("othello", spec, "random", games=4, opening_plies=0, workers=2)
    (forfeits,) = result.forfeits
    assert (forfeits.fault, forfeits.games) == (fault, 4)
    assert reason in forfeits.reason
    assert_ended([line[8:] for line in log.read_text().splitlines() if line.startswith("process")])


@pytest.mark.parametrize(
    ("spec", "message"),
    [
        ("gtp", "needs the option command="),
        ("gtp:command=no-such-engine", "no program to run"),
        ("gtp:command=a 'b", "cannot read the command"),
        ("gtp:command=true", "cannot start: the engine ended at 'boardsize 8'"),
    ],
)
def test_an_engine_that_cannot_start_is_named(spec, message):
    with pytest.raises(PlygroundError, match=message):
        plyground.match("othello", spec, "random", games=2)


def script(path, text):
    path.parent.mkdir(exist_ok=True)
    path.write_text(f"#!/bin/sh\n{text}\n")
    path.chmod(0o755)
    return path


def answering(on_genmove):
    reply = f'[ "$word" = genmove ] && {{ {on_genmove}; continue; }}; printf "=\\n\\n"'
    return f"while read -r word rest; do {reply}; done"


def says(move):
    return answering(f'printf "={move}\\n\\n"')


def first_move(spec):
    agent = plyground.make_agent(spec, "othello")
    state = agent.game.initial_state()
    try:
        return agent.game.format_action(agent.act(state.observation(), state.action_mask()))
    finally:
        agent.close()


@pytest.mark.parametrize(
    "banner",
    [
        "=====\nmy engine\n=====\n",
        "=== Mine ===",
        "= Mine =\n\n= by me =\n",
        "= Mine 1.0\n",
        "???\n",
    ],
)
def test_a_banner_is_no_reply(tmp_path, banner):
    path = script(tmp_path / "engine", f"echo '{banner}'\n{says('D3')}")
    assert first_move(f"gtp:command={path},timeout=10") == "d3"


@pytest.mark.parametrize("status", [9, 0])
def test_an_engine_that_leaves_a_child_behind_has_died(tmp_path, status):
    path = script(tmp_path / "engine", f"sleep 100 &\n{answering(f'exit {status}')}")
    with pytest.raises(PlygroundError, match=f"ended at 'genmove black' with exit status {status}"):
        first_move(f"gtp:command={path},timeout=10")


def test_a_launcher_may_end_before_its_engine_answers(tmp_path):
    path = script(tmp_path / "engine", f"exec 3<&0\n(sleep 0.3; {says(' d3')}) <&3 &")
    assert first_move(f"gtp:command={path},timeout=10") == "d3"


def test_a_path_with_a_space_never_runs_another_program(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    script(tmp_path / "bot v2" / "run", says("c4"))
    assert first_move('gtp:command="./bot v2/run"') == "c4"
    script(tmp_path / "bot", says("d3"))
    for spec in ('gtp:command="./bot v2/run"', "gtp:command=./bot v2/run --level 2"):
        with pytest.raises(PlygroundError, match=r"ambiguous, as \./bot and \./bot v2/run"):
            first_move(spec)
    assert first_move("gtp:command='./bot v2/run'") == "c4"
    assert first_move("gtp:command='./bot' v2/run") == "d3"


@pytest.mark.skipif(not RHINO.exists(), reason="Debian's grhino is not installed")
def test_grhino_plays_whole_games_with_passes_on_both_sides(tmp_path):
    path, spec = tmp_path / "games.jsonl", f"gtp:command={RHINO} -b 0 -l 1"
    result = plyground.match("othello", spec, "random", games=60, workers=2, record=path)
    assert not result.forfeits
    assert result.score > 0.8
    passers = {
        line["players"][ply % 2]
        for line in without_timings(path)[1:]
        for ply, action in enumerate(line["actions"])
        if action == PASS
    }
    assert passers == {spec, "random"}
