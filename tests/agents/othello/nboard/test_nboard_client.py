import shlex
import sys

import pytest

import plyground
from plyground import PlygroundError
from plyground.envs.board_rules import PASS
from plyground.support.spec import format_spec
from tests.players import assert_ended, without_timings
from tests.positions import random_state, view

GAME = plyground.make_game("othello")
START = f"(;GM[Othello]TY[8]BO[8 {'-' * 27}O*------*O{'-' * 27} *]"
# Answers `go` with its first argument, and logs its process and every command.
ENGINE = """
import os, sys, time
print("===== an engine =====", "=== A1", sep="\\r\\n", flush=True)
with open(sys.argv[2], "a", buffering=1) as log:
    print("process", os.getpid(), file=log)
    for line in sys.stdin:
        log.write(line)
        reply = "status idle"
        if line.startswith("ping"):
            reply = "pong 0\\r\\n=== H8\\r\\n" + line.strip().replace("ping", "pong")
        if line.startswith("go"):
            reply = sys.argv[1]
            if reply == "hang":
                time.sleep(600)
            if reply == "crash":
                sys.exit("out of memory")
        print("nodestats 1 0.1", reply, sep="\\r\\n", end="\\r\\n", flush=True)
"""


def engine(reply, log, **options):
    command = shlex.join([sys.executable, "-S", "-c", ENGINE, reply, str(log)])
    return format_spec("nboard", {"command": command, **options})


@pytest.mark.parametrize("reply", ["=== D3", "=== d3/-1.50/0.2", "=== D3 -1.50 0.2"])
def test_the_engine_hears_the_game_once_and_then_each_move(tmp_path, reply):
    agent = plyground.make_agent(engine(reply, tmp_path / "log", depth=7), GAME)
    state = GAME.initial_state()
    agent.reset()
    for moves in ("f5 f6", "d3 c5"):
        for action in map(GAME.parse_action, moves.split()):
            agent.observe(state.player, action)
            state = state.play(action)
        assert agent.act(*view(state)) == GAME.parse_action("d3")
    agent.close()
    assert (tmp_path / "log").read_text().splitlines()[1:] == [
        *["nboard 2", "set depth 7", "ping 1", f"set game {START}B[F5]W[F6];)", "ping 2", "go"],
        *["move D3", "move C5", "ping 3", "go", "quit"],
    ]


@pytest.mark.parametrize(("name", "depths"), [("NTest", ["set depth 12"]), ("Plyground", [])])
def test_an_engine_is_given_a_depth_unless_its_spec_has_one(tmp_path, name, depths):
    spec = engine("=== D3", tmp_path / "log").replace("===== an engine =====", f"set myname {name}")
    agent = plyground.make_agent(spec, GAME)
    agent.act(*view(GAME.initial_state()))
    agent.close()
    before_go = (tmp_path / "log").read_text().partition("go\n")[0]
    assert [line for line in before_go.splitlines() if "depth" in line] == depths


def test_it_can_be_shown_any_position(tmp_path):
    agent = plyground.make_agent(engine("=== D3", tmp_path / "log"), GAME)
    state = random_state(GAME, 21, 0)
    agent.act(*view(state))
    agent.close()
    (sent,) = [line for line in (tmp_path / "log").read_text().splitlines() if "set game" in line]
    squares = [
        "*" if own else "O" if other else "-" for own, other in view(state)[0].reshape(64, 2)
    ]
    assert sent == f"set game (;GM[Othello]TY[8]BO[8 {''.join(squares)} *];)"


@pytest.mark.parametrize(
    ("reply", "fault", "reason"),
    [
        ("=== Z9/1/1", "illegal", "answered 'Z9'"),
        ("=== A1", "illegal", "played the illegal move a1"),
        ("=== PA", "illegal", "played the illegal move pass"),
        ("what?", "timeout", "no answer to 'go' within 0.5 s"),
        ("hang", "timeout", "no answer to 'go' within 0.5 s"),
        ("crash", "died", "exit status 1: out of memory"),
    ],
)
def test_a_failing_engine_forfeits_and_is_ended(tmp_path, reply, fault, reason):
    log = tmp_path / "log"
    spec = engine(reply, log, timeout=0.5 if fault == "timeout" else 30)
    result = plyground.match("othello", spec, "random", games=2, opening_plies=0, workers=2)
    (forfeits,) = result.forfeits
    assert (forfeits.fault, forfeits.games) == (fault, 2)
    assert reason in forfeits.reason
    assert_ended([line[8:] for line in log.read_text().splitlines() if line.startswith("process")])


@pytest.mark.parametrize(
    ("game", "spec", "message"),
    [
        ("othello", "nboard:command=no-such-engine", "no program to run"),
        ("othello", "nboard:command=true,depth=0", "depth must be"),
        ("othello", "nboard:command=true", "cannot start: the engine ended at 'ping 1'"),
        ("othello:size=6", "nboard:command=true", "does not suit othello:size=6"),
    ],
)
def test_an_engine_that_cannot_start_is_named(game, spec, message):
    with pytest.raises(PlygroundError, match=message):
        plyground.match(game, spec, "random", games=2)


@pytest.mark.slow
def test_our_client_plays_our_server_through_whole_games_with_passes(tmp_path):
    path = tmp_path / "games.jsonl"
    command = shlex.join([sys.executable, "-m", "plyground", "nboard", "alphabeta", "--seed", "1"])
    spec = format_spec("nboard", {"command": command, "depth": 1, "timeout": 300})
    result = plyground.match("othello", spec, "random", games=40, workers=1, seed=0, record=path)
    assert not result.forfeits
    assert result.score > 0.6
    passers = {
        line["players"][ply % 2]
        for line in without_timings(path)[1:]
        for ply, action in enumerate(line["actions"])
        if action == PASS
    }
    assert passers == {spec, "random"}
