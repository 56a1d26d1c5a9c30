"""What agents, trainers and commands know about the coin arena."""

from plyground.agents.profile import Page, Profile

profile = Profile(
    agents={
        "best": f"{__package__}.planner:make_best",
        "greedy": f"{__package__}.partition:make_greedy",
        "partition": f"{__package__}.partition:make_partition",
        "planner": f"{__package__}.planner:make_planner",
    },
    features=f"{__package__}.features:make_encoder",
    baselines=("greedy", "partition"),
    training={
        "sb3": {
            "opponents": ("greedy", "partition"),
            "envs": 512,
            "rollout": 30,
            "gamma": 0.95,
            "reward_scale": 0.05,
            "exploration": 0.01,
        }
    },
    page=Page(
        "Coin arena",
        "Collect coins. Sharing a cell costs you dearly, except on the tinted edges.",
        controls="steering",
        score="score",
        analyser=f"{__package__}.analysis:ArenaAnalyser",
        menu={"partition": tuple(f"partition:version={version}" for version in range(1, 6))},
        opponent="partition:version=5",
    ),
)
