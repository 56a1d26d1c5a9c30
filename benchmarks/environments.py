"""Steps a CPU second beside Pgx, EnvPool and PettingZoo, with observations and masks."""

import contextlib
import math
import subprocess
import sys
import time
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import gymnasium
import numpy as np
import pettingzoo
import tyro

import plyground

GAMES, STEPS = 1024, 200
SECONDS_A_ROUND = 0.15


@dataclass
class Options:
    pgx_python: Path = Path(sys.executable)
    """An interpreter that has Pgx (`pip install pgx`)."""
    envpool_python: Path = Path(sys.executable)
    """An interpreter that has EnvPool (`pip install envpool`)."""
    rounds: int = 5
    """Each figure is the median of this many, taken in turn with the peers'."""
    only: str = ""
    """Measure just the rows whose name holds this text, such as `tic_tac_toe`."""


def rate(work):
    """`work` returns its number of steps."""
    began, steps = time.process_time(), 0
    while (spent := time.process_time() - began) < SECONDS_A_ROUND:
        steps += work()
    return steps / spent


def batch_work(name, actions):
    batch = plyground.make_batch(name, GAMES)
    agent = plyground.make_agent("random", name, seed=0)

    def random_play():
        step = batch.reset(seed=0)
        for _ in range(STEPS):
            chosen = agent.act_batch(step.observation, step.action_mask)
            step = batch.step(chosen)
            yield chosen

    recorded = list(random_play())

    def replay():
        batch.reset(seed=0)
        return map(batch.step, recorded)

    play = random_play if actions == "random" else replay
    return lambda: sum(GAMES for _ in play())


def aec_work(env):
    """The loop of PettingZoo's own documentation."""

    def work():
        moves = 0
        for _ in range(20):
            env.reset()
            for agent in env.agent_iter():
                observation, _, terminated, truncated, _ = env.last()
                if terminated or truncated:
                    env.step(None)
                else:
                    env.step(env.action_space(agent).sample(observation["action_mask"]))
                    moves += 1
        return moves

    return work


def learner_work(kind, actions):
    """Othello against `random`, whose moves are counted in a first run of the same games."""
    learner = plyground.make_agent("random", "othello")

    class Counter(plyground.Agent):
        stateless, moves = True, 0

        def act_batch(self, observations, action_masks, seeds=None):
            self.moves += len(observations)
            return learner.act_batch(observations, action_masks, seeds)

    def play(env, recorded=None):
        learner.reset(seed=0)
        played, moves, ended = [], 0, np.zeros(GAMES, bool)
        if kind == "make_vec":
            observations, infos = env.reset(seed=0)
        else:
            env.seed(0)
            observations = env.reset()
        for number in range(STEPS):
            masks = infos["action_mask"] if kind == "make_vec" else env.action_masks()
            if recorded:
                played.append(recorded[number])
            else:
                # An env that has just finished allows nothing, and ignores its next action.
                resting = ended if kind == "make_vec" else np.zeros(GAMES, bool)
                masks[resting, 0] = 1
                moves += GAMES - np.count_nonzero(resting)
                played.append(learner.act_batch(observations, masks))
            observations, _, ended, *_, infos = env.step(played[-1])
        return played, moves

    if kind == "make_vec":
        make = partial(gymnasium.make_vec, "plyground/Othello-v0", GAMES)
    else:
        make = partial(plyground.make_sb3, "othello", GAMES)
    counter, env = Counter(), make(opponent="random")
    recorded, moves = play(make(opponent=counter, illegal="raise"))
    assert np.array_equal(play(env)[0], recorded)

    def work():
        play(env, recorded if actions == "recorded" else None)
        return moves + counter.moves

    return work


@contextlib.contextmanager
def started(python, script):
    """What asks a peer's process for a rate. Once the process has ended, it answers NaN."""
    command = [python, "-P", Path(__file__).with_name(script)]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "bufsize": 0}
    with subprocess.Popen(command, **pipes) as process:

        def ask(name, actions):
            with contextlib.suppress(BrokenPipeError):
                process.stdin.write(f"{name} {actions}\n".encode())
            return float(process.stdout.readline() or math.nan)

        yield ask


def rows(pgx, envpool):
    """Each row's name and kind of actions, what makes our work, and its peers."""
    for actions in ("random", "recorded"):
        for name in ("othello", "connect_four", "tic_tac_toe"):
            peers = {"Pgx": partial(pgx, name, actions), "EnvPool": partial(envpool, name, actions)}
            yield f"`make_batch`, {name}", actions, partial(batch_work, name, actions), peers
        for kind in ("make_vec", "make_sb3"):
            peers = {"Pgx": partial(pgx, "othello", actions)}
            yield f"`{kind}`, othello", actions, partial(learner_work, kind, actions), peers
    theirs = aec_work(pettingzoo.make("aec", "classic/connect_four-v3"))
    ours = partial(aec_work, plyground.make("connect_four"))
    yield "AEC, connect_four", "random", ours, {"PettingZoo": partial(rate, theirs)}


def main(options):
    failed = set()
    print("| Work | Actions | Plyground | Peer | Its rate | Ratio |\n|---|---|--:|---|--:|--:|")
    with (
        started(options.pgx_python, "pgx_steps.py") as pgx,
        started(options.envpool_python, "envpool_steps.py") as envpool,
    ):
        for label, actions, make_work, peers in rows(pgx, envpool):
            if options.only not in label:
                continue
            (work := make_work())()
            sides = partial(rate, work), *peers.values()
            rounds = [[side() for side in sides] for _ in range(options.rounds)]
            ours, *others = np.median(rounds, axis=0)
            for peer, theirs in zip(peers, others, strict=True):
                if math.isnan(theirs):
                    failed.add(peer)
                    continue
                cells = f"{ours:,.0f} | {peer} | {theirs:,.0f} | {ours / theirs:.1f}x"
                print(f"| {label} | {actions} | {cells} |", flush=True)
    if failed:
        sys.exit(f"no figures from {' or '.join(sorted(failed))}: it is not installed, or it hung")


if __name__ == "__main__":
    main(tyro.cli(Options, description=__doc__))
