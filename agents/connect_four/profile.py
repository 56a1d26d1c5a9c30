"""What agents, trainers and commands know about Connect Four."""

from dataclasses import replace
from pathlib import Path

from plyground.agents.profile import Page, Profile
from plyground.envs.connect_four.game import ConnectFour

# A network that sees only the board has to learn what a threat is. A short horizon ties a loss to
# the block that it missed. Its snapshots seldom block, so it also meets a search that always does.
_RAW = {
    "steps": 4_000_000,
    "opponents": ("alphabeta:depth=2,eval=none",),
    "gamma": 0.9,
    "gae_lambda": 0.5,
    "exploration": 0.15,
    "opening_plies": 2,
    "epochs": 2,
    "rollout": 8,
}
_USUAL = Profile(
    evaluators={"threats": f"{__package__}.evaluator:make_threats"},
    default_evaluator="threats",
    solver=f"{__package__}.solver:make_solver",
    solver_reach=(33, 1.6),
    graded_positions=Path(__file__).with_name("graded_positions.safetensors"),
    balanced_openings=Path(__file__).with_name("balanced_openings.safetensors"),
    puzzle_plies=range(16, 34),
    features=f"{__package__}.features:make_encoder",
    training={
        "alphazero": {
            "generations": 220,
            "batch_size": 2048,
            "blend": 0.8,
            "envs": 256,
            "opening_plies": 20,
            "exclusive_planes": (0, 1),
        },
        "ppo": {
            "steps": 40_000_000,
            # With fewer rows a call, the two threads mostly wait for Python's lock.
            "envs": 4096,
            "rollout": 8,
            "batch_size": 8192,
            "clip": 0.3,
            "opening_plies": 14,
        },
        "sb3": {
            "steps": 5_000_000,
            "width": 64,
            "opening_plies": 8,
            "batch_size": 512,
            "epochs": 1,
            "learning_rate": 4e-3,
            "exploration": 0.06,
            "gamma": 0.98,
        },
        "sb3 mlp": _RAW,
        "sb3 cnn": _RAW | {"steps": 1_500_000, "epochs": 1},
    },
    page=Page(
        "Connect Four",
        "Drop stones into the columns. Four in a line wins.",
        controls="digits",
        search="alphabeta:depth=12,nodes=1000000",
        unit="points for threats and open lines",
    ),
)
_OTHER_SIZES = Profile(
    evaluators={"threats": f"{__package__}.evaluator:make_open_lines"},
    default_evaluator="threats",
    training={"alphazero": {"exclusive_planes": (0, 1)}},
)


def profile(game: ConnectFour) -> Profile:
    if not game.options:
        return _USUAL
    rules = f"Drop stones into the columns. {game.connect} in a line wins."
    return replace(_OTHER_SIZES, page=replace(_USUAL.page, rules=rules))
