"""An outside program that takes commands on standard input: what GTP and NBoard share."""

import contextlib
import os
import re
import subprocess
import tempfile
import time
from collections.abc import Iterator
from typing import IO

from plyground.agents.process_agent import HANG_SECONDS, AgentError, ProcessAgent
from plyground.envs.board_game import BoardGame
from plyground.support.errors import PlygroundError, check_number
from plyground.support.processes import Output, ProcessGroup, describe_exit, split_command

# A seat and its action.
Move = tuple[int, int]

_LONGEST_REPLY = 1 << 16
_SECONDS_TO_QUIT = 0.5


def _read_some(pipe: IO[bytes]) -> bytes:
    if not (received := pipe.read(_LONGEST_REPLY)):
        raise EOFError
    return received


class Engine:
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

    def send(self, command: str) -> None:
        """An engine that has ended is noticed when its reply is awaited."""
        with contextlib.suppress(OSError):
            self._input.write(f"{command}\n".encode())

    def expect(self, reply: re.Pattern[bytes], command: str, seconds: float) -> re.Match[bytes]:
        """Wait for the reply to a command. Whatever comes before it is passed over."""
        deadline = time.monotonic() + seconds
        while (found := reply.search(self._unread)) is None:
            try:
                received = self._output.take(deadline, self._has_ended)
            except TimeoutError:
                reason = f"no answer to {command!r} within {seconds:g} s"
                raise AgentError("timeout", reason) from None
            except EOFError:
                reason = f"the engine ended at {command!r}{self._last_words()}"
                raise AgentError("died", reason) from None
            self._unread = self._unread[-_LONGEST_REPLY:] + received.replace(b"\r", b"")
        self._unread = self._unread[found.end() :]
        self._outlived_a_reply = self._outlived_a_reply or self._process.poll() is None
        return found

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

    def quit(self) -> None:
        """Give the engine a moment to end by itself, which may save its book."""
        self.send("quit")
        self._input.close()
        with contextlib.suppress(subprocess.TimeoutExpired):
            self._process.wait(_SECONDS_TO_QUIT)

    def close(self) -> None:
        self._process.kill()
        self._process.wait()
        self._complaints.close()
        self._input.close()
        self._output.close()


class EngineAgent(ProcessAgent):
    """An `Engine` as a player. A subclass speaks the protocol, in `_greet` and `act`."""

    game: BoardGame
    _link: Engine | None = None

    def __init__(self, game: BoardGame, command: str, timeout: float) -> None:
        super().__init__(game)
        self._command = split_command(command)
        self.timeout = check_number("timeout", timeout, 0, 10**6, above=True)
        # For loading, which a short timeout is not meant to limit.
        self._patience = max(self.timeout, HANG_SECONDS)
        self._played: list[Move] = []
        self._state = game.initial_state()
        # The moves on the engine's board, or None if it must be set up afresh.
        self._sent: list[Move] | None = None

    def prepare(self) -> None:
        if self._link is not None:
            return
        self._group, self._sent = ProcessGroup(), None
        try:
            self._link = Engine(self._group, self._command)
        except OSError as error:
            self._stop()
            raise AgentError("died", f"cannot run {self._command[0]}: {error.strerror}") from None
        self._greet()

    def _greet(self) -> None:
        raise NotImplementedError

    def reset(self, seed: int | None = None) -> None:
        super().reset(seed)
        self._played, self._state, self._sent = [], self.game.initial_state(), None

    def observe(self, player: int, action: int) -> None:
        self._state = self._state.play(action)
        self._played.append((player, int(action)))

    def _unsent(self) -> list[Move] | None:
        """The moves that the engine has yet to hear, or None if its board has gone another way."""
        sent = self._sent
        is_behind = sent is not None and sent == self._played[: len(sent)]
        return self._played[len(sent or ()) :] if is_behind else None

    @contextlib.contextmanager
    def _talking(self) -> Iterator[Engine]:
        """After a failure, the next move gets a new process."""
        self.prepare()
        assert self._link is not None
        try:
            yield self._link
        except BaseException:
            self._stop()
            raise

    def _read_move(self, answer: str) -> int:
        if answer.lower() == "resign":
            raise AgentError("resigned", "the engine resigned")
        try:
            return self.game.parse_action(answer)
        except PlygroundError:
            raise AgentError("illegal", f"answered {answer!r}, which is not a move") from None

    def close(self) -> None:
        if self._link is not None:
            self._link.quit()
        self._stop()
