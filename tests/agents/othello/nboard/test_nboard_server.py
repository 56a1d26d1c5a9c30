import contextlib
import io
import queue
import re
import threading

import pytest

import plyground
from plyground.agents.othello.nboard.server import NBoardServer
from plyground.envs.board_rules import PASS
from tests.positions import naive_minimax, random_state

GAME = plyground.make_game("othello")
ROWS = "-------- -------- -------- ---O*--- ---*O--- -------- -------- --------"
OPENING = f"(;GM[Othello]PC[NBoard]PB[Ann]PW[Bo]RE[?]TI[5:00]TY[8]BO[8 {ROWS} *]"


class Gui(io.TextIOBase):
    """The server's two pipes."""

    def __init__(self):
        self.commands, self.replies = queue.SimpleQueue(), queue.SimpleQueue()

    def write(self, text):
        if text.strip():
            self.replies.put(text)

    def say(self, *lines):
        for line in lines:
            self.commands.put(f"{line}\r\n")

    def ask(self, *lines):
        self.say(*lines)
        return self.replies.get(timeout=300)


@contextlib.contextmanager
def connect(agent):
    gui = Gui()
    server = NBoardServer(plyground.make_agent(agent, GAME), 0, gui)
    thread = threading.Thread(target=server.serve, args=(iter(gui.commands.get, None),))
    thread.start()
    try:
        yield gui
        assert gui.ask("ping 99") == "pong 99"
    finally:
        gui.say("quit")
        thread.join()


def set_up(state):
    squares = [
        "O" if own else "*" if other else "-" for own, other in state.observation().reshape(64, 2)
    ]
    return f"set game (;GM[Othello]TY[8]BO[8 {''.join(squares)} O];)"


class Lowest(plyground.Agent):
    def reset(self, seed=None):
        self.heard = []

    def observe(self, player, action):
        self.heard.append((player, GAME.format_action(action)))

    def act(self, observation, action_mask):
        return action_mask.argmax()


def test_a_session_as_the_gui_holds_it():
    agent = Lowest()
    with connect(agent) as gui:
        assert gui.ask("nboard 2") == "set myname Plyground"
        game = f"set game {OPENING}B[f5//0.1]W[F6/-2.00/1];)"
        assert gui.ask("set depth 4", "set contempt 0", "", "analyze", game, "ping 1") == "pong 1"
        assert gui.ask("go") == gui.ask("go") == "=== D3"
        assert gui.ask("move D3/0.00/0.5", "go") == "=== C3"
        assert agent.heard == [(0, "f5"), (1, "f6"), (0, "d3")]
        assert gui.ask(f"set game {OPENING}B[f5];)", "go") == "=== F4"
        assert agent.heard == [(0, "f5")]
        assert gui.ask("learn") == "learned"
        assert "gives no hints" in gui.ask("hint 1")


@pytest.mark.parametrize("moves", ["f5 d6 c3", "F5D6C3", "f5/0.5/1e-05 d6 -1.5 0.2, c3//3"])
def test_every_move_of_a_line_is_played(moves):
    agent = Lowest()
    with connect(agent) as gui:
        gui.ask(f"move {moves}", "go")
    assert agent.heard == [(0, "f5"), (1, "d6"), (0, "c3")]


@pytest.mark.parametrize(
    "line",
    [
        "move d6 c3 a1",
        *["move", "move Z9", "move A1", "move PA", "move \x00\ufffd", "set depth 0", "hint many"],
        *[
            "set game",
            "set game nonsense",
            f"set game {OPENING}B[f5]",
            f"set game {OPENING}W[f5];)",
        ],
        *[f"set game {OPENING}B[f5]W[a1];)", "set game (;GM[Othello]TY[10]BO[10 -- *];)"],
    ],
)
def test_a_malformed_command_is_reported_and_changes_nothing(line):
    with connect(Lowest()) as gui:
        assert re.match(r"status [a-z ]+ was refused: \S", gui.ask("move F5", line))
        assert gui.ask("go") == "=== F4"


def test_a_pass_is_played_and_answered():
    states = (random_state(GAME, 57, seed) for seed in range(1000))
    state = next(each for each in states if each.legal_actions() == [PASS])
    with connect(Lowest()) as gui:
        assert gui.ask(set_up(state), "go") == "=== PA"
        lowest = GAME.format_action(state.play(PASS).legal_actions()[0])
        assert gui.ask("move PA", "go") == f"=== {lowest.upper()}"


def test_hints_are_the_best_moves_in_order_with_their_exact_scores():
    def discs(end, player):
        return GAME.score(end) * (1 if player == end.player else -1)

    state = next(
        s for s in (random_state(GAME, 53, n) for n in range(99)) if len(s.legal_actions()) > 3
    )
    scores = {a: -naive_minimax(state.play(a), 99, discs) for a in state.legal_actions()}
    with connect("best:time=100") as gui:
        hints = [gui.ask(set_up(state), "hint 3").split(), gui.ask().split(), gui.ask().split()]
        assert [float(hint[2]) for hint in hints] == sorted(scores.values())[:-4:-1]
        for word, line, value, *rest in hints:
            assert (word, rest) == ("search", ["0", "100%"])
            assert scores.pop(GAME.parse_action(line[:2])) == float(value)
        assert re.fullmatch(rf"=== [A-H][1-8]/{hints[0][2]}/[0-9.]+", gui.ask("go"))


def test_the_gui_sets_the_depth_and_ping_stops_a_search():
    with connect("alphabeta:depth=2") as gui:
        assert re.fullmatch(r"search ([A-H][1-8]){3} \S+ 0 3", gui.ask("set depth 3", "hint 1"))
        gui.say("set depth 60", "hint 4", "go")
        threading.Event().wait(0.2)
        assert gui.ask("ping 1") == "pong 1"
        assert gui.ask("set depth 1", "hint 1").endswith(" 0 1")


def test_ping_is_answered_while_an_agent_that_cannot_be_stopped_thinks():
    thinking, released = threading.Event(), threading.Event()

    class Slow(Lowest):
        def act(self, observation, action_mask):
            thinking.set()
            released.wait()
            return super().act(observation, action_mask)

    with connect(Slow()) as gui:
        gui.say("go")
        thinking.wait()
        assert gui.ask("ping 1") == "pong 1"
        released.set()
        assert gui.ask("move F5", "go") == "=== F4"


def test_an_agent_that_fails_is_reported():
    class Faulty(Lowest):
        def act(self, observation, action_mask):
            return 1 // len(self.heard) - 1

    with connect(Faulty()) as gui:
        assert gui.ask("go").startswith("status the agent failed: raised ZeroDivisionError")
        assert gui.ask("move F5", "go") == "status the agent failed: played the illegal move a1"


def test_a_script_that_ends_with_go_gets_its_answer():
    replies = io.StringIO()
    NBoardServer(plyground.make_agent(Lowest(), GAME), 0, replies).serve(["go\n"])
    assert replies.getvalue() == "=== D3\n"
