"""What shapes the learning, and what it is for each game unless the user says so."""

from typing import Any, NamedTuple

from plyground.agents.alphazero.model import Design
from plyground.agents.alphazero.windows import find_windows, is_binary, stone_planes
from plyground.agents.profile import profile_of
from plyground.envs.game import Game

_OF_A_NETWORK = {"width", "depth", "learning_rate", "symmetries"}


class Settings(NamedTuple):
    """Each is explained as an option of `train ppo`. The defaults suit any compiled game."""

    network: str = "mlp"
    width: int = 128
    depth: int = 2
    exclusive_planes: tuple[int, ...] = ()
    symmetries: int = 1
    envs: int = 1024
    rollout: int = 16
    shards: int = 2
    batch_size: int = 2048
    epochs: int = 1
    gamma: float = 0.99
    gae_lambda: float = 0.9
    clip: float = 0.2
    entropy: float = 0.2
    final_entropy: float = 0.01
    value_weight: float = 0.5
    max_value: float = 0.0
    learning_rate: float = 0.003
    weight_decay: float = 0.01
    opening_plies: int = 0
    temperature: float = 0.0
    device: str = "cpu"

    @property
    def design(self) -> Design:
        return Design(self.network, self.width, self.depth)


def is_mirrored(game: Game) -> bool:
    """Whether a position's value for one player is, negated, its value for the other."""
    return game.players == 2 and game.zero_sum and not needs_bluffs(game)


def needs_bluffs(game: Game) -> bool:
    """Whether a player who never draws at random may be exploited for it."""
    return game.players > 1 and (game.simultaneous or not game.perfect_information)


def usual_settings(game: Game, plays_itself: bool, **given: Any) -> dict[str, Any]:
    """By the game's traits and then its profile, which may add other options of the trainer.

    The other defaults suit the `network`, `exclusive_planes` and `device` that are given.
    """
    training = profile_of(game).training
    planes = training.get("alphazero", {}).get("exclusive_planes", stone_planes(game))
    own = {"exclusive_planes": planes, **training.get("ppo", {})}
    planes = given.get("exclusive_planes", own["exclusive_planes"])
    suits_table = is_binary(game) and find_windows(game, planes) is not None
    network = own.setdefault("network", "table" if suits_table else "mlp")
    if given.get("network", network) != network:
        # The profile's size, rate and ties were tuned for another network.
        network = given["network"]
        own = {key: own[key] for key in own.keys() - _OF_A_NETWORK}
    usual = Settings()._asdict()
    if is_mirrored(game):
        usual |= {"gamma": 0.95, "gae_lambda": 0.6, "entropy": 0.4, "final_entropy": 0.1}
    elif needs_bluffs(game) and plays_itself:
        # Without a large bonus, self-play goes round in circles and never settles.
        usual |= {"final_entropy": 0.05, "temperature": 1.0}
    if network == "table":
        usual |= {"width": 64, "learning_rate": 0.01}
    elif network == "resnet":
        usual |= {"width": 32, "depth": 3}
    # Rules in Python hold the interpreter's lock, and are too slow for large updates.
    if not game.compiled:
        usual |= {"envs": 256, "rollout": 8, "shards": 1, "batch_size": 1024, "width": 64}
    if given.get("device", "cpu") != "cpu":
        usual["shards"] = 1
    return usual | own | given
