"""The share of training time that the env takes, against fixed cheap opponents."""

import dataclasses
import time

from sb3_contrib import MaskablePPO

import plyground
from plyground.train.sb3_parts.learner import Learner
from plyground.train.sb3_parts.metered_env import MeteredEnv
from plyground.train.sb3_parts.options import Sb3Options

OPPONENTS = {
    "connect_four": "tactical",
    "tic_tac_toe": "tactical",
    "othello": "tactical",
    "isolation": "tactical",
    "coin_arena": "greedy",
    "dice": None,
    "tsp": None,
}
STEPS = 130_000


def row(label, model, callback=None):
    """One rollout first, so that nothing compiles on the clock."""
    env = model.get_env()
    model.learn(1, callback)
    env.seconds, started = 0.0, time.perf_counter()
    model.learn(STEPS, callback)
    seconds = time.perf_counter() - started
    print(f"| {label} | {model.num_timesteps / seconds:,.0f} | {env.seconds / seconds:.1%} |")


def main():
    print("| Game | Opponent | Policy | Steps a second | In the env |\n|---|---|---|--:|--:|")
    for game, opponent in OPPONENTS.items():
        options = Sb3Options(game=game)
        if opponent:
            options = dataclasses.replace(options, opponents=(opponent,), self_play=0)
        learner = Learner(plyground.make_game(game), options.tuned())
        row(f"{game} | {opponent or ''} | the trainer's", learner.model, learner.callback)

    env = MeteredEnv(plyground.make_sb3("connect_four", 256, opponent="tactical", workers=1))
    settings = {"n_steps": 32, "batch_size": 1024, "n_epochs": 4, "seed": 0}
    model = MaskablePPO("MlpPolicy", env, policy_kwargs={"net_arch": [128, 128]}, **settings)
    row("connect_four | tactical | `MlpPolicy`, 128 x 128", model)


if __name__ == "__main__":
    main()
