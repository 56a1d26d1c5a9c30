"""A record that grows while its run goes on, and that the run can take up again after a stop."""

import contextlib
import itertools
import json
import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, Self

from plyground.agents.evaluation.records import read_lines
from plyground.support.errors import PlygroundError, warn
from plyground.support.spec import parse_spec
from plyground.support.version import VERSION


class Journal:
    """JSON Lines under a header. `take` the lines that are there, and then `append` more.

    Args:
        settings: The header, with `format`, `game` and `names`. A resumed one must agree.
        fingerprints: The game's, and then each agent's.
    """

    def __init__(
        self,
        path: Path,
        settings: Mapping[str, Any],
        fingerprints: Sequence[str | None],
        resume: bool,
    ) -> None:
        self.path, self._settings, self._resume = path, settings, resume
        self._fingerprints = list(fingerprints)
        self._header = json.dumps({**settings, "fingerprints": self._fingerprints}).encode() + b"\n"
        self._lines: Iterator[tuple[int, int, dict[str, Any]]] = iter(())
        self._started_by: object = VERSION
        # Where the lines that were taken end. Whatever follows is cut off by the first `append`.
        self._keep: int | None = 0

    def __enter__(self) -> Self:
        path = self.path
        if path.exists() and not path.is_file():
            raise PlygroundError(f"cannot write to {path}: a record must be a plain file")
        with contextlib.ExitStack() as stack:
            try:
                path.parent.mkdir(parents=True, exist_ok=True)
                stack.enter_context(_locked(path))
                if not path.exists():
                    # After the file is closed, since Windows cannot remove an open one.
                    stack.callback(self._remove_if_unused)
                self._file = stack.enter_context(path.open("a+b"))
            except OSError as error:
                raise PlygroundError(f"cannot write to {path}: {error.strerror}") from None
            if self._file.seek(0, os.SEEK_END) and not self._resume:
                raise PlygroundError(f"{path} exists: resume it, or name another record")
            self._read_header()
            self._open = stack.pop_all()
        return self

    def __exit__(self, *exception: object) -> None:
        self._lines = iter(())
        # A write that failed has been reported, and would fail again here.
        with contextlib.suppress(OSError):
            self._open.close()

    def _remove_if_unused(self) -> None:
        if self._keep == 0:
            self.path.unlink(missing_ok=True)

    def _read_header(self) -> None:
        self._file.seek(0)
        if self._header.startswith(self._file.read(len(self._header) + 1)):
            return
        self._lines = read_lines(self.path, self._settings["format"])
        _, self._keep, header = next(self._lines)
        for key, wanted in self._settings.items():
            if key != "plyground" and header.get(key) != wanted:
                raise PlygroundError(
                    f"cannot resume {self.path}: it was played with {key} = "
                    f"{json.dumps(header.get(key))}, not {json.dumps(wanted)}"
                )
        self._check_fingerprints(header)
        self._started_by = header.get("plyground")

    def _check_fingerprints(self, header: dict[str, Any]) -> None:
        """A user may take them out, to vouch for the agents."""
        if (stored := header.get("fingerprints")) is None:
            return
        if not isinstance(stored, list) or len(stored) != len(self._fingerprints):
            raise PlygroundError(f"the fingerprints in the header of {self.path} are damaged")
        agents = (f"the weights or code of {name}" for name in self._settings["names"])
        owners = f"the code or files of the game {parse_spec(self._settings['game']).name}", *agents
        for owner, then, now in zip(owners, stored, self._fingerprints, strict=True):
            if then is None or now is None:
                problem = (
                    f"nothing shows that {owner} are what they were; from the start of a record, "
                    "give it by a spec, or set its `fingerprint` to a text that changes with it"
                )
            elif then != now:
                problem = f"{owner} have changed since it was started; put them back"
                if header.get("plyground") != VERSION:
                    problem = f"{owner} have changed, or another version of Plyground hashed them"
            else:
                continue
            raise PlygroundError(
                f"cannot resume {self.path}: {problem}. If you are sure that play is the same, "
                'delete "fingerprints" from the first line'
            )

    def take(self, groups: int, size: int = 1) -> list[tuple[int, dict[str, Any]]]:
        """The numbers and fields of up to so many groups of lines. An unfinished one is dropped."""
        lines = list(itertools.islice(self._lines, groups * size))
        if whole := lines[: len(lines) // size * size]:
            self._keep = whole[-1][1]
        return [(number, fields) for number, _, fields in whole]

    def append(self, lines: Iterable[str]) -> None:
        """Once this returns, killing the process cannot lose them."""
        file = self._file
        if self._started_by != VERSION:
            warn(f"another version of Plyground started {self.path}: its agents may play otherwise")
            self._started_by = VERSION
        try:
            if self._keep is not None:
                file.truncate(self._keep)
                file.seek(max(self._keep - 1, 0))
                file.write({b"": self._header, b"\n": b""}.get(file.read(1), b"\n"))
                self._keep = None
            file.write("".join(lines).encode())
            file.flush()
        except OSError as error:
            raise PlygroundError(f"cannot write to {self.path}: {error.strerror}") from None


@contextlib.contextmanager
def _locked(path: Path) -> Iterator[None]:
    """The lock is a file beside the record, since a locked file cannot be read on Windows."""
    import filelock

    record = path.resolve()
    lock = filelock.FileLock(record.with_name(f".{record.name}.lock"), timeout=0)
    try:
        lock.acquire()
    except filelock.Timeout:
        raise PlygroundError(f"another run is writing to {path}") from None
    except (OSError, NotImplementedError):
        # The folder takes no new file, or it is on a network that has no locks.
        pass
    try:
        yield
    finally:
        if lock.is_locked:
            # While it is still held, so that no other run can have it. Windows removes it itself.
            with contextlib.suppress(OSError):
                Path(lock.lock_file).unlink()
            lock.release()
