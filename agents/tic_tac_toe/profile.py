"""What agents, trainers and commands know about tic-tac-toe."""

from dataclasses import replace

from plyground.agents.profile import Page, Profile
from plyground.envs.tic_tac_toe.game import SizedTicTacToe

_EVALUATORS = {"threats": f"{__package__}.threats:make_threats"}
_USUAL = Profile(
    evaluators=_EVALUATORS,
    agents={"td": f"{__package__}.td:make_td"},
    solver=f"{__package__}.solver:make_solver",
    solver_reach=(60, 2.0),
    grader=f"{__package__}.grade:grade_tic_tac_toe",
    features=f"{__package__}.features:make_encoder",
    training={
        "alphazero": {
            "generations": 40,
            "positions": 4096,
            "batch_size": 256,
            "opening_plies": 5,
            "exclusive_planes": (0, 1),
        },
        "ppo": {"steps": 4_000_000, "opening_plies": 4},
        "sb3": {"steps": 500_000, "opening_plies": 4, "rollout": 8, "exploration": 0.1},
    },
    page=Page(
        "Tic-tac-toe",
        "Three in a line wins.",
        search="alphabeta:depth=9",
        runs={"tic_tac_toe_td": "td:path=RUN"},
    ),
)
_OTHER_SIZES = Profile(
    agents={"best": f"{__package__}.best:make_best"},
    evaluators=_EVALUATORS,
)


def profile(game: SizedTicTacToe) -> Profile:
    if not game.options:
        return _USUAL
    return replace(_OTHER_SIZES, page=Page("Tic-tac-toe", f"{game.connect} in a line wins."))
