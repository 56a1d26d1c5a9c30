"""What every command shares: reading its flags, and how it ends."""

import contextlib
import gc
import io
import os
import re
import shlex
import shutil
import subprocess
import sys
import sysconfig
import warnings
from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any, NoReturn, TypeVar

from plyground.support.errors import PlygroundError, PlygroundWarning, is_games_fault
from plyground.support.interrupts import INTERRUPTED, limit_wind_down, prompt_interrupts
from plyground.support.wait_notice import announced_waits

Options = TypeVar("Options")

_USAGE_ERROR = 2
# Python has no class for this failure, only these words in a RuntimeError.
_NO_THREAD = "can't start new thread"


@contextlib.contextmanager
def friendly_exits(*, owns_process: bool = False) -> Iterator[None]:
    """Turn a user's mistake into one line and status 2, and Ctrl-C into status 130.

    Python waits at exit for its threads, and one that is compiling or inside a kernel cannot be
    stopped. With `owns_process`, Ctrl-C soon ends the process without them, and long waits are
    announced.
    """
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            # A name that the console's code page lacks is shown as an escape.
            stream.reconfigure(errors="backslashreplace")
    try:
        with _plain_warnings(), contextlib.ExitStack() as stack:
            if owns_process:
                stack.enter_context(prompt_interrupts())
                stack.enter_context(announced_waits())
            yield
        sys.stdout.flush()
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        raise SystemExit(1) from None
    except PlygroundError as error:
        _fail(str(error))
    except OSError as error:
        if is_games_fault(error):
            raise
        _fail(str(error))
    except MemoryError as error:
        _fail(f"out of memory: {error}".removesuffix(": "))
    except RuntimeError as error:
        if _NO_THREAD not in str(error):
            raise
        _fail("the system refuses another thread: use fewer workers, or raise its limits (ulimit)")
    except KeyboardInterrupt as interrupt:
        print(str(interrupt) or "interrupted", file=sys.stderr)
        if owns_process:
            with contextlib.suppress(OSError):
                sys.stdout.flush()
            limit_wind_down()
        raise SystemExit(INTERRUPTED) from None
    finally:
        if owns_process:
            # Collecting what numba and torch leave behind would delay the exit by seconds.
            gc.freeze()


def run_as_script(main: Callable[[], None]) -> None:
    with friendly_exits(owns_process=True):
        main()


def _fail(cause: str) -> NoReturn:
    print("error:", " ".join(cause.splitlines()), file=sys.stderr)
    raise SystemExit(_USAGE_ERROR) from None


@contextlib.contextmanager
def _plain_warnings() -> Iterator[None]:
    """Show each of our own warnings once, in one line, without Python's file and line."""
    show_others, shown = warnings.showwarning, set()

    def show(message: Warning | str, category: type[Warning], *place: Any, **more: Any) -> None:
        if not issubclass(category, PlygroundWarning):
            show_others(message, category, *place, **more)
        elif (line := " ".join(str(message).splitlines())) not in shown:
            shown.add(line)
            print("warning:", line, file=sys.stderr)

    with warnings.catch_warnings():
        warnings.simplefilter("always", PlygroundWarning)
        warnings.showwarning = show
        yield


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
        words = re.sub(r"[─-╿]|-{4,}", " ", " ".join(lines)).split()
        raise PlygroundError(" ".join(words)) from None
    return parsed


def command(program: str = "plyground") -> list[str]:
    """How to call an installed program from the user's shell, where the venv may not be active."""
    found = shutil.which(program, path=sysconfig.get_path("scripts"))
    if found is None and program == "plyground":
        return [*command("python"), "-m", program]
    path = sys.executable if program == "python" else found
    if path is None or shutil.which(program) == path:
        return [program]
    return [os.path.relpath(path) if Path.cwd() in Path(path).parent.parents else path]


def join_words(words: Iterable[object]) -> str:
    """A command line for the user to paste, quoted for the shells of this system."""
    if sys.platform != "win32":
        return shlex.join(map(str, words))
    # Python quotes only for spaces, but cmd and PowerShell also act on such as & and a comma.
    quoted = (subprocess.list2cmdline([str(word)]) for word in words)
    return " ".join(
        each if re.fullmatch(r'".*"|[\w=:./\\-]+', each) else f'"{each}"' for each in quoted
    )
