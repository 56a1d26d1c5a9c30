"""Specs: `name:key=value,...` strings that name a game or an agent, and building what they name.

A spec is parsed, never evaluated. It may name a user's class or function, which is then imported.
"""

import importlib
import inspect
import re
import sys
import traceback
import typing
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

from plyground.support.errors import PlygroundError
from plyground.support.garbage import quick_imports

Built = TypeVar("Built")

_OPTION = re.compile(r'\s*(\w+)\s*=\s*(?:"((?:[^"]|"")*)"\s*|([^,"][^,]*|))(?:,|$)')
BOOLEANS = {"true": True, "yes": True, "on": True, "1": True}
BOOLEANS |= {"false": False, "no": False, "off": False, "0": False}
_PLAIN_TYPES = {kind.__name__: kind for kind in (bool, int, float, str)}
_WORDS = {"true": True, "false": False, "none": None}


class Text(str):
    """An option's value as a spec spelled it, until `build` knows what type it should be."""

    __slots__ = ()


class UnknownOptionError(PlygroundError):
    """Kept in parts, so that a factory which handed the option on can add its own to the list."""

    def __init__(self, owner: str, key: str, known: list[str]) -> None:
        super().__init__(owner, key, known)
        self.owner, self.key, self.known = owner, key, known

    def __str__(self) -> str:
        choices = ", ".join(self.known) or "none"
        return f"{self.owner} has no option {self.key!r}; valid choices: {choices}"


class Spec(NamedTuple):
    name: str
    options: dict[str, Text]


def parse_spec(spec: str) -> Spec:
    """Split a spec. A value with a comma goes in double quotes, where `""` is one quote."""
    name, _, rest = spec.strip().partition(":")
    options: dict[str, Text] = {}
    while rest:
        found = _OPTION.match(rest)
        if found is None:
            raise PlygroundError(
                f"cannot read {rest!r} in {spec!r}: expected key=value, "
                "with double quotes round a value that holds a comma"
            )
        key, quoted, plain = found.groups()
        if key in options:
            raise PlygroundError(f"option {key!r} is given twice in {spec!r}")
        options[key] = Text(plain.strip() if quoted is None else quoted.replace('""', '"'))
        rest = rest[found.end() :]
    return Spec(name.strip().lower(), options)


def format_spec(name: str, options: Mapping[str, object]) -> str:
    """The spec that `parse_spec` reads back as this name and these options."""
    pairs = ",".join(f"{key}={_format_value(value)}" for key, value in options.items())
    return f"{name}:{pairs}" if pairs else name


def _format_value(value: object) -> str:
    text = ",".join(map(str, value)) if isinstance(value, list | tuple) else str(value)
    if "," in text or '"' in text or text != text.strip():
        return '"' + text.replace('"', '""') + '"'
    return text


def load_object(reference: object) -> Any:
    """Import `module:name`, which lets a table load nothing until it is used. An object passes."""
    if not isinstance(reference, str):
        return reference
    module, _, name = reference.partition(":")
    with quick_imports():
        return getattr(importlib.import_module(module), name)


def option_parameters(factory: Callable[..., object]) -> dict[str, inspect.Parameter]:
    """A factory's options: its keyword-only parameters."""
    parameters = inspect.signature(factory, eval_str=False).parameters.values()
    return {each.name: each for each in parameters if each.kind is each.KEYWORD_ONLY}


def build(
    name: str,
    factory: Callable[..., Built],
    options: Mapping[str, object],
    *arguments: object,
    known: Mapping[str, inspect.Parameter] | None = None,
) -> Built:
    """Call `factory(*arguments, **options)`, reading `Text` values as their annotations ask.

    A factory with `**options` gets the keys that it does not name, still as `Text`. `known`
    are the parameters that it takes as options, if they are not just its keyword-only ones.
    """
    known = option_parameters(factory) if known is None else known
    # A class's own signature may be that of an inherited `__new__`, which takes anything.
    init = inspect.getattr_static(factory, "__init__") if isinstance(factory, type) else None
    parameters = inspect.signature(
        init if inspect.isfunction(init) else factory
    ).parameters.values()
    takes_any = any(each.kind is each.VAR_KEYWORD for each in parameters)
    positional = {each.name for each in parameters if each.kind is each.POSITIONAL_OR_KEYWORD}
    converted = dict(options)
    for key, value in options.items():
        if key not in known and (key in positional or not takes_any):
            raise UnknownOptionError(name, key, list(known))
        if key in known and isinstance(value, Text):
            annotation = known[key].annotation
            if annotation is inspect.Parameter.empty or isinstance(annotation, str):
                converted[key] = read_loosely(key, str(value), known[key])
            else:
                converted[key] = convert_text(key, str(value), annotation)
    for key, parameter in known.items():
        if parameter.default is parameter.empty and key not in options:
            raise PlygroundError(f"{name} needs the option {key}=")
    try:
        return factory(*arguments, **converted)
    except UnknownOptionError as error:
        if not takes_any or error.key not in options:
            raise
        raise UnknownOptionError(
            f"{name} with {error.owner}", error.key, [*known, *error.known]
        ) from None


def convert_text(key: str, text: str, annotation: Any) -> object:
    members = typing.get_args(annotation) if _is_union(annotation) else (annotation,)
    wanted = next(member for member in members if member is not type(None))
    if wanted is bool:
        if text.lower() not in BOOLEANS:
            raise PlygroundError(f"{key} must be true or false, not {text!r}")
        return BOOLEANS[text.lower()]
    if wanted in (int, float):
        try:
            return wanted(text)
        except ValueError:
            kind = "a whole number" if wanted is int else "a number"
            raise PlygroundError(f"{key} must be {kind}, not {text!r}") from None
    items = typing.get_args(wanted)
    if items and items[0] in (int, float):
        return tuple(convert_text(key, part, items[0]) for part in text.replace(",", " ").split())
    return text


def read_loosely(key: str, text: str, parameter: inspect.Parameter | None) -> object:
    """For a user's class: the value in its annotation's type, or else the type it looks like."""
    if parameter is not None:
        written = str(getattr(parameter.annotation, "__name__", parameter.annotation))
        wanted = _PLAIN_TYPES.get(written.removesuffix(" | None"))
        if wanted is None and type(parameter.default) in (bool, str):
            wanted = type(parameter.default)
        if wanted is not None:
            return convert_text(key, text, wanted)
    for number in (int, float):
        try:
            return number(text)
        except ValueError:
            continue
    return _WORDS.get(text.lower(), text)


def _is_union(annotation: Any) -> bool:
    return typing.get_origin(annotation) in (typing.Union, type(int | None))


def load_user_object(reference: str) -> object:
    """What `module.name` refers to."""
    module_name, _, name = reference.rpartition(".")
    # The installed command, unlike `python -m`, does not look in the working directory.
    if "" not in sys.path and str(Path.cwd()) not in sys.path:
        sys.path.append(str(Path.cwd()))
    importlib.invalidate_caches()
    try:
        return getattr(importlib.import_module(module_name), name)
    except Exception as error:
        cause = " ".join(f"{type(error).__name__}: {error}".split())
        place = traceback.extract_tb(error.__traceback__)[-1]
        is_users = not (
            place.filename.startswith((__file__, "<")) or isinstance(error, PlygroundError)
        )
        where = f" (line {place.lineno} of {place.filename})" if is_users else ""
        raise PlygroundError(f"cannot load {reference}: {cause}{where}") from error
