"""SB3 models whose policy is the move network, an MLP or a CNN."""

from typing import Any

from sb3_contrib import MaskablePPO
from stable_baselines3 import A2C, DQN, PPO
from stable_baselines3.common.base_class import BaseAlgorithm
from stable_baselines3.common.vec_env import VecEnv

from plyground.agents.profile import shipped_games_with
from plyground.agents.sb3.features import has_features, make_encoder
from plyground.agents.sb3.network import MaskableMovePolicy, MoveExtractor, MovePolicy, MoveQPolicy
from plyground.agents.sb3.raw_network import RawExtractor, has_planes_first
from plyground.agents.sb3.torch_agent import game_of, note_training
from plyground.agents.sb3.weights import BLOCK, network_game
from plyground.support.errors import PlygroundError, check_choice, check_integer

ALGORITHMS: dict[str, tuple[Any, Any]] = {
    "maskable_ppo": (MaskablePPO, MaskableMovePolicy),
    "ppo": (PPO, MovePolicy),
    "a2c": (A2C, MovePolicy),
    "dqn": (DQN, MoveQPolicy),
}
MAX_WIDTH = 1024


def make_model(
    env: VecEnv,
    algorithm: str = "maskable_ppo",
    *,
    policy: str | None = None,
    width: int = 32,
    **settings: Any,
) -> BaseAlgorithm:
    """A model for an env from `make_sb3`. `settings` go to the algorithm's class.

    Args:
        algorithm: `maskable_ppo`, `ppo`, `a2c` or `dqn`.
        policy: `features` is the move network; `mlp` and `cnn` see only the observation. The
            default is `features` where the game has any, and otherwise `mlp`.
        width: Of the network's first layers: a multiple of 32.
    """
    check_choice("algorithm", algorithm, ALGORITHMS)
    game = game_of(env)
    if policy is None:
        policy = "features" if has_features(game) else "mlp"
    check_choice("policy", policy, ("features", "mlp", "cnn"))
    if algorithm == "dqn" and not game.allows_every_action:
        suited = shipped_games_with(lambda other: other.allows_every_action).replace(",", " and")
        raise PlygroundError(
            f"dqn explores with illegal actions, so it suits only {suited}; "
            f"valid choices for {game.name}: maskable_ppo, ppo, a2c"
        )
    if check_integer("width", width, BLOCK, MAX_WIDTH) % BLOCK:
        raise PlygroundError(f"width must be a multiple of {BLOCK}, not {width}")
    kind, policy_class = ALGORITHMS[algorithm]
    extractor: Any
    given: dict[str, Any]
    if policy == "features":
        # This refuses a game without features, which the simpler game may have.
        make_encoder(game)
        extractor, given = MoveExtractor, {"game": network_game(game)}
    else:
        policy_class, extractor = "MlpPolicy", RawExtractor
        given = {"policy": policy, "planes_first": has_planes_first(game)}
    network = {
        "features_extractor_class": extractor,
        "features_extractor_kwargs": given | {"width": width},
        "net_arch": [],
        **(settings.pop("policy_kwargs", None) or {}),
    }
    settings = {"device": "cpu"} | settings
    model: BaseAlgorithm = kind(policy_class, env, policy_kwargs=network, **settings)
    note_training(model, game)
    return model
