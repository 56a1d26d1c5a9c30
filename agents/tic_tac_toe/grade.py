"""The grade at tic-tac-toe is exploitability: what the best reply wins, over both seats."""

from collections.abc import Sequence

import numpy as np

from plyground.agents.evaluation.grading.probe import PROBES, Grade, Probe
from plyground.agents.evaluation.stats.intervals import Z_95, Interval
from plyground.agents.exploit.tree import Position, Tree, grow
from plyground.agents.tic_tac_toe.tree import against_random, certain, open_positions, with_policy
from plyground.envs.arrays import Floats, Words
from plyground.envs.tic_tac_toe.rules import SQUARES

DEFAULT_TRIES = 128
_SEATS = ("first", "second")
_RESAMPLES = 40


def grade_tic_tac_toe(probe: Probe, samples: int | None) -> Grade:
    trees, tries = _exact_trees(probe), 0
    if trees is None:
        tries = samples or DEFAULT_TRIES
        trees = [tree for seat in (0, 1) if (tree := _explore(probe, seat, tries))]
    values, details = [tree.best_reply(tree.policy)[0] for tree in trees], {}
    for name, tree, value in zip(_SEATS, trees, values, strict=True):
        details[f"{name}_exploitability"] = value
        rates = against_random(tree)._asdict()
        details |= {f"{name}_{key}_against_random": rate for key, rate in rates.items()}
    value = sum(values) / 2
    interval = _interval(trees, value, tries, probe.rng) if tries else None
    return probe.conclude("exploitability", value, details, interval, tries)


def _exact_trees(probe: Probe) -> list[Tree] | None:
    """By the agent's seat. None if it is random and does not state its probabilities."""
    if (declared := probe.declared_policy(*open_positions())) is not None:
        return with_policy(declared)
    first = _explore(probe, 0, None)
    second = first and _explore(probe, 1, None)
    return [first, second] if first and second else None


def _explore(probe: Probe, seat: int, tries: int | None) -> Tree | None:
    """Follow the agent's moves and every reply.

    Without `tries`, give up at the first sign of chance. Only then are there few enough lines to
    keep apart those that meet in one position, where an agent with memory may play differently.
    """

    def policy(positions: Sequence[Position]) -> Floats | None:
        observations = np.array([each.state.observation() for each in positions])
        masks = np.array([each.state.action_mask() for each in positions])
        histories = [tuple(action for _, action in each.steps()) for each in positions]
        counts = probe.tally(observations, masks, histories, tries or PROBES)
        if tries is None and (counts.max(axis=1) < PROBES).any():
            return None
        return counts / (tries or PROBES)

    return grow(probe.game, seat, policy, by_history=tries is None and not probe.agent.stateless)


def _interval(trees: list[Tree], value: float, tries: int, rng: np.random.Generator) -> Interval:
    """A reply that is fitted to the sampled moves also exploits their noise, and scores too much.

    So that gives the upper end. For the lower, it is fitted to half of the tries and scored on
    the other half. Each end is widened by its sampling error.
    """
    refitted, held_out = np.zeros(_RESAMPLES), np.zeros(_RESAMPLES)
    for tree in trees:
        policy, rows = tree.policy, np.flatnonzero(tree.movers == tree.seat)
        counts = np.rint(policy[rows] * tries).astype(np.int64)
        moves = np.repeat(np.tile(np.arange(SQUARES), len(rows)), counts.ravel()).reshape(-1, tries)
        for resample in range(_RESAMPLES):
            halves = np.array_split(rng.permuted(moves, axis=1), 2, axis=1)
            fitted, scored, redrawn = policy.copy(), policy.copy(), policy.copy()
            fitted[rows], scored[rows] = map(_shares, halves)
            redrawn[rows] = rng.multinomial(tries, policy[rows]) / tries
            reply = certain(tree.best_reply(fitted)[1])
            held_out[resample] += tree.expect(tree.gains, scored, reply)[0] / 2
            refitted[resample] += tree.best_reply(redrawn)[0] / 2
    low = min(held_out.mean(), value) - Z_95 * max(held_out.std(), refitted.std())
    return max(low, 0.0), min(value + Z_95 * refitted.std(), 1.0)


def _shares(moves: Words) -> Floats:
    flat = (moves + SQUARES * np.arange(len(moves))[:, None]).ravel()
    counts = np.bincount(flat, minlength=SQUARES * len(moves)).reshape(-1, SQUARES)
    return np.asarray(counts / moves.shape[1])
