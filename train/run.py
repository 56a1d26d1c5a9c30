"""A run's folder: its options, TensorBoard events, checkpoint and result."""

import contextlib
import importlib.metadata
import json
import os
import platform
import shlex
import shutil
import sys
import sysconfig
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

import filelock

from plyground.support import version as release
from plyground.support.errors import PlygroundError
from plyground.support.files import PARTIAL_SUFFIX, write_atomically
from plyground.support.tensor_files import MODEL_FILE
from plyground.train.options import (
    OPTIONS_FILE,
    RUN_VERSION,
    RunOptions,
    read_stored_options,
    visible_files,
)

if TYPE_CHECKING:
    from torch.utils.tensorboard import SummaryWriter

CHECKPOINT_FILE = "checkpoint.safetensors"
_LOCK_FILE = ".lock"
# All that `--overwrite` removes. The checkpoint goes before the files that it depends on.
_OUTPUTS = ("result.json", CHECKPOINT_FILE, MODEL_FILE, "positions", "events")
_SB3_OUTPUTS = ("model.zip",)
_STUDY_OUTPUTS = ("table.md", "figure.png", "games", "trials.json")


class Run:
    """The folder of a run in progress; see `open_run`."""

    def __init__(self, folder: Path, trainer: str) -> None:
        self.folder = folder
        self.trainer = trainer
        self.model_path = folder / MODEL_FILE
        self.checkpoint_path = folder / CHECKPOINT_FILE
        self._events: SummaryWriter | None = None

    def events(self, first_step: int = 0) -> "SummaryWriter":
        """TensorBoard's writer. What an interrupted run logged from `first_step` on is dropped."""
        if self._events is None:
            from torch.utils.tensorboard import SummaryWriter

            self._events = SummaryWriter(str(self.folder / "events"), purge_step=first_step)
        return self._events

    def log(self, step: int, scalars: Mapping[str, float]) -> None:
        for tag, value in scalars.items():
            self.events().add_scalar(tag, value, step)
        self.events().flush()

    def write_result(self, result: Mapping[str, Any]) -> None:
        self.write_json("result.json", result)

    def write_json(self, name: str, content: Mapping[str, Any]) -> None:
        record = {"trainer": self.trainer, "version": RUN_VERSION, **content}
        write_atomically(self.folder / name, f"{json.dumps(record, indent=2)}\n".encode())

    @property
    def resume_command(self) -> str:
        return (
            f"{command()} train {self.trainer} --resume --run-dir {shlex.quote(str(self.folder))}"
        )

    @property
    def tensorboard_command(self) -> str:
        return f"{command('tensorboard')} --logdir {shlex.quote(str(self.folder))}"

    def close(self) -> None:
        if self._events is not None:
            self._events.close()


@contextlib.contextmanager
def open_run(options: RunOptions) -> Iterator[Run]:
    """Claim the folder that `read_options` chose, for a new run or to resume its own."""
    folder = options.run_dir
    if folder is None or (folder.exists() and not folder.is_dir()):
        raise PlygroundError(f"--run-dir must be a folder, not {folder}")
    folder.mkdir(parents=True, exist_ok=True)
    if visible_files(folder) and not (folder / OPTIONS_FILE).exists():
        raise PlygroundError(f"{folder} holds other files and no run; choose another --run-dir")
    lock = filelock.FileLock(folder / _LOCK_FILE, timeout=0)
    try:
        lock.acquire()
    except filelock.Timeout:
        raise PlygroundError(f"another process is training in {folder}") from None
    run = Run(folder, options.trainer)
    try:
        _start(run, options)
        yield run
    except KeyboardInterrupt:
        raise KeyboardInterrupt(f"interrupted; continue with: {run.resume_command}") from None
    finally:
        run.close()
        lock.release()


def _start(run: Run, options: RunOptions) -> None:
    for partial in run.folder.rglob(f".*{PARTIAL_SUFFIX}"):
        partial.unlink()
    if (run.folder / OPTIONS_FILE).exists():
        if options.resume:
            return
        if not options.overwrite:
            raise PlygroundError(
                f"{run.folder} already holds a run: add --resume or --overwrite, "
                "or choose another --run-dir"
            )
        read_stored_options(run.folder, options.trainer)
        for path in (run.folder / name for name in _OUTPUTS + _SB3_OUTPUTS + _STUDY_OUTPUTS):
            if path.is_dir():
                shutil.rmtree(path)
            else:
                path.unlink(missing_ok=True)
    versions = {name: importlib.metadata.version(name) for name in ("numba", "numpy", "torch")}
    versions |= {"plyground": release.VERSION, "python": platform.python_version()}
    run.write_json(OPTIONS_FILE, {"options": options.stored(), "versions": versions})


def command(program: str = "plyground") -> str:
    """How to call an installed program from the user's shell, where the venv may not be active."""
    installed = Path(sysconfig.get_path("scripts")) / program
    if program == "plyground" and not installed.exists():
        return f"{_shortest(Path(sys.executable))} -m plyground"
    return _shortest(installed) if installed.exists() else program


def _shortest(program: Path) -> str:
    if shutil.which(program.name) == str(program):
        return program.name
    nearby = Path.cwd() in program.parent.parents
    return shlex.quote(os.path.relpath(program) if nearby else str(program))
