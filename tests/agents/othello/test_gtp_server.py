import io
import random
import re
import shlex
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import plyground
from plyground.agents.othello.gtp_server import GtpServer
from plyground.agents.search.budget import UNLIMITED
from plyground.agents.search.clock import Clock
from plyground.agents.search.searcher import Searcher
from plyground.cli.main import main
from plyground.envs.board_rules import PASS
from plyground.support.spec import format_spec
from tests.conftest import ROOT
from tests.envs.playthroughs import random_game

RHINO = Path("/usr/games/gtp-rhino")
OTHELLO = plyground.make_game("othello")
COLOURS = ("black", "white")
needs_rhino = pytest.mark.skipif(not RHINO.exists(), reason="Debian's grhino is not installed")


def serve(agent="random", seed=0):
    server = GtpServer(plyground.make_agent(agent, OTHELLO), seed)
    return lambda line: server.answer(line).rstrip()


def plays(actions, passes=True):
    return [
        f"play {COLOURS[ply % 2]} {OTHELLO.format_action(action)}"
        for ply, action in enumerate(actions)
        if passes or action != PASS
    ]


@pytest.fixture(scope="module")
def games():
    return [[action for action, _ in random_game(OTHELLO, seed)][1:] for seed in range(16)]


@pytest.fixture
def with_a_pass(games):
    return next(actions for actions in games if PASS in actions)


class FirstMove(plyground.Agent):
    """Follows the game through `observe` alone, and chatters."""

    def reset(self, seed=None):
        self.state = OTHELLO.initial_state()

    def observe(self, player, action):
        assert player == self.state.player
        self.state = self.state.play(action)

    def act(self, observation, action_mask):
        print("thinking")
        assert np.array_equal(observation, self.state.observation())
        return self.state.legal_actions()[0]


@pytest.mark.parametrize(
    ("line", "reply"),
    [
        ("protocol_version", "= 2"),
        ("17 name # who?\r\n", "=17 Plyground"),
        ("\ufeff\t known_command\x00 \t undo", "= true"),
        ("known_command answer", "= false"),
        ("version", f"= {plyground.__version__} (random)"),
        ("list_games", "= Othello"),
        ("set_game Othello", "="),
        ("set_game Go", "? unsupported game"),
        ("  # only a comment", ""),
        ("4 fly", "?4 unknown command"),
        ("4", "?4 unknown command"),
        ("boardsize 19", "? unacceptable size"),
        ("komi -6.5", "="),
        ("play B F5", "="),
        ("play black a1", "? illegal move"),
        ("play black pass", "? illegal move"),
        ("play white f4", "? illegal move"),
        ("genmove white", "? it is the other player's turn"),
        ("undo", "? cannot undo"),
        ("final_score", "? cannot score"),
        *(
            (line, "? syntax error")
            for line in [
                *["play red f5", "play b i9", "play b", "name now", "boardsize x", "komi nan"],
                *["time_settings -1 0 0", "time_left b 1"],
            ]
        ),
    ],
)
def test_a_command_on_a_new_board(line, reply):
    assert serve()(line) == reply


def test_every_command_that_is_listed_is_in_the_manual():
    text = (ROOT / "docs" / "engines.md").read_text(encoding="utf-8")
    names = serve()("list_commands").split()[1:]
    assert {"quit", "boardsize", "clear_board", "komi", "play", "genmove"} < set(names)
    assert [name for name in names if not re.search(f"`{name}[ `]", text)] == []


@pytest.mark.parametrize("passes", [True, False])
def test_a_game_is_played_and_taken_back(with_a_pass, passes):
    ask, boards = serve(), []
    for command in plays(with_a_pass, passes):
        boards.append(ask("showboard"))
        assert ask(command) == "="
    end = OTHELLO.parse_position(OTHELLO.format_moves(with_a_pass))
    assert ask("showboard") == f"= \n{end}"
    closing = ["genmove black", "play white pass", "play black a1", "undo", "undo"]
    assert list(map(ask, closing)) == ["= pass", "=", "? illegal move", "=", "="]
    while boards:
        assert (ask("undo"), ask("showboard")) == ("=", boards.pop())
    assert ask("undo") == "? cannot undo"


def test_a_forced_pass_may_be_asked_for_or_skipped(with_a_pass):
    ask, ply = serve(FirstMove()), with_a_pass.index(PASS)
    for command in plays(with_a_pass[:ply]):
        ask(command)
    passer, other = COLOURS[ply % 2], COLOURS[1 - ply % 2]
    skipping = ask(f"reg_genmove {other}")
    assert re.fullmatch("= [A-H][1-8]", skipping)
    assert (ask(f"genmove {passer}"), ask(f"genmove {other}")) == ("= pass", skipping)


def test_an_agent_with_state_stays_in_step_through_undo_and_new_games():
    ask, rng, plies = serve(FirstMove()), random.Random(0), 0
    for _ in range(300):
        command = rng.choices(["genmove", "undo", "clear_board"], [20, 8 * bool(plies), 1])[0]
        colour = COLOURS[plies % 2] if command == "genmove" else ""
        assert ask(f"{command} {colour}").startswith("=")
        plies = {"genmove": plies + 1, "undo": plies - 1, "clear_board": 0}[command]


def test_the_seed_decides_the_games_and_each_game_differs():
    def two_games(seed):
        ask = serve(seed=seed)
        game = ["clear_board", *[f"genmove {colour}" for colour in COLOURS] * 5]
        return list(map(ask, game)), list(map(ask, game))

    first, second = two_games(1)
    assert first != second
    assert two_games(1) == (first, second) != two_games(2)


@pytest.mark.parametrize(
    ("act", "reason"), [(lambda *_: 1 / 0, "ZeroDivisionError"), (lambda *_: 0, "illegal move a1")]
)
def test_an_agent_that_fails_leaves_the_board_as_it_was(act, reason):
    ask = serve(type("Faulty", (plyground.Agent,), {"act": act})())
    assert re.match(rf"\? the agent failed: .*{reason}", ask("genmove black"))
    assert ask("play black f5") == "="


@pytest.mark.parametrize(
    ("spec", "commands", "seconds"),
    [
        ("time=5", [], 5),
        ("time=5", ["time_settings 300 0 0"], 8.99),
        ("time=5", ["time_settings 300 0 0", "time_left black 30 0", "time_left w 9 0"], 0.89),
        ("time=5", ["time_settings 300 0 0", "time_left black 30 0", "clear_board"], 8.99),
        ("time=5", ["time_settings 0 20 10"], 1.79),
        ("time=5", ["time_settings 0 20 10", "time_left b 3 3"], 0.89),
        ("time=5", ["time_left b -2 0"], 0.0001),
        ("time=5", ["time_settings 300 0 0", "reg_genmove b", "time_settings 0 1 0"], 5),
        ("time=5", ["time_settings 0 0 0"], 5),
        ("time=5", ["time_settings 0 1 0", "time_left b 0 0"], 5),
        ("depth=2", ["time_settings 300 0 0"], UNLIMITED / 1e9),
    ],
)
def test_time_settings_replace_an_agents_own_time(spec, commands, seconds, monkeypatch):
    given = []
    monkeypatch.setattr(
        Searcher, "act", lambda agent, *_: given.append(agent.policy.budget.max_nanoseconds) or 19
    )
    ask = serve(f"alphabeta:{spec}")
    assert all(ask(command).startswith("=") for command in [*commands, "genmove black"])
    assert given[-1] / 1e9 == pytest.approx(seconds)


def test_an_agent_s_own_clock_is_wound_for_each_game_and_gives_way_to_time_settings(monkeypatch):
    given = []

    def search(agent, boards, masks, seeds, actions, costs):
        given.append(agent.budget.max_nanoseconds / 1e9)
        actions[:] = masks.argmax(axis=1)
        return -1

    monkeypatch.setattr(Searcher, "_search", search)
    monkeypatch.setattr(Clock, "spend", lambda clock, _: setattr(clock, "seconds", 1))
    ask = serve("best:clock=300,book=false")
    for commands in (["genmove b", "genmove w"], ["genmove b"], ["time_left b 30 0", "genmove b"]):
        assert all(ask(command).startswith("=") for command in ["clear_board", *commands])
    first, hurried, next_game, controlled = given
    assert hurried < 0.1 < controlled < 2 < first == next_game


@pytest.mark.parametrize(("main_time", "period", "stones"), [(60, 0, 0), (10, 5, 4), (0, 1, 1)])
def test_spending_every_allowance_never_loses_on_time(main_time, period, stones):
    clock, left, owed, spent = Clock(main_time, period, stones, lag=0.01), main_time, None, 0
    for moves_left in range(30, 0, -1):
        seconds = clock.allowance(moves_left) + 0.01
        clock.spend(seconds)
        left, spent = left - seconds, spent + seconds
        if owed is None and left < 0 and stones:
            left, owed = left + period, stones
        assert left >= 0
        if owed is not None:
            left, owed = (period, stones) if owed == 1 else (left, owed - 1)
    assert spent > 0.85 * (main_time + (30 // stones - 1) * period if stones else main_time)


def test_the_command_writes_replies_and_nothing_else(monkeypatch, capsys):
    script = b"1 genmove b\r\n\r\n\xff\xfe\n2 quit\n3 name\n"
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(script)))
    main(["gtp", f"python:class={__name__}.FirstMove"])
    assert capsys.readouterr() == ("=1 D3\n\n? unknown command\n\n=2 \n\n", "thinking\n")


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [(["greedy"], "does not suit othello"), (["human"], "cannot be"), (["--seed", "-1"], "seed")],
)
def test_a_mistake_on_the_command_line_gets_one_line(arguments, cause, capsys):
    with pytest.raises(SystemExit, match="2"):
        main(["gtp", *arguments])
    assert re.fullmatch(f"error: .*{cause}.*\n", capsys.readouterr().err)


def test_an_agent_plays_the_same_games_through_our_own_client(monkeypatch):
    monkeypatch.chdir(ROOT)
    direct = f"python:class={__name__}.FirstMove"
    served = format_spec(
        "gtp", {"command": shlex.join([sys.executable, "-m", "plyground", "gtp", direct])}
    )
    results = [
        plyground.match("othello", agent, "random", games=20, workers=1)
        for agent in (FirstMove(), served)
    ]
    assert not results[1].forfeits
    assert len({(each.pentanomial, each.by_seat) for each in results}) == 1


@needs_rhino
def test_grhino_gives_the_same_answers(games):
    wipe_out = OTHELLO.parse_moves("d3c3b3d2e1d6d7e3f4")
    script = []
    for actions in [wipe_out, *games]:
        script += ["boardsize 8", "clear_board", *plays(actions, passes=False), "final_score"]
        script += ["undo", "final_score", script[-2], "final_score"]
    done = subprocess.run(
        [RHINO], input="\n".join([*script, "quit\n"]), capture_output=True, text=True
    )
    theirs = [reply.strip() for reply in done.stdout.split("\n\n")]
    assert list(map(serve(), script)) == theirs[: len(script)]
