"""A run's folder: claiming it, writing its curves and result, and reading them back."""

import contextlib
import importlib.metadata
import json
import platform
import time
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

import filelock

from plyground.support import version as release
from plyground.support.command import command, join_words
from plyground.support.errors import PlygroundError, warn
from plyground.support.files import naming_failures, partial_files, write_atomically
from plyground.train.options import (
    OPTIONS_FILE,
    RUN_VERSION,
    RunOptions,
    check_folder,
    flag_of,
    read_record,
)

if TYPE_CHECKING:
    from torch.utils.tensorboard import SummaryWriter

RESULT_FILE, CURVES_FILE = "result.json", "curves.jsonl"
EVENT_FILES = "events.out.tfevents.*"
_CURVES = {"format": "plyground curves", "version": 1}
_LOCK_FILE = ".lock"
_UNVOUCHED = "a change of {} would go unseen, unless its class had a `fingerprint` text"


class Run:
    """The folder of a run in progress; see `open_run`."""

    _events: Any

    def __init__(self, folder: Path, trainer: str) -> None:
        self.folder, self.trainer = folder, trainer

    @contextlib.contextmanager
    def curves_from(self, step: int) -> Iterator[None]:
        """`log` works inside it. What an interrupted run logged after this step is forgotten."""
        kept = [point for point in read_points(self.folder) if point["step"] <= step]
        lines = "".join(f"{json.dumps(each)}\n" for each in (_CURVES, *kept))
        write_atomically(self.folder / CURVES_FILE, lines.encode())
        # TensorBoard's own writer, since torch's would import torch.
        from tensorboard.compat.proto.event_pb2 import SessionLog
        from tensorboard.summary.writer.event_file_writer import EventFileWriter

        # TensorBoard reads files in the order of their names, which give the time to the second.
        while any(self.folder.glob(f"events/*.tfevents.{int(time.time())}.*")):
            time.sleep(0.05)
        self._events = EventFileWriter(str(self.folder / "events"))
        self._add_event(step + 1, file_version="brain.Event:2")
        self._add_event(step + 1, session_log={"status": SessionLog.START})
        yield
        # Not after Ctrl-C: one that lands in the writer's queue makes closing wait for two minutes.
        self._events.close()

    def _add_event(self, step: int, **content: Any) -> None:
        from tensorboard.compat.proto.event_pb2 import Event

        self._events.add_event(Event(wall_time=time.time(), step=step, **content))

    def log(self, step: int, seconds: float, scalars: Mapping[str, float]) -> None:
        path = self.folder / CURVES_FILE
        with naming_failures(path), path.open("a", encoding="utf-8") as file:
            print(json.dumps({"step": step, "seconds": seconds, "scalars": scalars}), file=file)
        with naming_failures(self.folder / "events"):
            for tag, value in scalars.items():
                self._add_event(step, summary={"value": [{"tag": tag, "simple_value": value}]})
            self._events.flush()

    def write_result(self, result: Mapping[str, Any]) -> None:
        self.write_json(RESULT_FILE, result)

    def write_json(self, name: str, content: Mapping[str, Any]) -> None:
        record = {"trainer": self.trainer, "version": RUN_VERSION, **content}
        write_atomically(self.folder / name, f"{json.dumps(record, indent=2)}\n".encode())

    def write_options(self, options: RunOptions, inputs: Mapping[str, str | None]) -> None:
        versions = {name: importlib.metadata.version(name) for name in ("numba", "numpy", "torch")}
        versions |= {"plyground": release.VERSION, "python": platform.python_version()}
        if options.resume:
            versions = read_record(self.folder).get("versions", versions)
        record = {"options": options.stored(), "free_on_resume": options.free_on_resume}
        self.write_json(OPTIONS_FILE, {**record, "inputs": inputs, "versions": versions})

    @property
    def tensorboard_command(self) -> str:
        return join_words([*command("tensorboard"), "--logdir", self.folder])


@contextlib.contextmanager
def event_writer(folder: Path) -> Iterator["SummaryWriter"]:
    from torch.utils.tensorboard import SummaryWriter

    writer = SummaryWriter(str(folder))
    yield writer
    # Not after Ctrl-C, as in `curves_from`.
    writer.close()


@contextlib.contextmanager
def open_run(
    options: RunOptions,
    trainer: str,
    outputs: Sequence[str],
    inputs: Mapping[str, str | None] | None = None,
    program: Sequence[str] = (),
) -> Iterator[Run]:
    """Claim the folder that `read_options` chose, for a new run or to resume its own.

    Args:
        outputs: Patterns for the files that it writes, which `--overwrite` removes in this order.
        inputs: A fingerprint for each thing that must not have changed when the run resumes.
            None if nothing can vouch for it.
        program: The words that start the trainer, if they are not `plyground train NAME`.
    """
    run, inputs = Run(options.run_dir, trainer), inputs or {}
    run.folder.mkdir(parents=True, exist_ok=True)
    lock = filelock.FileLock(run.folder / _LOCK_FILE, timeout=0)
    try:
        lock.acquire()
    except filelock.Timeout:
        raise PlygroundError(f"another process is training in {run.folder}") from None
    try:
        # Another process may have used the folder since the options were read.
        check_folder(options, trainer)
        patterns = [RESULT_FILE, *outputs]
        if options.resume:
            _check_inputs(run.folder, inputs)
        else:
            for path in [path for each in patterns for path in run.folder.glob(each)]:
                path.unlink()
            run.write_options(options, inputs)
            for name in (name for name, each in inputs.items() if each is None):
                warn(f"this run cannot be resumed: {_UNVOUCHED.format(name)}")
        for pattern in (OPTIONS_FILE, *patterns):
            for path in run.folder.glob(partial_files(pattern)):
                path.unlink()
        yield run
    except KeyboardInterrupt:
        words = [*(program or [*command(), "train", trainer]), "--resume", "--run-dir", run.folder]
        for name, values in options.to_name_again().items():
            words += [flag_of(name), *values]
        raise KeyboardInterrupt(f"interrupted; continue with: {join_words(words)}") from None
    finally:
        lock.release()


def _check_inputs(folder: Path, inputs: Mapping[str, str | None]) -> None:
    for name, began in read_record(folder)["inputs"].items():
        if began is None:
            raise PlygroundError(f"cannot resume: {_UNVOUCHED.format(name)}")
        if inputs.get(name) != began:
            raise PlygroundError(
                f"cannot resume: {name} changed since the run in {folder} began; "
                "undo the change, or start a new run"
            )


def read_points(folder: Path) -> list[dict[str, Any]]:
    """The lines of a run's curves, each with `step`, `seconds` and `scalars`."""
    path = folder / CURVES_FILE
    if not path.exists():
        return []
    lines = [line for line in path.read_bytes().splitlines() if line.strip()]
    # A kill can cut off the last line.
    if len(lines) > 1 and not lines[-1].rstrip().endswith(b"}}"):
        lines.pop()
    try:
        header, *points = map(json.loads, lines)
        points = [
            {
                "step": int(point["step"]),
                "seconds": float(point["seconds"]),
                "scalars": {tag: float(value) for tag, value in point["scalars"].items()},
            }
            for point in points
        ]
    except (ValueError, KeyError, TypeError, AttributeError, OverflowError, RecursionError):
        raise PlygroundError(f"{path} is damaged: delete it to go on without it") from None
    if header != _CURVES:
        raise PlygroundError(f"{path} is damaged, or from a later release: it is not version 1")
    return points


class StoredRun(NamedTuple):
    """What a folder says of its run. docs/formats/runs.md describes the parts.

    Attributes:
        options: Those that shape the result, so without the ones that are free on resuming.
        inputs: The fingerprints of its game and its data.
        curves: By tag, the points: the step, the seconds of training, and the value.
        result: Its `result.json`, or None if it has not finished.
    """

    trainer: str
    options: dict[str, Any]
    inputs: dict[str, str | None]
    curves: dict[str, list[tuple[int, float, float]]]
    result: dict[str, Any] | None


def read_run(folder: Path) -> StoredRun:
    """It imports nothing that the folder names."""
    record, path, result = read_record(folder), folder / RESULT_FILE, None
    free = record.get("free_on_resume", ())
    options = {name: value for name, value in record["options"].items() if name not in free}
    curves: dict[str, list[tuple[int, float, float]]] = {}
    for point in read_points(folder):
        for tag, value in point["scalars"].items():
            curves.setdefault(tag, []).append((point["step"], point["seconds"], value))
    if path.exists():
        try:
            result = dict(json.loads(path.read_bytes()))
        except (ValueError, TypeError, RecursionError):
            raise PlygroundError(f"{path} is damaged: it is not a run's result") from None
    return StoredRun(record["trainer"], options, record["inputs"], curves, result)
