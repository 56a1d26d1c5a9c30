"""The options that every run has, and how presets and resumed runs fill them in."""

import dataclasses
import json
import re
import sys
import types
import typing
import warnings
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, ClassVar, Literal, Self, TypeVar

from plyground.support.command import parse_options
from plyground.support.errors import PlygroundError, check_integer, check_number, warn
from plyground.support.files import user_path
from plyground.support.spec import parse_spec

OPTIONS_FILE = "options.json"
RUN_VERSION = 1
# The default of an option that `tuned` fills in, so that a trainer never sees None.
TUNED: Any = None
_RUNS = Path("runs")
_NOT_STORED = ("run_dir", "resume", "overwrite")
_FILE_OPTIONS = ("path", "weights", "instance", "vec_normalize")


@dataclass(frozen=True)
class RunOptions:
    """Each field is a flag, and the text below it is the flag's help."""

    preset: Literal["smoke", "default", "long"] = "default"
    """The size of the run. Any other flag overrides what the preset sets."""
    seed: int = 0
    """The same seed and options give the same result."""
    run_dir: Path = TUNED
    """The run's folder. By default a new one under runs/, or with --resume the latest there."""
    resume: bool = False
    """Continue the run from its checkpoint, with the options that it started with."""
    overwrite: bool = False
    """Replace the run that is in --run-dir."""

    presets: ClassVar[Mapping[str, Mapping[str, Any]]] = {}
    # Options that do not shape the result, so that a resumed run may change them.
    free_on_resume: ClassVar[tuple[str, ...]] = ()

    def tuned(self) -> Self:
        """These options, with a value for each that is still `TUNED`."""
        return self

    def filled(self, values: Mapping[str, Any]) -> Self:
        missing = {name: each for name, each in values.items() if getattr(self, name) is TUNED}
        return dataclasses.replace(self, **missing)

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
        values = {name: each for name, each in vars(self).items() if name not in _NOT_STORED}
        plain: dict[str, Any] = json.loads(json.dumps(values, default=str))
        return plain

    def to_name_again(self) -> dict[str, list[str]]:
        """The options that run code, which only a command line may choose, with their words."""
        plain, words = type(self)().stored(), {}
        for name, value in self.stored().items():
            texts = [str(each) for each in (value if isinstance(value, list) else [value])]
            if value not in (None, plain[name]) and any(_runs_code(name, each) for each in texts):
                words[name] = texts
        return words


@dataclass(frozen=True)
class TrainerOptions(RunOptions):
    """The options of a trainer that can learn more than one game."""

    game: str = "connect_four"
    """A game's name or spec."""
    minutes: float | None = None
    """Train for this long, not counting matches. The clock decides, so the result varies."""
    match_games: int = 100
    """Games in each match that measures progress. 0 turns off matches and grades."""

    free_on_resume: ClassVar[tuple[str, ...]] = ("match_games",)

    def check(self) -> None:
        super().check()
        if self.minutes is not None:
            check_number("--minutes", self.minutes, 0, above=True)
        if check_integer("--match-games", self.match_games, 0, 10**6) % 2:
            raise PlygroundError(f"--match-games must be even, not {self.match_games}")


Options = TypeVar("Options", bound=RunOptions)


def flag_of(name: str) -> str:
    return f"--{name.replace('_', '-')}"


def read_options(kind: type[Options], arguments: Sequence[str] | None, trainer: str) -> Options:
    """A trainer's checked options, with `run_dir` chosen. Nothing is written yet."""
    if "__dataclass_fields__" not in vars(kind):
        raise PlygroundError(f"{kind.__qualname__} needs the decorator @dataclass(frozen=True)")
    words = sys.argv[1:] if arguments is None else arguments
    with warnings.catch_warnings():
        # tyro takes `TUNED` as it should, but remarks on its type.
        warnings.filterwarnings("ignore", "The field .* the default value `None`")
        asked = parse_options(kind, words, f"plyground train {trainer}")
    flags = {word.partition("=")[0].replace("_", "-").replace("--no-", "--") for word in words}
    given = {name: each for name, each in vars(asked).items() if flag_of(name) in flags}
    given |= {name: each for name, each in vars(asked).items() if each != getattr(kind(), name)}
    if asked.resume and asked.overwrite:
        raise PlygroundError("--resume and --overwrite contradict each other")
    folder = user_path(asked.run_dir) if asked.run_dir else _default_folder(trainer, asked.resume)
    given["run_dir"] = folder
    if asked.resume:
        options = _resumed(kind, given, trainer)
    else:
        options = kind(**{**kind.presets.get(asked.preset, {}), **given}).tuned()
    options.check()
    check_folder(options, trainer)
    # An option that could not be read back is better refused now than on resuming.
    _typed_options(kind, options.stored(), kind.__qualname__)
    return options


def _resumed(kind: type[Options], given: Mapping[str, Any], trainer: str) -> Options:
    folder = given["run_dir"]
    if not (folder / OPTIONS_FILE).is_file():
        raise PlygroundError(f"there is nothing to resume: {folder} has no {OPTIONS_FILE}")
    stored = _typed_options(kind, read_record(folder, trainer)["options"], folder / OPTIONS_FILE)
    if unnamed := [name for name in kind(**stored).to_name_again() if name not in given]:
        # The result is the same without a cluster, but not without a class or an engine.
        if unnamed != ["ray"]:
            named = " and ".join(f"{flag_of(name)} {_show(stored[name])}" for name in unnamed)
            raise PlygroundError(
                f"the run in {folder} has {named}, and a file never imports or starts anything: "
                "if you trust that, give it again on the command line"
            )
        warn(f"resuming on this machine alone: give --ray {stored.pop('ray')} for the cluster")
    began = kind(**stored)
    for name in sorted(given.keys() - {*kind.free_on_resume, *_NOT_STORED}):
        before = getattr(began, name)
        if given[name] != before:
            raise PlygroundError(
                f"the run in {folder} has {flag_of(name)} {_show(before)}, "
                f"and cannot resume with {_show(given[name])}"
            )
    return kind(**{**stored, **given}).tuned()


def _show(value: object) -> str:
    return " ".join(map(str, value)) if isinstance(value, tuple) else str(value)


def _runs_code(key: str, text: str, in_spec: bool = False) -> bool:
    """Whether an option, or one inside its spec, imports, unpickles, starts or joins something."""
    if key in ("class", "command", "trust", "ray"):
        return True
    # The module is imported whatever follows its dot.
    if key in ("network", "eval", "priors") and "." in text:
        return True
    # Any other option of a spec may come to name one, unless it is a file or a number.
    if in_spec and key not in _FILE_OPTIONS and "." in text and re.search(r"[^-+.,\de ]", text):
        return True
    try:
        name, options = parse_spec(text)
    except PlygroundError:
        # Nothing can be built from it, unless its own reader is laxer than a spec's.
        return "=" in text
    is_outsider = name in ("python", "gtp", "nboard")
    return is_outsider or any(_runs_code(*each, in_spec=True) for each in options.items())


def _typed_options(
    kind: type[Options], stored: Mapping[str, Any], source: object
) -> dict[str, Any]:
    hints, plain, values = typing.get_type_hints(kind), kind().stored(), {}
    for name, value in stored.items():
        if name not in plain:
            raise PlygroundError(f"{source} has {flag_of(name)}, which this trainer does not know")
        try:
            values[name] = None if value is plain[name] is None else _typed(value, hints[name])
        except (TypeError, ValueError):
            raise PlygroundError(f"{source} cannot have {flag_of(name)} {value!r}") from None
    return values


def _typed(value: Any, hint: Any) -> Any:
    """A JSON value as an option of this type: a number, text, a switch, a path, or a tuple."""
    origin, parts = typing.get_origin(hint), typing.get_args(hint)
    if origin in (typing.Union, types.UnionType):
        for part in parts:
            try:
                return _typed(value, part)
            except (TypeError, ValueError):
                continue
    elif origin is tuple and isinstance(value, list):
        hints = parts[:1] * len(value) if ... in parts else parts
        return tuple(_typed(*each) for each in zip(value, hints, strict=True))
    elif hint is Path:
        return Path(value)
    elif origin is Literal:
        return parts[parts.index(value)]
    elif type(value) is hint or (type(value), hint) == (int, float):
        return value
    raise TypeError


def read_record(folder: Path, trainer: str | None = None) -> dict[str, Any]:
    """A run's `options.json`, which must be of `trainer` if that is given."""
    path = folder / OPTIONS_FILE
    if not path.is_file():
        raise PlygroundError(f"{folder} holds no run: it has no {OPTIONS_FILE}")
    try:
        record: dict[str, Any] = json.loads(path.read_bytes())
        found, version = record["trainer"], int(record["version"])
        record |= {"options": dict(record["options"]), "inputs": dict(record.get("inputs", {}))}
        if dict(record.get("versions", {})).get("plyground") == "0.1.0":
            _name_first_view(record["options"])
    except json.JSONDecodeError as error:
        raise PlygroundError(f"{path} is not valid JSON: {error}") from None
    except (ValueError, KeyError, TypeError, OverflowError, RecursionError):
        raise PlygroundError(f"{path} is damaged, or is not the options of a run") from None
    if version > RUN_VERSION:
        raise PlygroundError(
            f"{path} is from a later release (version {version}): upgrade Plyground"
        )
    if trainer not in (None, found):
        raise PlygroundError(f"{folder} holds a run of {found}, not of {trainer}")
    return record


def _name_first_view(options: dict[str, Any]) -> None:
    """In a run of 0.1.0, `openspiel:` stands for the observations of `openspiel-v0:`."""
    if isinstance(game := options.get("game"), str):
        options["game"] = re.sub(r"(?i)^\s*openspiel\s*:", "openspiel-v0:", game)


def check_folder(options: RunOptions, trainer: str) -> None:
    """Refuse a folder whose files a new run would mix with, or replace unasked."""
    folder = options.run_dir
    if folder.exists() and not folder.is_dir():
        raise PlygroundError(f"--run-dir must be a folder, not {folder}")
    if not (folder / OPTIONS_FILE).exists():
        # The names of the lock and of half-written files start with a dot.
        if any(folder.glob("[!.]*")):
            raise PlygroundError(f"{folder} holds other files and no run; choose another --run-dir")
    elif options.resume or options.overwrite:
        read_record(folder, trainer)
    else:
        raise PlygroundError(
            f"{folder} already holds a run: add --resume or --overwrite, "
            "or choose another --run-dir"
        )


def _default_folder(trainer: str, resume: bool) -> Path:
    numbers = (path.name.removeprefix(f"{trainer}-") for path in _RUNS.glob(f"{trainer}-*"))
    latest = max((int(number) for number in numbers if number.isdecimal()), default=0)
    if resume and not latest:
        raise PlygroundError(f"there is no run of {trainer} in {_RUNS}/ to resume; give --run-dir")
    return _RUNS / f"{trainer}-{latest if resume else latest + 1}"
