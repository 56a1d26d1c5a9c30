"""What agents, trainers and commands know about the travelling salesman."""

from plyground.agents.profile import Page, Profile

profile = Profile(
    agents={
        name: f"{__package__}.specs:make_{name}"
        for name in ("best", "ga", "aco", "nearest", "perfect")
    }
    | {"attention": f"{__package__}.attention.agent:make_attention"},
    grader=f"{__package__}.grade:grade_tours",
    can_grade=f"{__package__}.grade:can_grade",
    features=f"{__package__}.features:make_encoder",
    # The network needs only the number of cities, and a `.zip` should not need their file.
    network_game=lambda game: f"tsp:cities={game.cities}",
    baselines=("nearest",),
    training={"sb3": {"steps": 1_000_000, "envs": 512, "rollout": 20, "exploration": 0.01}},
    page=Page(
        "Salesman",
        "Visit every city and come home, by the shortest tour.",
        controls="map",
        score="length",
        runs={"tsp_policy": "attention:path=RUN"},
        analyser=f"{__package__}.analysis:TourAnalyser",
    ),
)
