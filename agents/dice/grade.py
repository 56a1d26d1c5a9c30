"""The grade at dice is the regret: the best possible expected score, less the agent's."""

import functools
import itertools
from collections.abc import Iterator

import numpy as np

from plyground.agents.calling import start_game
from plyground.agents.dice.exact import best_score, evaluate_policy
from plyground.agents.dice.value_iteration import Solution, value_iteration
from plyground.agents.evaluation.grading.probe import PROBES, Grade, Probe
from plyground.agents.evaluation.stats.intervals import mean_interval
from plyground.envs.arrays import Array, Words
from plyground.envs.dice.game import Dice
from plyground.envs.dice.model import TransitionModel
from plyground.envs.rules import RUNNING
from plyground.support.errors import PlygroundError

DEFAULT_GAMES = 10_000
_MOVES_TO_CHECK_MEMORY = 10_000
_ROUNDING = 1e-12


def grade_dice(probe: Probe, samples: int | None) -> Grade:
    assert isinstance(probe.game, Dice)
    model = probe.game.transition_model()
    best = best_score(model)
    solve = functools.cache(lambda: _solve(model))
    probe.values_of = lambda observation, _: solve().action_values[model.index(observation)]
    policy = _exact_policy(probe, model)
    if policy is None:
        return _estimate(probe, model, best, samples or DEFAULT_GAMES)
    outcome = evaluate_policy(model, policy)
    regret = best - outcome.score if best - outcome.score > _ROUNDING * abs(best) else 0.0
    return probe.conclude("regret", regret, {"best_score": best, **outcome._asdict()})


def _solve(model: TransitionModel) -> Solution:
    return value_iteration(model, theta=1e-9 * max(1.0, np.abs(model.payouts).max()))


def _exact_policy(probe: Probe, model: TransitionModel) -> Array | None:
    """None if the agent's move depends on its memory, or on chances that it does not state."""
    observations = model.observations
    masks = np.ones((len(observations), probe.game.action_count), np.int8)
    declared = probe.declared_policy(observations, masks)
    if declared is not None:
        return declared
    counts = probe.tally(observations, masks, [()] * len(masks), PROBES)
    if (counts.max(axis=1) < PROBES).any():
        return None
    actions: Words = counts.argmax(axis=1)
    moves = itertools.chain.from_iterable(_play(probe, model) for _ in itertools.count())
    checked = itertools.islice(moves, _MOVES_TO_CHECK_MEMORY)
    return actions if all(action == actions[state] for state, action, _ in checked) else None


def _play(probe: Probe, model: TransitionModel) -> Iterator[tuple[int, int, int]]:
    """One game's moves: the state, the action, and the state that follows."""
    game, agent = probe.game, probe.agent
    words, stream = np.zeros(game.state_size, np.int64), probe.new_seeds(1)
    observation, mask = (
        np.zeros(game.observation_shape, np.int8),
        np.ones(game.action_count, np.int8),
    )

    def look() -> int:
        game.rules.observe(words, 0, observation.reshape(-1))
        return model.index(observation)

    start_game(agent, int(probe.new_seeds(1)[0]))
    game.rules.reset(words, stream)
    state = look()
    while game.rules.status(words) == RUNNING:
        action = probe.act(observation, mask)
        agent.observe(0, action)
        game.rules.step(words, np.array([action]), np.zeros(1), stream)
        before, state = state, look()
        yield before, action, state


def _estimate(probe: Probe, model: TransitionModel, best: float, games: int) -> Grade:
    """Charge each move what it is expected to lose, which leaves out most of the dice's luck.

    The estimate is unbiased whatever the values are; the nearer to the best, the less it varies.
    """
    solution = _solve(model)
    values, stop = solution.values, probe.game.action_count - 1
    regrets = np.full(games, best - model.start @ values)
    rerolls = truncated = 0
    for game in range(games):
        for state, action, following in _play(probe, model):
            regrets[game] += values[state] - solution.action_values[state, action]
            rerolls += action != stop
            forgone = None if action == stop else values[following]
        if forgone is not None:
            regrets[game] += forgone
            truncated += 1
    regret = regrets.mean()
    low, high = mean_interval(regret, regrets.var(ddof=1), games)
    details = {"best_score": best, "score": best - regret}
    details |= {"rerolls": rerolls / games, "truncated": truncated / games}
    return probe.conclude(
        "regret", max(regret, 0.0), details, (max(low, 0.0), max(high, 0.0)), games
    )


def can_grade(game: Dice) -> bool:
    try:
        game.transition_model()
    except PlygroundError:
        return False
    return True
