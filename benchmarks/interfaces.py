"""Every game through every interface: `python -m benchmarks.interfaces`.

A job replays seeded games whose actions it has recorded, so choosing them is not timed. Any
checkout can run the jobs, since they use only public names.
"""

import itertools
import tempfile
import time
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import gymnasium
import numpy as np
import pettingzoo

import plyground
from plyground.agents.evaluation.records import read_record
from plyground.support.command import friendly_exits, parse_options
from plyground.support.console import print_table

# PettingZoo's tic-tac-toe, under an id of which Plyground knows nothing.
UNKNOWN_ENV = "benchmarks/tictactoe-v0"
# a short name -> its spec. Each shipped game comes at a small and at a large size.
SEARCHED = {
    "tic_tac_toe": "tic_tac_toe",
    "gomoku_19": "tic_tac_toe:rows=19,columns=19,connect=5",
    "connect_four_4": "connect_four:rows=4,columns=4",
    "connect_four": "connect_four",
    "othello_6": "othello:size=6",
    "othello": "othello",
    "isolation_4": "isolation:width=4,height=4",
    "isolation_8": "isolation:width=8,height=8",
    "hex": "python:class=examples.hex.Hex",
    "kalah": "python:class=examples.kalah.Kalah",
    "openspiel_connect_four": "openspiel:name=connect_four",
    "openspiel_go_9": "openspiel:name=go,board_size=9",
}
UNSEARCHED = {
    "openspiel_pig": "openspiel:name=pig",
    "pettingzoo_connect_four": "pettingzoo:id=classic/connect_four-v3",
    "pettingzoo_unknown": f"pettingzoo:id={UNKNOWN_ENV}",
    "coin_arena": "coin_arena",
    "coin_arena_25": "coin_arena:width=25,height=25",
}
SOLITARY = {
    "dice": "dice",
    "dice_8": "dice:dice=8",
    "tsp_20": "tsp:cities=20",
    "tsp_500": "tsp:cities=500",
}
COMPILED_ENVS, PYTHON_ENVS = 1024, 32
SECONDS_A_ROUND = 0.04
# Fewer games of a match, or steps of a batch, would time little but their start.
FEWEST = 8
# A frame costs too much to draw one for every step of a long game.
MOST_FRAMES = 40


@dataclass(frozen=True)
class Options:
    """Microseconds of CPU time a step, for each interface, game and opponent."""

    only: str = ""
    """A regular expression that picks rows, such as 'gymnasium .* random' or 'kalah'."""
    checkout: str | None = None
    """Another version to time in turn with this one: a commit, a tag, or a checkout's folder."""
    rounds: int = 5
    """The best of this many counts."""


class FirstLegal(plyground.Agent):
    """The least that an agent in plain Python can cost."""

    def act(self, observation, action_mask):
        return int(action_mask.argmax())


# Each interface returns `play(size, choose)`, which does work in proportion to `size` and
# counts its steps. `choose` gives the actions for a state or for masks.


def states(game):
    def play(size, choose):
        steps = 0
        for state in map(game.initial_state, range(size)):
            while not state.is_over:
                state, steps = state.play(choose(state), steps), steps + 1
        return steps

    return play


def aec(game, render_mode=None):
    env = plyground.make(game, render_mode)

    def play(size, choose):
        steps = 0
        for seed in range(size):
            env.reset(seed=seed)
            for _ in env.agent_iter(MOST_FRAMES if render_mode == "rgb_array" else 2**63):
                seen, _, terminated, truncated, _ = env.last()
                if terminated or truncated:
                    break
                env.step(choose(seen["action_mask"]))
                steps += 1
                if render_mode:
                    env.render()
        return steps

    return play


def parallel(game):
    env = plyground.make_parallel(game)

    def play(size, choose):
        steps = 0
        for seed in range(size):
            seen, _ = env.reset(seed=seed)
            while env.agents:
                seen, *_ = env.step({name: choose(seen[name]["action_mask"]) for name in seen})
                steps += 1
        return steps

    return play


def single_env(game, opponent):
    env = gymnasium.make("plyground/Othello-v0", game=game, opponent=opponent)

    def play(size, choose):
        steps = 0
        env.reset(seed=0)
        for _ in range(size):
            (_, info), terminated, truncated = env.reset(), False, False
            while not (terminated or truncated):
                _, _, terminated, truncated, info = env.step(choose(info["action_mask"]))
                steps += 1
        return steps

    return play


def envs_of(game):
    return {"num_envs": COMPILED_ENVS if game.compiled else PYTHON_ENVS, "workers": 1}


def vector_env(game, opponent):
    env = gymnasium.make_vec("plyground/Othello-v0", game=game, opponent=opponent, **envs_of(game))

    def play(size, choose):
        _, info = env.reset(seed=0)
        for _ in range(FEWEST * size):
            *_, info = env.step(choose(info["action_mask"]))
        return FEWEST * size * env.num_envs

    return play


def sb3_env(game, opponent):
    env = plyground.make_sb3(game, opponent=opponent, **envs_of(game))

    def play(size, choose):
        env.seed(0)
        env.reset()
        for _ in range(FEWEST * size):
            env.step(choose(env.action_masks()))
        return FEWEST * size * env.num_envs

    return play


def batch(game, device=None):
    games = plyground.make_batch(game, device=device, **envs_of(game))

    def play(size, choose):
        step = games.reset(0)
        for _ in range(FEWEST * size):
            step = games.step(choose(step.action_mask))
        return FEWEST * size * games.num_envs

    return play


def match(game, opponent):
    run, moves = partial(plyground.match, game, opponent, "random", seed=0, workers=1), {}

    def play(size, choose):
        if size in moves:
            run(games=FEWEST * size)
        else:
            with tempfile.TemporaryDirectory() as folder:
                run(games=FEWEST * size, record=(path := Path(folder, "games.jsonl")))
                moves[size] = sum(len(line.get("actions", ())) for line in read_record(path))
        return moves[size]

    return play


def random_actions(seen, rng):
    """For a `State`, a mask, or a batch of masks, in the form that goes with each."""
    if hasattr(seen, "game"):
        seats = range(seen.game.players) if seen.game.simultaneous else [seen.player]
        actions = [random_actions(seen.action_mask(seat), rng) for seat in seats]
        return actions if seen.game.simultaneous else actions[0]
    actions = (rng.random(seen.shape) + np.asarray(seen)).argmax(-1)
    if not isinstance(seen, np.ndarray):
        return seen.long().new_tensor(actions)
    return actions if actions.ndim else int(actions)


def job(interface, spec, opponent=None):
    """The interface's work, doubled until it takes long enough to time."""
    if UNKNOWN_ENV not in pettingzoo.aec_registry:
        pettingzoo.register("aec", UNKNOWN_ENV, "pettingzoo.classic.tictactoe.tictactoe:env")
    opponents = [FirstLegal() if opponent == "python" else opponent] if opponent else []
    play, rng = interface(plyground.make_game(spec), *opponents), np.random.default_rng(0)
    recorded = []

    def record(seen):
        recorded.append(random_actions(seen, rng))
        return recorded[-1]

    def replay():
        return play(size, partial(next, iter(recorded)))

    for size in (1 << power for power in itertools.count()):
        recorded.clear()
        play(size, record)
        began = time.process_time()
        replay()
        if time.process_time() - began > SECONDS_A_ROUND:
            return replay


def list_jobs():
    alone = {"state": states, "aec": aec, "batch": batch, "tensors": partial(batch, device="cpu")}
    alone |= {mode: partial(aec, render_mode=mode) for mode in ("ansi", "rgb_array")}
    opposed = {"gymnasium": single_env, "vector": vector_env, "sb3": sb3_env, "match": match}
    for name, spec in (SEARCHED | UNSEARCHED | SOLITARY).items():
        for label, interface in alone.items():
            yield f"{label} {name}", partial(job, interface, spec)
        if spec.startswith("coin_arena"):
            yield f"parallel {name}", partial(job, parallel, spec)
        opponents = ["random"] + ["python"] * (name not in SOLITARY)
        opponents += ["tactical", "mcts:simulations=5"] * (name in SEARCHED)
        for opponent, (label, interface) in itertools.product(opponents, opposed.items()):
            yield f"{label} {name} {opponent}", partial(job, interface, spec, opponent)


JOBS = dict(list_jobs())


def main():
    # Not at the top, where another checkout would look for it among its own files.
    from benchmarks.checkouts import time_jobs

    options = parse_options(Options, None, "python -m benchmarks.interfaces")
    rows = []
    for name, _, best in time_jobs(__file__, JOBS, options.only, options.rounds, options.checkout):
        costs = [each and 1e6 * each[0] / each[1] for each in best]
        cells = [f"{cost:,.{3 if cost < 1 else 1}f}" if cost else "lacks it" for cost in costs]
        if options.checkout:
            cells.append(f"{costs[1] / costs[0]:.2f}" if all(costs) else "")
        rows.append((name, *cells))
    columns = ("other (µs)", "this (µs)", "ratio") if options.checkout else ("µs a step",)
    print_table(("interface, game and opponent", *columns), rows)


if __name__ == "__main__":
    with friendly_exits():
        main()
