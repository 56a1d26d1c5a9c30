"""What every command shares: reading its flags, and how it ends."""

import contextlib
import gc
import io
import os
import re
import sys
import threading
from collections.abc import Callable, Iterator, Sequence
from typing import Any, TypeVar

from plyground.support.errors import PlygroundError
from plyground.support.wait_notice import (
    announced_waits,
)

Options = TypeVar("Options")

_USAGE_ERROR, _INTERRUPTED = 2, 130
_SECONDS_TO_WIND_DOWN = 2.0


@contextlib.contextmanager
def friendly_exits(*, owns_process: bool = False) -> Iterator[None]:
    """Turn a user's mistake into one line and status 2, and Ctrl-C into status 130.

    Python waits at exit for its threads, and one that is compiling or inside a kernel cannot be
    stopped. With `owns_process`, Ctrl-C soon ends the process without them, and long waits are
    announced.
    """
    try:
        with announced_waits() if owns_process else contextlib.nullcontext():
            yield
        sys.stdout.flush()
        if owns_process:
            # Collecting what numba and torch leave behind would delay the exit by seconds.
            gc.freeze()
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        raise SystemExit(1) from None
    except (PlygroundError, OSError) as error:
        print("error:", " ".join(str(error).splitlines()), file=sys.stderr)
        raise SystemExit(_USAGE_ERROR) from None
    except KeyboardInterrupt as interrupt:
        print(str(interrupt) or "interrupted", file=sys.stderr)
        if owns_process:
            deadline = threading.Timer(_SECONDS_TO_WIND_DOWN, os._exit, [_INTERRUPTED])
            deadline.daemon = True
            deadline.start()
        raise SystemExit(_INTERRUPTED) from None


def run_as_script(main: Callable[[], None]) -> None:
    with friendly_exits(owns_process=True):
        main()


def parse_options(
    options: Callable[..., Options],
    arguments: Sequence[str] | None,
    program: str,
    **tyro_settings: Any,
) -> Options:
    """Read a dataclass of options from the command line, with a mistake reported in one line."""
    import tyro

    complaint = io.StringIO()
    config = (tyro.conf.FlagCreatePairsOff, tyro.conf.DisallowNone)
    try:
        with contextlib.redirect_stderr(complaint):
            parsed: Options = tyro.cli(
                options, args=arguments, prog=program, config=config, **tyro_settings
            )
    except SystemExit as stop:
        if not stop.code:
            raise
        text = re.sub(r"\x1b\[[\d;]*m", "", complaint.getvalue())
        lines = [line for line in text.splitlines() if "╭" not in line]
        words = re.sub(r"[─-╿]", " ", " ".join(lines)).split()
        raise PlygroundError(" ".join(words)) from None
    return parsed
