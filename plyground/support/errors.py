"""The error that reports a user's mistake, and the checks that raise it."""

import math
import warnings
from collections.abc import Iterable, Mapping, Set
from numbers import Integral, Real


class PlygroundError(ValueError):
    """Bad input. The message is one line that names the cause."""


class PlygroundWarning(UserWarning):
    """Input that was used, but perhaps not as it was meant. The message is one line."""


def warn(message: str) -> None:
    """A program gets a Python warning, and a command prints it as one line."""
    warnings.warn(message, PlygroundWarning, stacklevel=3)


_IN_A_GAME = "This came from the code of the game "


def blame_game(error: BaseException, name: str) -> None:
    """Mark an error as a game's own, so that no agent whose search ran into it gets the blame."""
    if not is_games_fault(error):
        error.add_note(f"{_IN_A_GAME}{name}.")


def is_games_fault(error: BaseException) -> bool:
    return any(note.startswith(_IN_A_GAME) for note in getattr(error, "__notes__", ()))


def unknown(kind: str, name: object, choices: Iterable[object]) -> PlygroundError:
    """The error for a name that is not among the choices."""
    listed = ", ".join(str(choice) for choice in choices) or "none"
    return PlygroundError(f"unknown {kind} {name!r}; valid choices: {listed}")


def check_choice(name: str, value: object, choices: Iterable[object]) -> None:
    listed = list(choices)
    if value not in listed:
        raise unknown(name, value, listed)


def check_text(name: str, value: object) -> str:
    if not isinstance(value, str):
        raise PlygroundError(f"{name} must be text, not {value!r}")
    return value


def check_integer(name: str, value: object, low: int, high: int | None = None) -> int:
    """Return `value` as an int, if it is a whole number from `low` to `high`."""
    if type(value) is int or (isinstance(value, Integral) and not isinstance(value, bool)):
        number = int(value)
        if number >= low and (high is None or number <= high):
            return number
    allowed = f"of at least {low}" if high is None else f"from {low} to {high}"
    raise PlygroundError(f"{name} must be a whole number {allowed}, not {value!r}")


def check_number(
    name: str, value: object, low: float = -math.inf, high: float = math.inf, *, above: bool = False
) -> float:
    """Return `value` as a float, if it is finite and in range; `above` leaves out `low` itself."""
    if isinstance(value, Real) and not isinstance(value, bool):
        # An int can be too large for a float.
        number = math.inf if isinstance(value, int) and value.bit_length() > 1000 else float(value)
        if math.isfinite(number) and low <= number <= high and not (above and number == low):
            return number
    limits = [f" {'above' if above else 'of at least'} {low:g}"] if low > -math.inf else []
    limits += [f" at most {high:g}"] if high < math.inf else []
    raise PlygroundError(f"{name} must be a finite number{' and'.join(limits)}, not {value!r}")


def check_list(name: str, value: object) -> list[object]:
    """Return the items of a sequence or array that is not empty. A set or dict has no order."""
    refused = isinstance(value, str | bytes | Set | Mapping) or getattr(value, "ndim", 1) != 1
    items = list(value) if isinstance(value, Iterable) and not refused else []
    if not items:
        raise PlygroundError(
            f"{name} must be a list of numbers, not {' '.join(repr(value).split())}"
        )
    return items
