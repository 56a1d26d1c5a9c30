"""An Othello agent as an engine of the Go Text Protocol, version 2."""

import dataclasses
import inspect
import math
import re
import time
from collections.abc import Callable
from typing import cast

from plyground.agents.agent import Agent
from plyground.agents.external.engine import Move
from plyground.agents.external.served import ServedAgent
from plyground.agents.process_agent import AgentError
from plyground.agents.search.clock import Clock
from plyground.agents.search.searcher import Searcher
from plyground.envs.board_game import BoardGame
from plyground.envs.board_rules import PASS
from plyground.envs.state import State
from plyground.support import version as release
from plyground.support.errors import PlygroundError

# What each move loses in the pipes and the controller.
_LAG = 0.01
_SEATS = {"b": 0, "black": 0, "w": 1, "white": 1}
_GAME, _SIDE = "Othello", 8
_CONTROL_CHARACTERS = re.compile(r"[\x00-\x08\x0a-\x1f\x7f\ufeff]")
_MOST_SECONDS = 10**7


class _CommandError(Exception):
    """The text of a `?` reply. Where the protocol has words for a failure, they are used."""


class GtpServer:
    """Each method `do_NAME` is the command NAME, and takes its arguments as text.

    Args:
        seed: Decides the agent's chance in each game.
    """

    def __init__(self, agent: Agent, seed: int | None) -> None:
        self.has_quit = False
        self._agent, self._game = agent, cast(BoardGame, agent.game)
        self._commands: dict[str, Callable[..., str | None]] = {
            name.removeprefix("do_"): getattr(self, name)
            for name in vars(GtpServer)
            if name.startswith("do_")
        }
        # For each command that `undo` would take back: the moves until then, and their state.
        self._history: list[tuple[list[Move], State]] = [([], self._game.initial_state())]
        self._served = ServedAgent(agent, seed)
        self._time_settings: Clock | None = None
        self._is_unlimited = False
        self._clocks: dict[int, Clock] = {}

    def answer(self, line: str) -> str:
        """The whole reply to a line of input; nothing for an empty line or a comment."""
        words = _CONTROL_CHARACTERS.sub("", line).partition("#")[0].split()
        if not words:
            return ""
        number = words.pop(0) if re.fullmatch("[0-9]+", words[0]) else ""
        try:
            return f"={number} {self._obey(*words) or ''}\n\n"
        except _CommandError as error:
            return f"?{number} {error}\n\n"

    def _obey(self, name: str = "", *arguments: str) -> str | None:
        command = self._commands.get(name)
        if command is None:
            raise _CommandError("unknown command")
        if len(arguments) != len(inspect.signature(command).parameters):
            raise _CommandError("syntax error")
        return command(*arguments)

    def do_protocol_version(self) -> str:
        return "2"

    def do_name(self) -> str:
        return "Plyground"

    def do_version(self) -> str:
        return f"{release.VERSION} ({' '.join(self._agent.name.split())})"

    def do_known_command(self, name: str) -> str:
        return str(name in self._commands).lower()

    def do_list_commands(self) -> str:
        return "\n".join(self._commands)

    def do_quit(self) -> None:
        self.has_quit = True

    def do_list_games(self) -> str:
        return _GAME

    def do_set_game(self, name: str) -> None:
        if name.lower() not in (_GAME.lower(), "reversi"):
            raise _CommandError("unsupported game")

    def do_boardsize(self, size: str) -> None:
        if _number(size) != _SIDE:
            raise _CommandError("unacceptable size")
        self.do_clear_board()

    def do_clear_board(self) -> None:
        # Clearing a board that is clear starts no further game.
        if self._served.has_moved or len(self._history) > 1:
            self._served.next_game()
        del self._history[1:]
        self._wind_clocks()

    def do_komi(self, komi: str) -> None:
        """Othello has none, but the protocol lets no engine refuse it."""
        _number(komi, low=-math.inf)

    def do_play(self, colour: str, vertex: str) -> None:
        seat = _seat(colour)
        try:
            action = self._game.parse_action(vertex)
        except PlygroundError:
            raise _CommandError("syntax error") from None
        moves, state = self._turn_of(seat, "illegal move")
        if action not in (state.legal_actions() or [PASS]):
            raise _CommandError("illegal move")
        self._record(moves, state, action)

    def do_genmove(self, colour: str) -> str:
        return self._generate(_seat(colour), plays=True)

    def do_reg_genmove(self, colour: str) -> str:
        return self._generate(_seat(colour), plays=False)

    def do_undo(self) -> None:
        if len(self._history) == 1:
            raise _CommandError("cannot undo")
        self._history.pop()

    def do_showboard(self) -> str:
        return f"\n{self._history[-1][1]}"

    def do_final_score(self) -> str:
        state = self._history[-1][1]
        if not state.is_over:
            raise _CommandError("cannot score")
        lead = self._game.score(state) * (-1 if state.player else 1)
        return f"{'B' if lead > 0 else 'W'}+{abs(lead)}" if lead else "0"

    def do_time_settings(self, main: str, period: str, stones: str) -> None:
        clock = Clock(_number(main), _number(period), int(_number(stones)), lag=_LAG)
        self._is_unlimited = not clock.period_stones if clock.period_seconds else not clock.seconds
        self._time_settings = None if self._is_unlimited else clock
        self._wind_clocks()

    def do_time_left(self, colour: str, seconds: str, stones: str) -> None:
        # Some controllers report a clock that has run below zero.
        seat, left, count = _seat(colour), _number(seconds, low=-math.inf), int(_number(stones))
        if not self._is_unlimited:
            clock = self._clocks.setdefault(seat, Clock(left, lag=_LAG))
            clock.seconds, clock.stones = max(left, 0), count

    def _wind_clocks(self) -> None:
        settings = self._time_settings
        self._clocks = {seat: dataclasses.replace(settings) for seat in (0, 1) if settings}

    def _turn_of(self, seat: int, refusal: str) -> tuple[list[Move], State]:
        """The game when it is this seat's turn, after a forced pass that was left out."""
        moves, state = self._history[-1]
        if state.is_over or state.player == seat:
            return moves, state
        if state.legal_actions() != [PASS]:
            raise _CommandError(refusal)
        return [*moves, (state.player, PASS)], state.play(PASS)

    def _record(self, moves: list[Move], state: State, action: int) -> None:
        """Controllers that end a game by two passes send them after it is over."""
        if not state.is_over:
            moves, state = [*moves, (state.player, action)], state.play(action)
        self._history.append((moves, state))

    def _generate(self, seat: int, plays: bool) -> str:
        started = time.monotonic()
        moves, state = self._turn_of(seat, "it is the other player's turn")
        clock, action = self._clocks.get(seat), PASS
        try:
            if state.legal_actions() not in ([], [PASS]):
                action = self._think(moves, state, clock)
        except AgentError as failure:
            if failure.fault == "resigned":
                return "resign"
            raise _CommandError(f"the agent failed: {failure}") from None
        if plays:
            self._record(moves, state, action)
            if clock:
                clock.spend(time.monotonic() - started)
        return "pass" if action == PASS else self._game.format_action(action).upper()

    def _think(self, moves: list[Move], state: State, clock: Clock | None) -> int:
        if not isinstance(self._agent, Searcher):
            return self._served.move(moves, state)
        with self._agent.timed_by(clock, state.observation()):
            return self._served.move(moves, state)


def _seat(colour: str) -> int:
    if colour.lower() not in _SEATS:
        raise _CommandError("syntax error")
    return _SEATS[colour.lower()]


def _number(text: str, low: float = 0) -> float:
    if not re.fullmatch(r"[-+]?([0-9]+\.?[0-9]*|\.[0-9]+)", text) or float(text) < low:
        raise _CommandError("syntax error")
    return min(float(text), _MOST_SECONDS)
