"""What a dice policy scores, without playing: the limit on rerolls included."""

import math
from typing import NamedTuple

import numpy as np

from plyground.envs.arrays import Array, Floats
from plyground.envs.dice.model import TransitionModel
from plyground.support.errors import PlygroundError

_ROUNDING = 1e-14


class Outcome(NamedTuple):
    """Expectations over one game; `truncated` is the chance of running out of rerolls."""

    score: float
    rerolls: float
    truncated: float


def evaluate_policy(model: TransitionModel, policy: Array) -> Outcome:
    """`policy` is one action a state, or (states, actions) probabilities."""
    chances = _as_chances(model, policy)
    stops, rerolls = chances[:, -1], chances[:, :-1]
    # `spread` is the distribution over states of the games that are still `running`.
    spread, running = model.start, 1.0
    paid = rolled = 0.0
    for left in range(model.max_rolls, 0, -1):
        following = model.advance(spread[:, None] * rerolls)
        goes_on, hazard = float(following.sum()), float(spread @ stops)
        # Once the spread stops changing, all the turns that are left form a geometric series.
        is_steady = goes_on > 0 and np.abs(following / goes_on - spread).sum() < _ROUNDING
        turns, survival = _geometric(hazard, left) if is_steady else (1.0, goes_on)
        paid += running * turns * float(spread @ (stops * model.payouts))
        rolled += running * turns * goes_on
        running *= survival
        if is_steady or running == 0:
            break
        spread = following / goes_on
    return Outcome(float(paid - model.penalty * rolled), float(rolled), float(running))


def best_score(model: TransitionModel) -> float:
    """The most that any player can expect, even one who counts the rerolls that are left."""
    values = np.zeros(len(model.faces))
    for _ in range(model.max_rolls):
        values, previous = model.action_values(values).max(axis=1), values
        if np.abs(values - previous).max() <= _ROUNDING * np.abs(model.payouts).max():
            break
    return float(model.start @ values)


def _geometric(hazard: float, limit: int) -> tuple[float, float]:
    """The expected turns when each ends the game with chance `hazard`, and the chance of no end."""
    if hazard == 0:
        return limit, 1.0
    exponent = limit * math.log1p(-hazard) if hazard < 1 else -math.inf
    return -math.expm1(exponent) / hazard, math.exp(exponent)


def _as_chances(model: TransitionModel, policy: Array) -> Floats:
    given = np.asarray(policy)
    states, actions = len(model.faces), model.hands.shape[1] + 1
    if given.shape == (states,) and given.dtype.kind in "iu":
        given = given[:, None] == np.arange(actions)
    if given.shape == (states, actions) and given.dtype.kind in "biuf" and (given >= 0).all():
        totals = given.sum(axis=1, keepdims=True, dtype=float)
        if np.allclose(totals, 1):
            chances: Floats = given / totals
            return chances
    raise PlygroundError(
        f"a policy is {states} actions below {actions}, "
        f"or probabilities of shape {(states, actions)} whose rows sum to 1"
    )
