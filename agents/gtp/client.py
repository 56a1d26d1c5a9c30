"""`gtp:command=...`: an engine that speaks the Go Text Protocol."""

import contextlib
import os
import re
import shlex
import shutil
import subprocess
import tempfile
import time
from typing import IO

import numpy as np

from plyground.agents.process_agent import HANG_SECONDS, AgentError, ProcessAgent
from plyground.envs.arrays import Array
from plyground.envs.board_game import BoardGame
from plyground.support.errors import PlygroundError, check_number
from plyground.support.processes import Output, ProcessGroup, describe_exit

_COLOURS = ("black", "white")
# A reply starts a line with = or ?, and ends with an empty line. Anything before it is chatter,
# and so is a line of a banner, such as ===== or = Name =.
_REPLY = re.compile(rb"^([=?])(?![=?]|[^\n]*=[ \t]*\n)\d*(.*?)\n[ \t]*\n", re.DOTALL | re.MULTILINE)
_LONGEST_REPLY = 1 << 16
_SECONDS_TO_QUIT = 0.5


def split_command(command: str) -> list[str]:
    """The program and its arguments. A program's path may hold spaces, if that leaves no doubt."""
    ends = [space.start() for space in re.finditer(r"\s+|$", command)]
    try:
        readings = [_words(command)]
        readings += [
            [command[:end], *_words(command[end:])]
            for end in ends[1:]
            if shutil.which(os.path.expanduser(command[:end]))  # noqa: PTH111
        ]
    except ValueError as error:
        raise PlygroundError(f"cannot read the command {command!r}: {error}") from None
    # `Path` would drop the ./ that tells a file here from a program on the PATH.
    readings = [[os.path.expanduser(each[0]), *each[1:]] for each in readings if each]  # noqa: PTH111
    readings = [each for each in readings if shutil.which(each[0])]
    if not readings:
        raise PlygroundError(f"no program to run for the command {command!r}")
    if len(readings) > 1:
        raise PlygroundError(
            f"the command {command!r} is ambiguous, as {readings[0][0]} and {readings[1][0]} are "
            "both programs: put single quotes round the one that you mean"
        )
    return readings[0]


def _words(command: str) -> list[str]:
    """Where a backslash separates folders, it escapes nothing."""
    lexer = shlex.shlex(command, posix=True)
    lexer.whitespace_split, lexer.commenters = True, ""
    lexer.escape = lexer.escape.replace(os.sep, "")
    return list(lexer)


def _read_some(pipe: IO[bytes]) -> bytes:
    if not (received := pipe.read(_LONGEST_REPLY)):
        raise EOFError
    return received


class _Engine:
    """One running engine."""

    def __init__(self, group: ProcessGroup, command: list[str]) -> None:
        self._complaints = tempfile.TemporaryFile()  # noqa: SIM115
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": self._complaints}
        self._process = group.start(command, bufsize=0, **pipes)
        assert self._process.stdin is not None
        assert self._process.stdout is not None
        self._input, self._output = self._process.stdin, Output(self._process.stdout, _read_some)
        self._unread = b""
        self._outlived_a_reply = False
        # A banner that looks just like a reply puts every real one a command late.
        self._may_lag: bool | None = None

    def ask(self, command: str, seconds: float) -> tuple[bool, str]:
        """Whether the engine accepted the command, and what it said."""
        deadline = time.monotonic() + seconds
        with contextlib.suppress(OSError):
            self._input.write(f"{command}\n".encode())
        accepted, answer = self._reply(command, deadline, seconds)
        if self._may_lag is None:
            self._may_lag = bool(answer)
        elif self._may_lag and command.startswith("genmove"):
            self._may_lag = False
            if accepted and not answer:
                return self._reply(command, deadline, seconds)
        return accepted, answer

    def _reply(self, command: str, deadline: float, seconds: float) -> tuple[bool, str]:
        while (reply := _REPLY.search(self._unread)) is None:
            try:
                received = self._output.take(deadline, self._has_ended)
            except TimeoutError:
                reason = f"no answer to {command!r} within {seconds:g} s"
                raise AgentError("timeout", reason) from None
            except EOFError:
                reason = f"the engine ended at {command!r}{self._last_words()}"
                raise AgentError("died", reason) from None
            self._unread = self._unread[-_LONGEST_REPLY:] + received.replace(b"\r", b"")
        self._unread = self._unread[reply.end() :]
        self._outlived_a_reply = self._outlived_a_reply or self._process.poll() is None
        return reply[1] == b"=", reply[2].decode(errors="replace").strip()

    def _has_ended(self) -> bool:
        """A launcher that ends well at once is no engine."""
        status = self._process.poll()
        return status is not None and (status != 0 or self._outlived_a_reply)

    def _last_words(self) -> str:
        status = ""
        with contextlib.suppress(subprocess.TimeoutExpired):
            status = f" with {describe_exit(self._process.wait(_SECONDS_TO_QUIT))}"
        self._complaints.seek(max(self._complaints.seek(0, os.SEEK_END) - 200, 0))
        lines = self._complaints.read().decode(errors="replace").strip().splitlines()
        return f"{status}: {lines[-1]}" if lines else status

    def close(self) -> None:
        self._process.kill()
        self._process.wait()
        self._complaints.close()
        self._input.close()
        self._output.close()


class GtpAgent(ProcessAgent):
    """An outside engine that speaks GTP.

    GTP cannot set up a position, so the engine must be told of every move through `observe`.
    """

    game: BoardGame
    _link: _Engine | None = None

    def __init__(self, game: BoardGame, *, command: str, timeout: float = HANG_SECONDS) -> None:
        super().__init__(game)
        self._command = split_command(command)
        self.timeout = check_number("timeout", timeout, 0, 10**6, above=True)
        self._played: list[tuple[int, int]] = []
        self._state = game.initial_state()
        # The moves on the engine's board, or None if it must be cleared first.
        self._sent: list[tuple[int, int]] | None = None

    def prepare(self) -> None:
        if self._link is not None:
            return
        self._group, self._sent = ProcessGroup(), None
        try:
            self._link = _Engine(self._group, self._command)
        except OSError as error:
            self._stop()
            raise AgentError("died", f"cannot run {self._command[0]}: {error.strerror}") from None
        rows, columns = self.game.observation_shape[:2]
        size = rows if rows == columns else f"{columns} {rows}"
        self._order(f"boardsize {size}", max(self.timeout, HANG_SECONDS))

    def reset(self, seed: int | None = None) -> None:
        super().reset(seed)
        self._played, self._state, self._sent = [], self.game.initial_state(), None

    def observe(self, player: int, action: int) -> None:
        self._state = self._state.play(action)
        self._played.append((player, int(action)))

    def act(self, observation: Array, action_mask: Array) -> int:
        if not np.array_equal(observation, self._state.observation()):
            raise PlygroundError(
                "a GTP engine cannot be shown a position: call reset(), then observe() every move"
            )
        self.nanoseconds = 0
        if (legal := self._state.legal_actions()) == [self.game.pass_action]:
            return legal[0]
        sent, player = self._catch_up(), self._state.player
        started = time.perf_counter_ns()
        answer = self._order(f"genmove {_COLOURS[player]}", self.timeout)
        self.nanoseconds = time.perf_counter_ns() - started
        self._sent = None
        if answer.lower() == "resign":
            raise AgentError("resigned", "the engine resigned")
        try:
            action = self.game.parse_action(answer)
        except PlygroundError:
            raise AgentError("illegal", f"answered {answer!r}, which is not a move") from None
        self._sent = [*sent, (player, action)]
        return action

    def _catch_up(self) -> list[tuple[int, int]]:
        """Bring the engine's board up to date, and return the moves on it."""
        self.prepare()
        sent, patience = self._sent, max(self.timeout, HANG_SECONDS)
        if sent is None or sent != self._played[: len(sent)]:
            self._order("clear_board", patience)
            sent = []
        for player, action in self._played[len(sent) :]:
            # Some engines need to hear of a pass, and others refuse it.
            move = f"play {_COLOURS[player]} {self.game.format_action(action)}"
            self._order(move, self.timeout, optional=action == self.game.pass_action)
        return self._played

    def _order(self, command: str, seconds: float, *, optional: bool = False) -> str:
        assert self._link is not None
        try:
            accepted, answer = self._link.ask(command, seconds)
            if not accepted and not optional:
                raise AgentError("error", f"the engine refused {command!r}: {answer}")
        except BaseException:
            self._stop()
            raise
        return answer

    def close(self) -> None:
        if self._link is not None:
            with contextlib.suppress(AgentError):
                self._link.ask("quit", _SECONDS_TO_QUIT)
        self._stop()
