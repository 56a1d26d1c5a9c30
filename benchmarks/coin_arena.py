"""The coin arena: what a batch's step and each agent's move cost, and the totals against greedy."""

import time
from dataclasses import dataclass

import numpy as np
import tyro

import plyground
from plyground.train.studies.report import Estimate

PARTITIONS = [f"partition:version={version}" for version in range(1, 6)]
ANY_ACTION, NO_STAY = (1, 1, 1, 1, 1), (0, 1, 1, 1, 1)
BATCH, ROUNDS = 1024, 7


@dataclass
class Options:
    games: int = 2000
    """Against greedy for each agent, each on walls and coins of its own."""
    seed: int = 2025


def nanoseconds_a_step():
    """Beside the least that a step could cost: filling new arrays as large as its observations."""
    batch = plyground.make_batch("coin_arena", BATCH, seed=0, workers=1)
    shape = batch.reset().observation.shape
    actions = np.random.default_rng(0).integers(0, 5, (batch.game.ticks, BATCH, 2))

    def timed(work):
        began = time.process_time_ns()
        for chosen in actions:
            kept = work(chosen)  # noqa: F841 - a caller holds the last step while the next is made
        return (time.process_time_ns() - began) / BATCH / len(actions)

    works = batch.step, lambda _: np.full(shape, 1, np.float32)
    return np.median([list(map(timed, works)) for _ in range(ROUNDS)], axis=0)


def against_greedy(spec, mask, options):
    batch = plyground.make_batch("coin_arena", options.games, seed=options.seed, workers=1)
    agent, greedy = (plyground.make_agent(each, batch.game, seed=0) for each in (spec, "greedy"))
    agent.prepare()
    step, masks = batch.reset(), np.tile(np.int8(mask), (options.games, 1))
    rewards, spent = [], 0
    for _ in range(batch.game.ticks):
        own, others = np.ascontiguousarray(step.observation.swapaxes(0, 1))
        began = time.process_time()
        actions = agent.act_batch(own, masks)
        spent += time.process_time() - began
        step = batch.step(np.stack([actions, greedy.act_batch(others, step.action_mask[:, 1])], 1))
        rewards.append(step.rewards)
    collisions = (np.array(rewards)[..., 0] < 0).sum(axis=0)
    scores = np.sum(rewards, axis=0).T
    coins = scores + batch.game.collision_penalty * collisions
    means = [Estimate.of_mean(each) for each in (scores[0], *coins)]
    cells = [f"{each.value:.1f} ± {each.interval[1] - each.value:.1f}" for each in means]
    return *cells, f"{collisions.mean():.3f}", f"{1e6 * spent / options.games / len(rewards):.2f}"


def main(options):
    step, fill = nanoseconds_a_step()
    print(f"A game's step: {step:.0f} ns, {step / fill:.1f} times the {fill:.0f} ns of a fill.\n")
    print("| Agent | Score | Coins | `greedy`'s coins | Collisions | µs a move |")
    print("|---|--:|--:|--:|--:|--:|")
    rows = [("`random`, never staying", "random", NO_STAY)]
    rows += [
        (f"`{spec}`", spec, ANY_ACTION) for spec in ("random", "greedy", *PARTITIONS, "planner")
    ]
    for label, spec, mask in rows:
        print(f"| {label} | {' | '.join(against_greedy(spec, mask, options))} |", flush=True)


if __name__ == "__main__":
    main(tyro.cli(Options, description=__doc__))
