"""What agents, trainers and commands know about the dice game."""

from plyground.agents.profile import Page, Profile

profile = Profile(
    agents={
        "best": f"{__package__}.value_iteration:make_best",
        "value_iteration": f"{__package__}.value_iteration:make_value_iteration",
    },
    grader=f"{__package__}.grade:grade_dice",
    can_grade=f"{__package__}.grade:can_grade",
    features=f"{__package__}.features:make_encoder",
    training={"sb3": {"steps": 1_000_000, "rollout": 8, "reward_scale": 0.1, "gae_lambda": 0.3}},
    page=Page(
        "Dice",
        "Hold some dice and pay to roll the rest, or stop and score. Equal dice turn over.",
        controls="holding",
        score="score",
        analyser=f"{__package__}.analysis:DiceAnalyser",
    ),
)
