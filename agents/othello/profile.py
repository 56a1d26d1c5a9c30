"""What agents, trainers and commands know about Othello."""

from plyground.agents.profile import Profile

profile = Profile(
    agents={"imitation": f"{__package__}.imitation.player:make_imitation"},
    evaluators={
        "discs": f"{__package__}.evaluators:make_discs",
        "mobility": f"{__package__}.evaluators:make_mobility",
        "classic": f"{__package__}.evaluators:make_classic",
        "nn": f"{__package__}.nn.evaluator:make_network",
        "imitation": f"{__package__}.imitation.player:make_imitation_value",
    },
    default_evaluator="classic",
    learned_evaluator="nn",
    priors={"imitation": f"{__package__}.imitation.predictor:load_predictor"},
    # It has no `solver_reach`: the selective search of `best` turns exact by itself.
    solver=f"{__package__}.endgame.solver:make_endgame",
    puzzle_plies=range(47, 55),
    features=f"{__package__}.features:make_encoder",
    training={"sb3": {"steps": 1_000_000, "opening_plies": 8, "envs": 512, "rollout": 32}},
)
