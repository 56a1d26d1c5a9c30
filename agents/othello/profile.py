"""What agents, trainers and commands know about Othello."""

from dataclasses import replace
from pathlib import Path

from plyground.agents.profile import Page, Profile
from plyground.envs.game import Game

_USUAL = Profile(
    agents={
        "imitation": f"{__package__}.imitation.predictor:make_imitation",
        "nboard": f"{__package__}.nboard.client:NBoardAgent",
    },
    evaluators={
        "discs": f"{__package__}.evaluators:make_discs",
        "mobility": f"{__package__}.evaluators:make_mobility",
        "classic": f"{__package__}.evaluators:make_classic",
        "nn": f"{__package__}.nn.evaluator:make_network",
        "imitation": f"{__package__}.imitation.predictor:make_imitation_value",
    },
    default_evaluator="classic",
    learned_evaluator="nn",
    priors={"imitation": f"{__package__}.imitation.predictor:load_predictor"},
    # It has no `solver_reach`: the selective search of `best` turns exact by itself.
    solver=f"{__package__}.endgame.prover:make_endgame",
    graded_positions=Path(__file__).with_name("graded_positions.safetensors"),
    balanced_openings=Path(__file__).with_name("balanced_openings.safetensors"),
    book=Path(__file__).with_name("book.safetensors"),
    puzzle_plies=range(47, 55),
    master_games=f"{__package__}.master_games:read_transcripts",
    written_games=f"{__package__}.master_games:list_written",
    features=f"{__package__}.features:make_encoder",
    training={
        "alphazero": {"generations": 60, "score_weight": 0.8, "exclusive_planes": (0, 1)},
        "ppo": {
            "steps": 8_000_000,
            "symmetries": 8,
            "envs": 512,
            # The games keep in step, so a shorter rollout would hold only one phase of them.
            "rollout": 64,
            "gamma": 1.0,
            "gae_lambda": 0.85,
            "entropy": 0.1,
            "final_entropy": 0.03,
        },
        "sb3": {"steps": 1_000_000, "opening_plies": 8, "envs": 512, "rollout": 32},
    },
    page=Page(
        "Othello",
        "Trap a line of the other's discs between two of yours to turn it over. Most discs wins.",
        analyser=f"{__package__}.analysis:OthelloAnalyser",
        search="alphabeta:depth=7,nodes=2000000,exact=20,eval=nn",
        unit="discs",
        # Solving the opening would hold a thread for good.
        menu={"perfect": ()},
        runs={
            "othello_nn": "alphabeta:eval=nn,weights=RUN",
            "othello_imitation": "imitation:path=RUN",
        },
    ),
)
_OTHER_SIZES = Profile(
    training={"alphazero": {"exclusive_planes": (0, 1)}},
    evaluators={
        "discs": f"{__package__}.evaluators:make_discs",
        "mobility": f"{__package__}.evaluators:make_small_mobility",
        "classic": f"{__package__}.evaluators:make_small_classic",
    },
    default_evaluator="classic",
    page=replace(
        _USUAL.page,
        search="alphabeta:depth=9,nodes=1000000,exact=14",
        unit="the evaluator's points, or discs where exact",
        runs={},
    ),
)


def profile(game: Game) -> Profile:
    return _OTHER_SIZES if game.options else _USUAL
