"""The options that every trainer has, and how presets and resumed runs fill them in."""

import dataclasses
import json
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, ClassVar, Literal, TypeVar

from plyground.support.command import parse_options
from plyground.support.errors import PlygroundError, check_integer
from plyground.support.files import user_path

OPTIONS_FILE = "options.json"
RUN_VERSION = 1
_RUNS = Path("runs")


@dataclass(frozen=True)
class RunOptions:
    """A trainer's options extend these, and check themselves in `check`."""

    preset: Literal["smoke", "default", "long"] = "default"
    """The size of the run. Any other flag overrides what the preset sets."""
    seed: int = 0
    """The same seed and options give the same result."""
    run_dir: Path | None = None
    """The run's folder. By default a new one under runs/, or with --resume the latest there."""
    resume: bool = False
    """Continue the run from its checkpoint, with the options that it started with."""
    overwrite: bool = False
    """Replace the run that is in --run-dir."""

    trainer: ClassVar[str]
    presets: ClassVar[Mapping[str, Mapping[str, Any]]] = {}
    # Options that do not shape the result, so that a resumed run may change them.
    free_on_resume: ClassVar[tuple[str, ...]] = ()

    def check(self) -> None:
        """Raise `PlygroundError` for a value that makes no sense."""
        check_integer("--seed", self.seed, 0)

    def check_not_overwritten(self, flag: str, path: str | None) -> None:
        """Refuse to replace a run whose folder holds what the new one reads."""
        if self.overwrite and path and self.run_dir:
            source, folder = (user_path(each).resolve() for each in (path, self.run_dir))
            if source.is_relative_to(folder):
                raise PlygroundError(f"--overwrite would delete {flag}; choose another --run-dir")

    def stored(self) -> dict[str, Any]:
        """The options that define the run, as JSON values."""
        values = dataclasses.asdict(self)
        for name in ("run_dir", "resume", "overwrite"):
            del values[name]
        plain: dict[str, Any] = json.loads(json.dumps(values))
        return plain


Options = TypeVar("Options", bound=RunOptions)


def read_options(kind: type[Options], arguments: Sequence[str] | None) -> Options:
    """A trainer's checked options, with `run_dir` chosen. Nothing is written yet."""
    program = f"plyground train {kind.trainer}"
    asked = parse_options(kind, arguments, program)
    if asked.resume and asked.overwrite:
        raise PlygroundError("--resume and --overwrite contradict each other")
    folder = (
        user_path(asked.run_dir) if asked.run_dir else _default_folder(kind.trainer, asked.resume)
    )
    stored = read_stored_options(folder, kind.trainer) if asked.resume else None
    known = (stored or {}).keys() & {field.name for field in dataclasses.fields(kind)}
    defaults = (
        {name: _as_tuples(stored[name]) for name in known}
        if stored is not None
        else dict(kind.presets.get(asked.preset, {}))
    )
    # A switch's flag is named after its default, so `--x` would turn into `--no-x`.
    plain = kind()
    switches = {name for name in defaults if isinstance(getattr(plain, name), bool)}
    others = {name: value for name, value in defaults.items() if name not in switches}
    options = parse_options(kind, arguments, program, default=kind(**others))
    untouched = (name for name in switches if getattr(options, name) == getattr(plain, name))
    options = dataclasses.replace(options, **{name: defaults[name] for name in untouched})
    options.check()
    for name in sorted(known - set(kind.free_on_resume)):
        if getattr(options, name) != defaults[name]:
            raise PlygroundError(
                f"the run in {folder} has --{name.replace('_', '-')} {defaults[name]}, "
                f"and cannot resume with {getattr(options, name)}"
            )
    return dataclasses.replace(options, run_dir=folder)


def read_stored_options(folder: Path, trainer: str) -> dict[str, Any] | None:
    """The options of the run in `folder`; None if it was stopped before it wrote anything."""
    path = folder / OPTIONS_FILE
    if folder.is_dir() and not visible_files(folder):
        return None
    if not path.is_file():
        raise PlygroundError(f"{folder} holds no run: it has no {OPTIONS_FILE}")
    try:
        record = json.loads(path.read_bytes())
        found, version, options = record["trainer"], int(record["version"]), dict(record["options"])
    except json.JSONDecodeError as error:
        raise PlygroundError(f"{path} is not valid JSON: {error}") from None
    except (ValueError, KeyError, TypeError):
        raise PlygroundError(f"{path} is damaged, or is not the options of a run") from None
    if version > RUN_VERSION:
        raise PlygroundError(
            f"{path} is from a later release (version {version}): upgrade Plyground"
        )
    if found != trainer:
        raise PlygroundError(f"{folder} holds a run of {found}, not of {trainer}")
    return options


def visible_files(folder: Path) -> list[Path]:
    """Leaves out the lock and half-written files, whose names start with a dot."""
    return [path for path in folder.iterdir() if not path.name.startswith(".")]


def _default_folder(trainer: str, resume: bool) -> Path:
    names = (re.fullmatch(rf"{trainer}-(\d+)", path.name) for path in _RUNS.glob(f"{trainer}-*"))
    latest = max((int(name[1]) for name in names if name), default=0)
    if resume and not latest:
        raise PlygroundError(f"there is no run of {trainer} in {_RUNS}/ to resume; give --run-dir")
    return _RUNS / f"{trainer}-{latest if resume else latest + 1}"


def _as_tuples(value: Any) -> Any:
    return tuple(map(_as_tuples, value)) if isinstance(value, list) else value
