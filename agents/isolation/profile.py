"""What agents, trainers and commands know about Isolation."""

from plyground.agents.profile import Page, Profile
from plyground.envs.game import Game

ISOLATION_HEURISTICS = (
    "open",
    "improved",
    "weighted",
    "center",
    "custom",
    "custom_2",
    "diff_dist",
    "dist_diff",
    "diff_dist_sum",
    "diff_sqdist",
    "next_step",
    "stage",
    "mod_stages",
    "adv_stages",
    "diff_late_game",
)


def profile(game: Game) -> Profile:
    return Profile(
        agents={"best": f"{__package__}.best:make_best"},
        evaluators={
            name: f"{__package__}.evaluators:make_{name}"
            for name in (*ISOLATION_HEURISTICS, "reach")
        },
        default_evaluator="improved",
        features=f"{__package__}.features:make_encoder",
        training={
            "alphazero": {"exclusive_planes": (0, 1)},
            "ppo": {
                "steps": 6_000_000,
                # A table would have 2 million weights.
                "network": "mlp",
                "symmetries": len(game.symmetries),
                "envs": 512,
                "rollout": 32,
                "gamma": 1.0,
                "gae_lambda": 0.85,
                "entropy": 0.15,
                "final_entropy": 0.03,
                "learning_rate": 0.004,
                "opening_plies": 6,
            },
            "sb3": {"steps": 2_500_000, "opening_plies": 2},
        },
        page=Page(
            "Isolation",
            "Start anywhere, then jump as a knight. No square serves twice. "
            "Whoever is stuck loses.",
            search="alphabeta:depth=8,nodes=200000,eval=reach",
            unit="squares within reach",
        ),
    )
