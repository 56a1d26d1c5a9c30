"""What a learner is measured against. It never trains on these games."""

from plyground.agents.ladder.ladders import has_ladder, load_ladder
from plyground.agents.profile import profile_of
from plyground.agents.registry import agents_for
from plyground.envs.game import Game

# Higher rungs would take longer than the training does.
_MOST_NODES = 1000


def baselines(game: Game) -> list[str]:
    """`random`, the game's baselines, and any `tactical` and every second of the lower rungs."""
    rivals = list(profile_of(game).baselines)
    if "tactical" in agents_for(game):
        rungs = load_ladder(game).rungs if has_ladder(game) else ()
        quick = [number for number, rung in enumerate(rungs) if rung.nodes <= _MOST_NODES]
        rivals += ["tactical", *(f"level:n={number}" for number in quick[2::2])]
    return ["random", *rivals]
