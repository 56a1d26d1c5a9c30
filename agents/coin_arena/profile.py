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
        "ppo": {
            "steps": 14_000_000,
            "network": "centred:plane=0",
            "width": 64,
            # Beside itself alone, it would learn to count on the other's giving way.
            "opponents": ("greedy", "random"),
            "self_play": 0.25,
            "gamma": 0.9,
            "gae_lambda": 0.6,
            "entropy": 0.05,
            "final_entropy": 0.01,
            # The first games' collisions would set a scale on which coins hardly show.
            "max_value": 60.0,
            "learning_rate": 0.005,
            # Two copies on one cell see the same, and part only by chance.
            "temperature": 0.7,
        },
        "sb3": {
            "opponents": ("greedy", "partition"),
            "envs": 512,
            "rollout": 30,
            "gamma": 0.95,
            "reward_scale": 0.05,
            "exploration": 0.01,
        },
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
