"""What trainers know about some of OpenSpiel's games."""

from plyground.agents.profile import Profile
from plyground.envs.game import Game

_TRAINING = {
    "leduc_poker": {
        # The bonus and the decay keep some chance on rare lines, where an exploiter would lead.
        "ppo": {
            "steps": 6_000_000,
            "gamma": 1.0,
            "final_entropy": 0.08,
            "value_weight": 2.0,
            "learning_rate": 0.005,
            "weight_decay": 0.3,
        }
    }
}


def profile(game: Game) -> Profile:
    return Profile(training=_TRAINING.get(str(game.options["name"]), {}))
