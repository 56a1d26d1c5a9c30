"""What agents, trainers and commands know about Connect Four."""

from dataclasses import replace

from plyground.agents.profile import Page, Profile
from plyground.envs.game import Game

_USUAL = Profile(
    evaluators={"threats": f"{__package__}.evaluator:make_threats"},
    default_evaluator="threats",
    solver=f"{__package__}.solver:make_solver",
    solver_reach=(33, 1.6),
    puzzle_plies=range(16, 34),
    features=f"{__package__}.features:make_encoder",
    training={
        "sb3": {
            "steps": 5_000_000,
            "width": 64,
            "opening_plies": 8,
            "batch_size": 512,
            "epochs": 1,
            "learning_rate": 4e-3,
            "exploration": 0.06,
            "gamma": 0.98,
        }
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
    page=replace(_USUAL.page, rules="Drop stones into the columns. A full line wins."),
)


def profile(game: Game) -> Profile:
    return _OTHER_SIZES if game.options else _USUAL
