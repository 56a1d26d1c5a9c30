"""Says what a command is waiting for, when compiling, an import or slow work keeps it silent."""

import contextlib
import os
import sys
import threading
import time
from collections.abc import Callable, Iterator
from types import ModuleType
from typing import Any, TextIO, cast

COMPILING = "compiling, which only the first run waits for"

_SECONDS_OF_SILENCE = 1.4
_SECONDS_BETWEEN_LOOKS = 0.1
_ERASE_LINE = "\r\x1b[K"

# The latest report of each piece of work that has no bar to show it.
AT_WORK: dict[object, str] = {}

_LOCK = threading.RLock()
if hasattr(os, "register_at_fork"):
    # A child that inherited the lock from the watching thread would hang at its first print.
    os.register_at_fork(
        before=_LOCK.acquire, after_in_parent=_LOCK.release, after_in_child=_LOCK.release
    )


def current_wait() -> str | None:
    """What holds the command up: an import, or else the latest piece of work to start."""
    for name, module in sys.modules.copy().items():
        # Asking any other kind of module for an attribute may make it load.
        if type(module) is ModuleType and getattr(module.__spec__, "_initializing", False):
            return f"loading {name.partition('.')[0]}"
    return next(reversed(AT_WORK.copy().values()), None)


@contextlib.contextmanager
def repeating(look: Callable[[], None], seconds: float) -> Iterator[None]:
    """Call `look` at intervals from a second thread, while this one works."""
    finished = threading.Event()

    def watch() -> None:
        # Whoever was reading may have gone.
        with contextlib.suppress(OSError):
            while not finished.wait(seconds):
                look()

    watcher = threading.Thread(target=watch, daemon=True)
    # The work can do without its notices, if the system has no thread to spare.
    with contextlib.suppress(RuntimeError):
        watcher.start()
    try:
        yield
    finally:
        finished.set()
        if watcher.is_alive():
            watcher.join()


@contextlib.contextmanager
def announced_waits() -> Iterator[None]:
    """On a terminal the notice is one line that goes away again; anywhere else, plain lines."""
    notice = _Notice(sys.stderr)
    try:
        with (
            contextlib.redirect_stdout(cast(TextIO, _Watched(sys.stdout, notice))),
            contextlib.redirect_stderr(cast(TextIO, _Watched(sys.stderr, notice))),
            repeating(notice.refresh, _SECONDS_BETWEEN_LOOKS),
        ):
            yield
    finally:
        notice.erase()


def waits_are_announced() -> bool:
    return isinstance(sys.stderr, _Watched)


class _Notice:
    def __init__(self, stream: TextIO) -> None:
        self._stream, self._in_place = stream, stream.isatty()
        # The imports before this point were silent too.
        self._started = self._last_output = time.monotonic() - time.process_time()
        self._shown = ""

    def make_way(self) -> None:
        self.erase()
        self._last_output = time.monotonic()

    def erase(self) -> None:
        if self._shown:
            self._shown = ""
            self._write(_ERASE_LINE)

    def refresh(self) -> None:
        with _LOCK:
            now = time.monotonic()
            if now - self._last_output < _SECONDS_OF_SILENCE:
                return
            if (wait := current_wait()) is None:
                self.erase()
                return
            line = f"[{now - self._started:.0f} s] {wait}"
            if not self._in_place:
                self._write(f"{line}\n")
                self._last_output = now
            elif line != self._shown:
                self._write(_ERASE_LINE + line)
                self._shown = line

    def _write(self, text: str) -> None:
        self._stream.write(text)
        self._stream.flush()


class _Watched:
    """A standard stream that takes the notice away before anything else is shown."""

    def __init__(self, stream: TextIO, notice: _Notice) -> None:
        self._stream, self._notice = stream, notice
        # Results that go to a file or a pipe are not seen at once, and spoil no notice.
        self._is_seen = stream is sys.stderr or stream.isatty()

    def write(self, text: str) -> int:
        if not self._is_seen:
            return self._stream.write(text)
        with _LOCK:
            self._notice.make_way()
            return self._stream.write(text)

    def __getattr__(self, name: str) -> Any:
        return getattr(self._stream, name)
