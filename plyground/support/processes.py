"""Child processes: starting them, waiting for their output, ending them, and how many may run."""

import contextlib
import os
import queue
import re
import shlex
import shutil
import signal
import subprocess
import sys
import threading
import time
import weakref
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import IO, Any, Generic, TypeVar

import psutil

from plyground.support.errors import PlygroundError

Item = TypeVar("Item")

# Held while a process starts. A fork at that moment would inherit its pipes, and keep them open.
STARTING = threading.RLock()
_SECONDS_BETWEEN_LOOKS = 0.25
_CONTAINER_LIMIT = Path("/sys/fs/cgroup/memory.max")


class ProcessGroup:
    """Processes that end together, with all that they start.

    Where the system has process groups, that holds even if this process is killed: the group's
    leader waits on a pipe that only this process holds open, and then kills the group. On Windows,
    `kill` has to find each process by its parent.
    """

    _leader: subprocess.Popen[bytes] | None = None

    def __init__(self) -> None:
        self._members: list[psutil.Process] = []
        if os.name == "posix" and hasattr(os, "killpg"):
            with STARTING:
                self._leader = subprocess.Popen(
                    ["/bin/sh", "-c", "read line; kill -s KILL 0"],
                    bufsize=0,
                    stdin=subprocess.PIPE,
                    stdout=subprocess.DEVNULL,
                    stderr=subprocess.DEVNULL,
                    process_group=0,
                )
                _GROUPS.add(self)

    def start(self, command: Sequence[str], **options: Any) -> subprocess.Popen[bytes]:
        """Run a command in the group, with the options of `Popen`."""
        with STARTING:
            if self._leader is not None:
                return subprocess.Popen(command, process_group=self._leader.pid, **options)
            # Ctrl-C is for this process to handle.
            flags = getattr(subprocess, "CREATE_NEW_PROCESS_GROUP", 0)
            process = subprocess.Popen(command, creationflags=flags, **options)
        with contextlib.suppress(psutil.Error):
            self._members.append(psutil.Process(process.pid))
        return process

    def start_module(self, name: str, *arguments: str, **options: Any) -> subprocess.Popen[bytes]:
        """`python -m`, importing from where this process does."""
        # Without -P it would import from the working folder, which may be a stranger's run.
        command = [sys.executable, "-P", "-m", name, *arguments]
        settings = os.environ | {"PYTHONPATH": os.pathsep.join(sys.path)}
        return self.start(command, env=settings, stdin=subprocess.DEVNULL, **options)

    def enter(self) -> None:
        """A fork calls this to join the group."""
        if self._leader is not None:
            os.setpgid(0, self._leader.pid)

    def kill(self) -> None:
        """Any thread may call this."""
        if self._leader is not None and self._leader.returncode is None:
            with contextlib.suppress(ProcessLookupError, PermissionError):
                os.killpg(self._leader.pid, signal.SIGKILL)
        doomed = list(self._members)
        for member in self._members:
            with contextlib.suppress(psutil.Error):
                doomed += member.children(recursive=True)
        for process in doomed:
            with contextlib.suppress(psutil.Error):
                process.kill()

    def close(self) -> None:
        self.kill()
        self._let_go()
        if self._leader is not None:
            self._leader.wait()

    def _let_go(self) -> None:
        if self._leader is not None and self._leader.stdin is not None:
            self._leader.stdin.close()

    def __del__(self) -> None:
        self._let_go()


_GROUPS: "weakref.WeakSet[ProcessGroup]" = weakref.WeakSet()


def _let_go_of_groups() -> None:
    """A fork that held the leaders' pipes open would keep their groups alive."""
    for group in list(_GROUPS):
        group._let_go()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_let_go_of_groups)


class Output(Generic[Item]):
    """A child's pipe, read by a thread, because Windows cannot wait on a pipe for a limited time.

    Args:
        read: Takes one item from the pipe, and raises at its end.
    """

    def __init__(self, pipe: IO[bytes], read: Callable[[IO[bytes]], Item]) -> None:
        items: queue.SimpleQueue[tuple[Item] | None] = queue.SimpleQueue()
        # The thread stays one item ahead, so that a child that never stops writing fills no memory.
        wants_more: queue.SimpleQueue[bool] = queue.SimpleQueue()

        def pass_on() -> None:
            with contextlib.suppress(Exception), pipe:
                while wants_more.get():
                    items.put((read(pipe),))
            items.put(None)

        self._items, self._wants_more = items, wants_more
        wants_more.put(True)
        threading.Thread(target=pass_on, daemon=True).start()

    def take(self, deadline: float, has_ended: Callable[[], bool]) -> Item:
        """Raises `EOFError` at the child's end, and `TimeoutError` at that `time.monotonic`."""
        was_over = False
        while (left := deadline - time.monotonic()) > 0:
            try:
                found = self._items.get(timeout=min(left, _SECONDS_BETWEEN_LOOKS))
            except queue.Empty:
                # Its own children may hold the pipe open. One more look gets its last words.
                if was_over:
                    break
                was_over = has_ended()
                continue
            if found is None:
                self._items.put(None)
                raise EOFError
            self._wants_more.put(True)
            return found[0]
        raise EOFError if was_over else TimeoutError

    def close(self) -> None:
        """The thread closes the pipe, once the child has ended."""
        self._wants_more.put(False)

    def __del__(self) -> None:
        self.close()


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


def describe_exit(status: int) -> str:
    return f"signal {-status}" if status < 0 else f"exit status {status}"


def free_memory() -> int:
    """In bytes. A container may be allowed less than its machine has."""
    free: int = psutil.virtual_memory().available
    with contextlib.suppress(OSError, ValueError):
        return min(free, int(_CONTAINER_LIMIT.read_bytes()))
    return free


class RunsOnImportError(PlygroundError):
    """Every worker would import the module again, and so start workers of its own."""


_IS_LOADING = threading.Event()


@contextlib.contextmanager
def loading_work() -> Iterator[None]:
    """Around a worker process's import of users' code."""
    _IS_LOADING.set()
    try:
        yield
    finally:
        _IS_LOADING.clear()


def check_may_start_workers() -> None:
    if _IS_LOADING.is_set():
        raise RunsOnImportError(
            "its module starts a match as it is imported, and every worker imports it: "
            'move that call under `if __name__ == "__main__":`, or into a function'
        )
