"""Generalised advantage estimation (Schulman et al., 2016) where the seats take turns."""

from typing import Any

import numpy as np

from plyground.support.errors import PlygroundError, check_number
from plyground.support.tensors import library_of, to_array


def advantages(
    rewards: Any,
    values: Any,
    players: Any,
    done: Any,
    gamma: float = 1.0,
    lam: float = 0.95,
    *,
    final_values: Any = None,
    final_players: Any = None,
) -> Any:
    """How much better each move did than its mover expected: shape (steps, envs).

    The result is a tensor if `values` is one, and carries no gradient.

    Args:
        rewards: Shape (steps, envs, seats), as a batch pays them, or (steps, envs) for the mover.
        values: Shape (steps + 1, envs): the mover's value before each step, and after the last.
            What one seat gains, the other then loses. Where that does not hold, give a value for
            every seat, with shape (steps + 1, envs, seats).
        players: Shape (steps + 1, envs): the seat to move. With None, in a simultaneous game,
            `values` and the result have an entry for every seat.
        done: Shape (steps, envs): whether the step ended its game, by its rules or by a limit.
        gamma: The discount for each step, whoever moves.
        lam: From 0, which trusts the next value, to 1, which waits for the rewards.
        final_values: As `values`, with a row for each step, and read only where it is `done`: the
            value of a truncated game's last position, and 0 for a game that terminated.
        final_players: Shape (steps, envs): the seat to move in that position. Only a game for two
            with one value needs it.
    """
    gamma, lam = check_number("gamma", gamma, 0, 1), check_number("lam", lam, 0, 1)
    library = library_of(values)
    values = _read_values(values)
    rewards = _like(values, "rewards", rewards, values.dtype)
    done = _like(values, "done", done, library.bool)
    if not done.ndim or not len(done):
        raise PlygroundError(f"done must have shape (steps, envs), not {tuple(done.shape)}")
    values = _with_last_row("values", values, done)
    by_seat = values.ndim > done.ndim
    wanted = (len(done), *values.shape[1:])
    if rewards.ndim > done.ndim + 1 or tuple(rewards.shape[: values.ndim]) != wanted:
        raise PlygroundError(
            f"rewards must have shape {wanted}{'' if by_seat else ', or that and the seats'}, "
            f"not {tuple(rewards.shape)}"
        )
    finals = _read_finals(final_values, values, wanted)
    if players is None:
        if not by_seat:
            raise PlygroundError("without players, values needs a last axis for the seats")
        return _estimate(rewards, values, finals, done[..., None], 1, gamma, lam)

    seats = rewards.shape[-1] if rewards.ndim > done.ndim else 2
    players = _with_last_row("players", _read_seats("players", players, done, seats), done)
    moved = players[:-1, ..., None] == _like(values, "seats", np.arange(seats))
    if by_seat:
        estimates = _estimate(rewards, values, finals, done[..., None], 1, gamma, lam)
        return library.where(moved, estimates, 0).sum(-1)
    is_solo = seats == 1 or (rewards.ndim == done.ndim and not players.any())
    if rewards.ndim > done.ndim:
        if seats > 2 or (seats == 2 and (abs(rewards.sum(-1)) > 1e-6).any()):
            raise PlygroundError(
                "these rewards are not those of a zero-sum game for two, so values needs a last "
                f"axis with a value for each of the {seats} seats"
            )
        rewards = (rewards * moved).sum(-1)
    if final_players is not None:
        last = _read_seats("final_players", final_players, done, seats)
        _check_shape("final_players", last, wanted)
        finals = library.where(last == players[:-1], finals, -finals)
    elif final_values is not None and not is_solo:
        raise PlygroundError(
            "in a game for two, final_values needs final_players to say whose values they are: "
            "stack each step's final_player"
        )
    # The next value counts against the mover only if the turn really passes.
    signs = _like(values, "signs", 2 * (players[1:] == players[:-1]) - 1, values.dtype)
    return _estimate(rewards, values, finals, done, signs, gamma, lam)


def _estimate(
    rewards: Any, values: Any, finals: Any, done: Any, signs: Any, gamma: float, lam: float
) -> Any:
    # What follows a game's end is left out, and not multiplied by 0, because it may be NaN.
    library = library_of(values)
    estimates = rewards + gamma * library.where(done, finals, signs * values[1:]) - values[:-1]
    carried = gamma * lam * signs * library.ones_like(rewards)
    for step in reversed(range(len(done) - 1)):
        estimates[step] += library.where(done[step], 0, carried[step] * estimates[step + 1])
    return estimates


def _read_finals(given: Any, values: Any, shape: tuple[int, ...]) -> Any:
    if given is None:
        return library_of(values).zeros_like(values[1:])
    finals = _like(values, "final_values", given, values.dtype)
    _check_shape("final_values", finals, shape)
    return finals


def _check_shape(name: str, rows: Any, shape: tuple[int, ...]) -> None:
    if tuple(rows.shape) != shape:
        raise PlygroundError(f"{name} must have shape {shape}, not {tuple(rows.shape)}")


def _read_values(values: Any) -> Any:
    """As floats of at least 32 bits: sums over many steps need them."""
    library = library_of(values)
    numbers = to_array("values", values) if library is np else values.detach()
    return _like(numbers, "values", numbers, library.promote_types(numbers.dtype, library.float32))


def _like(model: Any, name: str, given: Any, dtype: Any = None) -> Any:
    """`given` in the library of `model`, and on its device."""
    library = library_of(model)
    if library is np:
        return np.asarray(to_array(name, given), dtype)
    tensor = given.detach() if library_of(given) is library else to_array(name, given).copy()
    return library.as_tensor(tensor, dtype=dtype, device=model.device)


def _read_seats(name: str, given: Any, done: Any, seats: int) -> Any:
    players = _like(done, name, given)
    if players.ndim != done.ndim:
        raise PlygroundError(f"{name} must have {done.ndim} axes like done, not {players.ndim}")
    if ((players < 0) | (players >= seats) | (players % 1 != 0)).any():
        raise PlygroundError(f"{name} must be seats from 0 to {seats - 1}")
    return players


def _with_last_row(name: str, rows: Any, done: Any) -> Any:
    """The row after the last step may be left out where that step ended every game."""
    steps, *envs = done.shape
    fits = done.ndim <= rows.ndim <= done.ndim + 1 and list(rows.shape[1 : done.ndim]) == envs
    if fits and len(rows) == steps + 1:
        return rows
    if fits and len(rows) == steps and done[-1].all():
        return library_of(rows).concatenate([rows, rows[-1:]])
    raise PlygroundError(
        f"{name} must have shape {(steps + 1, *envs)}, with a row for the position after the "
        f"last step, not {tuple(rows.shape)}"
    )
