"""Ending a command on Ctrl-C while it is in machine code, where Python runs no signal handler."""

import contextlib
import os
import signal
import socket
import sys
import threading
import time
from collections import deque
from collections.abc import Iterator

INTERRUPTED = 130
_SECONDS_TO_WIND_DOWN, _LEAST_SECONDS_TO_EXIT = 2.0, 0.3
_SHOW_CURSOR = b"\x1b[?25h"
# When the latest Ctrl-C came, which may be well before Python raised it.
_ARRIVALS: deque[float] = deque(maxlen=1)


@contextlib.contextmanager
def prompt_interrupts() -> Iterator[None]:
    """End the process if Ctrl-C goes unheard for too long, as it may while LLVM optimises."""
    is_main = threading.current_thread() is threading.main_thread()
    if not is_main or signal.getsignal(signal.SIGINT) is not signal.default_int_handler:
        yield
        return
    heard = threading.Event()
    # The interpreter writes each signal's number to this at once, whatever it is doing.
    arrivals, wakeup = socket.socketpair()
    wakeup.setblocking(False)

    def hear(*_: object) -> None:
        heard.set()
        raise KeyboardInterrupt

    def watch() -> None:
        with arrivals:
            while numbers := arrivals.recv(64):
                if signal.SIGINT in numbers:
                    _ARRIVALS.append(time.monotonic())
                    if not heard.wait(_SECONDS_TO_WIND_DOWN):
                        _leave()

    def notice_lost(lost: "sys.UnraisableHookArgs") -> None:
        # Raised inside one of LLVM's callbacks, the interrupt goes no further and breaks numba.
        if lost.exc_type is KeyboardInterrupt:
            _leave()
        report_lost(lost)

    # If the system has no thread to spare, Ctrl-C just waits for Python.
    with contextlib.suppress(RuntimeError):
        threading.Thread(target=watch, daemon=True).start()
    signal.signal(signal.SIGINT, hear)
    report_lost, sys.unraisablehook = sys.unraisablehook, notice_lost
    earlier = signal.set_wakeup_fd(wakeup.fileno(), warn_on_full_buffer=False)
    try:
        yield
    finally:
        sys.unraisablehook = report_lost
        signal.set_wakeup_fd(earlier)
        signal.signal(signal.SIGINT, signal.default_int_handler)
        wakeup.close()


def limit_wind_down() -> None:
    """End the process without its threads, if they are still at work soon after the Ctrl-C."""
    spent = time.monotonic() - _ARRIVALS[0] if _ARRIVALS else 0.0
    left = max(_SECONDS_TO_WIND_DOWN - spent, _LEAST_SECONDS_TO_EXIT)
    deadline = threading.Timer(left, os._exit, [INTERRUPTED])
    deadline.daemon = True
    with contextlib.suppress(RuntimeError):
        deadline.start()


def _leave() -> None:
    os.write(2, _SHOW_CURSOR * sys.stderr.isatty() + b"interrupted\n")
    os._exit(INTERRUPTED)
