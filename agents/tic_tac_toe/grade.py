"""The grade at tic-tac-toe is exploitability: what the best reply wins, over both seats."""

from typing import NamedTuple

import numpy as np

from plyground.agents.evaluation.grading.probe import PROBES, Grade, History, Probe
from plyground.agents.evaluation.stats.intervals import Z_95, Interval
from plyground.agents.tic_tac_toe.tree import ILLEGAL, Tree, whole_tree
from plyground.envs.arrays import Floats, Words
from plyground.envs.tic_tac_toe.rules import SQUARES

DEFAULT_TRIES = 128
_SEATS = ("first", "second")
_RESAMPLES = 40


class _Play(NamedTuple):
    """The part of the game that an agent lets happen from one seat, and its policy there."""

    seat: int
    tree: Tree
    policy: Floats

    @property
    def exploitability(self) -> float:
        return self.tree.exploitability(self.seat, self.policy)


def grade_tic_tac_toe(probe: Probe, samples: int | None) -> Grade:
    plays = _exact_plays(probe)
    interval, tries = None, 0
    if plays is None:
        tries = samples or DEFAULT_TRIES
        plays = [play for seat in (0, 1) if (play := _explore(probe, seat, tries))]
        interval = _interval(plays, tries, probe.rng)
    details = {}
    for name, play in zip(_SEATS, plays, strict=True):
        rates = play.tree.against_random(play.seat, play.policy)
        details[f"{name}_exploitability"] = play.exploitability
        details |= {f"{name}_{key}_against_random": rate for key, rate in rates._asdict().items()}
    value = sum(play.exploitability for play in plays) / 2
    return probe.conclude("exploitability", value, details, interval, tries)


def _exact_plays(probe: Probe) -> list[_Play] | None:
    """None if the agent is random and does not state its probabilities."""
    tree = whole_tree()
    is_open = tree.masks.any(axis=1)
    declared = probe.declared_policy(tree.observations[is_open], tree.masks[is_open])
    if declared is not None:
        policy = np.zeros(tree.masks.shape)
        policy[is_open] = declared
        return [_Play(seat, tree, policy) for seat in (0, 1)]
    first = _explore(probe, 0, None)
    second = first and _explore(probe, 1, None)
    return [first, second] if first and second else None


def _explore(probe: Probe, seat: int, tries: int | None) -> _Play | None:
    """Follow the agent's moves and every reply, ply by ply.

    Without `tries`, give up at the first sign of chance. Only then are there few enough lines to
    keep apart those that meet in one position, where an agent with memory may play differently.
    """
    whole = whole_tree()
    observations = whole.observations
    by_history = tries is None and not probe.agent.stateless
    level: list[tuple[int, History]] = [(0, ())]
    positions: list[int] = []
    policies: list[Floats] = []
    children: list[Words] = []
    while level:
        nodes = np.array([position for position, _ in level])
        policy = whole.masks[nodes].astype(float)
        asked = np.flatnonzero(policy.any(axis=1))
        if whole.plies[nodes[0]] % 2 == seat and len(asked):
            seen, masks = observations[nodes[asked]], whole.masks[nodes[asked]]
            counts = probe.tally(seen, masks, [level[row][1] for row in asked], tries or PROBES)
            if tries is None and (counts.max(axis=1) < PROBES).any():
                return None
            policy[asked] = counts / (tries or PROBES)

        positions += nodes.tolist()
        following: list[tuple[int, History]] = []
        numbers: dict[object, int] = {}
        links = np.full((len(level), SQUARES), ILLEGAL)
        for row, action in np.argwhere(policy).tolist():
            child = int(whole.children[nodes[row], action]), (*level[row][1], action)
            key = child if by_history else child[0]
            if key not in numbers:
                numbers[key] = len(positions) + len(following)
                following.append(child)
            links[row, action] = numbers[key]
        policies.append(policy)
        children.append(links)
        level = following
    tree = Tree(whole.boards[positions], np.concatenate(children))
    return _Play(seat, tree, np.concatenate(policies))


def _interval(plays: list[_Play], tries: int, rng: np.random.Generator) -> Interval:
    """A reply that is fitted to the sampled moves also exploits their noise, and scores too much.

    So that gives the upper end. For the lower, it is fitted to half of the tries and scored on
    the other half. Each end is widened by its sampling error.
    """
    refitted, held_out = np.zeros(_RESAMPLES), np.zeros(_RESAMPLES)
    for play in plays:
        seat, tree, policy = play
        rows = np.flatnonzero((tree.plies % 2 == seat) & tree.masks.any(axis=1))
        counts = np.rint(policy[rows] * tries).astype(np.int64)
        moves = np.repeat(np.tile(np.arange(SQUARES), len(rows)), counts.ravel()).reshape(-1, tries)
        for resample in range(_RESAMPLES):
            halves = np.array_split(rng.permuted(moves, axis=1), 2, axis=1)
            fitted, scored, redrawn = policy.copy(), policy.copy(), policy.copy()
            fitted[rows], scored[rows] = map(_shares, halves)
            redrawn[rows] = rng.multinomial(tries, policy[rows]) / tries
            reply = tree.best_reply(seat, fitted)
            held_out[resample] -= tree.expect(tree.returns(seat), seat, scored, reply)[0] / 2
            refitted[resample] += tree.exploitability(seat, redrawn) / 2
    value = sum(play.exploitability for play in plays) / 2
    low = min(held_out.mean(), value) - Z_95 * max(held_out.std(), refitted.std())
    return max(low, 0.0), min(value + Z_95 * refitted.std(), 1.0)


def _shares(moves: Words) -> Floats:
    flat = (moves + SQUARES * np.arange(len(moves))[:, None]).ravel()
    counts = np.bincount(flat, minlength=SQUARES * len(moves)).reshape(-1, SQUARES)
    return np.asarray(counts / moves.shape[1])
