"""What agents, trainers and commands know about the dice game."""

from dataclasses import replace

from plyground.agents.profile import Page, Profile
from plyground.envs.dice.game import Dice

_PROFILE = Profile(
    agents={
        "best": f"{__package__}.value_iteration:make_best",
        "value_iteration": f"{__package__}.value_iteration:make_value_iteration",
    },
    grader=f"{__package__}.grade:grade_dice",
    can_grade=f"{__package__}.grade:can_grade",
    features=f"{__package__}.features:make_encoder",
    training={
        "ppo": {
            "steps": 3_000_000,
            "envs": 2048,
            "rollout": 4,
            "width": 64,
            "gamma": 1.0,
            "gae_lambda": 0.0,
            "entropy": 1.0,
            "final_entropy": 0.05,
            "learning_rate": 0.02,
        },
        "sb3": {"steps": 1_000_000, "rollout": 8, "reward_scale": 0.1, "gae_lambda": 0.3},
    },
)


def profile(game: Dice) -> Profile:
    page = Page(
        "Dice",
        f"Hold some dice and roll the rest, or stop and score. A reroll costs {game.penalty:g}. "
        "Equal dice turn over.",
        controls="holding",
        score="score",
        analyser=f"{__package__}.analysis:DiceAnalyser",
    )
    return replace(_PROFILE, page=page)
