"""A generation's games, and the examples that the network learns from them."""

import math
import time
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from plyground.agents.alphazero.agent import NetworkAgent
from plyground.agents.alphazero.targets import Found
from plyground.envs.engine.batch import Step, build_batch
from plyground.envs.engine.runner import Runner
from plyground.envs.game import Game


class Examples(NamedTuple):
    """Positions, with the targets for the network's policy and value. Arrays or tensors."""

    observations: Any
    masks: Any
    policies: Any
    values: Any


class Played(NamedTuple):
    """A batch of games: `searches[n]` chose the moves that led from `steps[n]` to the next."""

    steps: list[Step]
    searches: list[Found]
    reward_scale: float
    seconds: float
    network_seconds: float


def join(parts: Sequence[Examples]) -> Examples:
    return Examples(*map(np.concatenate, zip(*parts, strict=True)))


def self_play(agent: NetworkAgent, envs: int, moves: int, task: tuple[int, int]) -> Played:
    (seed, opening_plies), started = task, time.perf_counter()
    agent = agent.clone()
    agent.seed = seed
    runner = Runner(agent.game, envs, opening_plies=opening_plies, workers=1)
    batch = build_batch(runner, seed, final_observation=False)
    steps, searches = [batch.reset()], []
    for _ in range(moves):
        searches.append(agent.search(batch, explore=True))
        steps.append(batch.step(searches[-1].actions))
    seconds = time.perf_counter() - started
    return Played(steps, searches, agent.reward_scale, seconds, agent.network_seconds)


def examples_of(played: Played, blend: float) -> Examples:
    """A value's target is the search's value, corrected by what the next search found that this one
    did not foresee. So a move that only explores does not spoil the positions before it.
    """
    steps, searches, scale = played.steps, played.searches, played.reward_scale
    rows = np.arange(len(searches[0].actions))
    examples: list[Examples] = []
    for move in reversed(range(len(searches))):
        before, found, after = steps[move], searches[move], steps[move + 1]
        target = found.values / scale
        if examples:
            mover, chosen = before.player, (rows, found.actions)
            reward = (after.rewards[rows, mover] - after.rewards[rows, 1 - mover]) / 2
            later = np.where(after.player == mover, 1, -1) * examples[-1].values
            surprise = reward / scale + later - found.action_values[chosen] / scale
            is_settled = found.proven | after.terminated | after.truncated
            target = target + np.where(is_settled, 0, blend * surprise)
        target = target.clip(-1, 1).astype(np.float32)
        examples.append(Examples(before.observation, before.action_mask, found.policy, target))
    return join(examples)


def draw_samples(window: Sequence[Examples], game: Game, count: int, seed: int) -> Examples:
    """Random positions of the window, each turned by a random symmetry of the board."""
    rng, parts = np.random.default_rng(seed), []
    for examples in window:
        rows = rng.integers(len(examples.values), size=math.ceil(count / len(window)))
        parts.append(Examples(*(each.take(rows, axis=0) for each in examples)))
    order = rng.permutation(count)
    observations, masks, policies, values = (each.take(order, axis=0) for each in join(parts))
    symmetries = rng.integers(len(game.symmetries), size=count)
    observations, policies = game.transform(observations, policies, symmetries)
    return Examples(observations, game.transform(None, masks, symmetries)[1], policies, values)
