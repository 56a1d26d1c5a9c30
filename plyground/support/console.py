"""How every command talks: results on standard output, progress and errors on standard error."""

import sys
import time
from collections.abc import Iterable, Iterator, Sequence
from typing import Any, Self

from plyground.support.wait_notice import (
    AT_WORK,
    current_wait,
    waits_are_announced,
)

_SECONDS_BETWEEN_PLAIN_LINES = 5.0


def format_table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    """Cells stay text. They wrap to fit a terminal, and a pipe gets them unwrapped."""
    from rich import box
    from rich.console import Console
    from rich.table import Table
    from rich.text import Text

    console = Console(width=None if sys.stdout.isatty() else 10_000, force_jupyter=False)

    def as_shown(cell: object) -> Text:
        """Escaped here and not by the stream, so that the columns stay in line."""
        return Text(str(cell).encode(console.encoding, "backslashreplace").decode(console.encoding))

    table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False)
    for title in header:
        table.add_column(as_shown(title), overflow="fold")
    for row in rows:
        table.add_row(*map(as_shown, row))
    lines = console.render_lines(table, pad=False)
    return "\n".join("".join(segment.text for segment in line).rstrip() for line in lines)


def print_table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    print(format_table(header, rows))


def format_duration(seconds: float) -> str:
    minutes, rest = divmod(round(seconds), 60)
    return (
        f"{minutes // 60}:{minutes % 60:02}:{rest:02}" if minutes >= 60 else f"{minutes}:{rest:02}"
    )


def _make_bar() -> Any:
    """rich is imported only where something is shown, since a short program would notice it."""
    from rich import progress
    from rich.console import Console, RenderableType
    from rich.text import Text

    class Bar(progress.Progress):
        """The note has a line of its own: beside the bar, it leaves no room in 80 columns."""

        note = ""

        def get_renderables(self) -> Iterator[RenderableType]:
            yield from super().get_renderables()
            if self.task_ids and (note := current_wait() or self.note):
                yield Text(f"  {note}")

    console = Console(stderr=True)
    return Bar(
        progress.SpinnerColumn("dots" if console.encoding.startswith("utf") else "line"),
        progress.TextColumn("{task.description}", markup=False),
        progress.BarColumn(bar_width=20),
        progress.TextColumn("{task.fields[status]}", markup=False),
        console=console,
        transient=True,
        redirect_stdout=False,
        refresh_per_second=4,
    )


class Progress:
    """A bar with the time left on a terminal, and a plain line now and then anywhere else.

    The first `warm_up` updates are left out of the estimate, because they include compiling.
    """

    def __init__(
        self,
        label: str,
        total: float | None,
        done: float = 0,
        *,
        shown: bool = True,
        warm_up: int = 0,
    ) -> None:
        self._label, self._total, self._shown = label, total, shown
        self._done_at_start, self._warm_up = done, warm_up
        self._started = self._last_line = time.monotonic()
        self._is_live = shown and sys.stderr.isatty()
        if self._is_live:
            self._bar = _make_bar()
            self._task = self._bar.add_task(label, total=total, completed=int(done), status="")

    def __enter__(self) -> Self:
        if self._shown and not self._is_live:
            AT_WORK[self] = f"{self._label}: starting"
        if self._is_live:
            self._bar.start()
        return self

    def __exit__(self, *exception: object) -> None:
        AT_WORK.pop(self, None)
        if self._is_live:
            self._bar.stop()

    def update(self, done: float, note: str = "") -> None:
        now = time.monotonic()
        parts = []
        if self._warm_up:
            self._warm_up -= 1
            self._started, self._done_at_start = now, done
        if self._total and done > self._done_at_start:
            pace = (now - self._started) / (done - self._done_at_start)
            left = format_duration(pace * (self._total - done))
            parts = [f"{done / self._total:.0%}", f"{left} left"]
        if self._is_live:
            self._bar.note = note
            self._bar.update(self._task, completed=done, status=", ".join(parts))
        elif self in AT_WORK:
            status = ", ".join([*parts, note] if note else parts) or "running"
            AT_WORK[self] = line = f"{self._label}: {status}"
            # A command repeats the line whenever it falls silent, however seldom updates come.
            if not waits_are_announced() and now - self._last_line >= _SECONDS_BETWEEN_PLAIN_LINES:
                self._last_line = now
                print(line, file=sys.stderr, flush=True)


def printable(text: str) -> str:
    """With a space for each control character, which a terminal would obey and XML cannot hold."""
    return "".join(each if each.isprintable() else " " for each in text)
