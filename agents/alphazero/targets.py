"""What a finished search concludes: a move to play, and targets to learn from."""

import math
from typing import NamedTuple

import numpy as np

from plyground.agents.alphazero.tree import Forest
from plyground.envs.arrays import Array, Words
from plyground.envs.compiled.kernel import kernel

# Under PUCT, priors and values only part moves whose visits are equal.
_TIE_BREAK = 1e-6


class Found(NamedTuple):
    """One row a game. A value is the return that the player to move expects from here on.

    Attributes:
        actions: The move to play.
        policy: (games, actions) the improved policy, which is the target for the network's own.
        visits: (games, actions) simulations through each move. A proof ends a search early.
        values: What the position is worth: under `policy` where the move is drawn from it, and
            otherwise with the move that is played.
        action_values: (games, actions) what each move is worth. One that was never tried gets an
            estimate from the others, and an illegal one NaN.
        proven: Whether `values` is exact, and no move is better than `actions`.
    """

    actions: Words
    policy: Array
    visits: Words
    values: Array
    action_values: Array
    proven: Array


def blank_found(games: int, actions: int) -> Found:
    return Found(
        actions=np.zeros(games, np.int64),
        policy=np.zeros((games, actions), np.float32),
        visits=np.zeros((games, actions), np.int64),
        values=np.zeros(games, np.float32),
        action_values=np.zeros((games, actions), np.float32),
        proven=np.zeros(games, np.bool_),
    )


@kernel
def conclude(forest: Forest, found: Found) -> None:
    for tree in range(len(found.actions)):
        root, policy = forest.nodes[tree * forest.capacity], found.policy[tree]
        visits, values = found.visits[tree], found.action_values[tree]
        _value_moves(forest, tree, visits, values)
        _score_moves(forest, tree, visits, values, policy)
        found.actions[tree] = _choose(policy, forest.noise[tree], visits)
        _softmax(policy)
        total = weight = 0.0
        is_drawn = forest.settings.temperature > 0
        for action in range(len(policy)):
            if visits[action] and (is_drawn or action == found.actions[tree]):
                total, weight = total + policy[action] * values[action], weight + policy[action]
        value = total / weight if weight > 0 and not root.solved else root.value
        found.values[tree] = value * forest.settings.reward_scale
        for action in range(len(values)):
            values[action] *= forest.settings.reward_scale
        found.proven[tree] = root.solved


@kernel
def _value_moves(forest: Forest, tree: int, visits: Words, values: Array) -> None:
    """An untried move gets Gumbel MuZero's mix of the network's value and the tried moves'."""
    root, log_priors = forest.nodes[tree * forest.capacity], forest.log_priors[tree]
    total = weight = 0.0
    number = root.child
    while number:
        child = forest.nodes[number]
        visits[child.action], values[child.action] = child.visits, child.value
        prior = math.exp(log_priors[child.action])
        total, weight, number = total + prior * child.value, weight + prior, child.sibling
    tried = total / weight if root.child else 0.0
    mixed = (root.guess + (root.visits - 1) * tried) / root.visits
    for action in range(len(values)):
        if visits[action] == 0:
            values[action] = mixed if log_priors[action] > -np.inf else np.nan


@kernel
def _score_moves(forest: Forest, tree: int, visits: Words, values: Array, logits: Array) -> None:
    """The improved policy's logits. A proof rules out every move that it does not favour."""
    root, weight = forest.nodes[tree * forest.capacity], forest.weight_of_values(tree)
    for action, log_prior in enumerate(forest.log_priors[tree]):
        if log_prior == -np.inf or (root.solved and visits[action] == 0):
            logits[action] = -np.inf
        elif forest.settings.gumbel:
            logits[action] = log_prior + weight * values[action]
        else:
            hint = _TIE_BREAK * math.exp(log_prior + min(max(values[action], -1.0), 1.0))
            logits[action] = math.log(visits[action] + hint)
    proven, number = -np.inf, root.child
    while number:
        child = forest.nodes[number]
        proven, number = max(proven, child.value if child.solved else -np.inf), child.sibling
    number = root.child
    while number:
        child = forest.nodes[number]
        falls_short = child.value < proven if child.solved else root.solved
        if falls_short or (child.lost and not root.solved):
            logits[child.action] = -np.inf
        elif child.solved and child.value >= root.value and not forest.settings.gumbel:
            # PUCT stopped visiting it, and has found nothing better since.
            logits[child.action] = math.log(root.visits)
        number = child.sibling


@kernel
def _choose(logits: Array, noise: Array, visits: Words) -> int:
    """Gumbel noise times T draws from the policy to the power of 1 / T, and never overflows."""
    chosen, best = 0, (False, -np.inf)
    for action, logit in enumerate(logits):
        rank = bool(visits[action] > 0), np.float64(logit) + noise[action]
        if logit > -np.inf and rank > best:
            chosen, best = action, rank
    return chosen


@kernel
def _softmax(logits: Array) -> None:
    highest, total = np.float32(-np.inf), np.float32(0)
    for logit in logits:
        highest = max(highest, logit)
    for action in range(len(logits)):
        logits[action] = math.exp(logits[action] - highest)
        total += logits[action]
    for action in range(len(logits)):
        logits[action] /= total
