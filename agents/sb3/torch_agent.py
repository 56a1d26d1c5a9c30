"""Any SB3 policy as an agent."""

import copy
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import torch
from stable_baselines3.common.base_class import BaseAlgorithm
from stable_baselines3.common.off_policy_algorithm import OffPolicyAlgorithm
from torch import Tensor, nn

from plyground.agents.agent import Agent
from plyground.agents.sb3.network import move_extractor
from plyground.agents.sb3.normalization import (
    Normalize,
    choose_statistics,
    of_wrapper,
    saw_normalized,
)
from plyground.agents.sb3.player import MoveAgent
from plyground.agents.sb3.raw_network import RAW_POLICIES, RawExtractor, build_network, raw_weights
from plyground.agents.sb3.scoring import ScoringAgent
from plyground.agents.sb3.weights import (
    GAME_ATTRIBUTE,
    NORMALIZED_ATTRIBUTE,
    Weights,
    check_playable,
)
from plyground.envs.arrays import Array
from plyground.envs.game import Game
from plyground.envs.registry import make_game
from plyground.support.errors import PlygroundError, check_number


class TorchAgent(ScoringAgent):
    """Chooses among the allowed actions by the scores that `network` gives them.

    Attributes:
        critic: For an export, if it is known: a column of values, or one for each action.
    """

    def __init__(
        self, game: Game, network: nn.Module, temperature: float, critic: nn.Module | None = None
    ) -> None:
        super().__init__(game)
        self.network, self.temperature, self.critic = network.cpu().eval(), temperature, critic

    def run_network(self, observations: Array, masks: Array) -> Array:
        with torch.no_grad():
            scores: Array = self.network(torch.from_numpy(observations.astype(np.float32))).numpy()
        return scores


class RawAgent(TorchAgent):
    """An `mlp` or a `cnn`. `source` names the weights if they are refused."""

    def __init__(self, game: Game, weights: Weights, temperature: float, source: Path) -> None:
        super().__init__(game, build_network(source, weights, game), temperature)
        self.weights, self.source = weights, source


def behind(normalize: Normalize | None, agent: Agent, owner: object) -> Agent:
    """The agent, shown observations as `VecNormalize` showed them in training."""
    if normalize is None:
        return agent
    if not isinstance(agent, TorchAgent):
        raise PlygroundError(
            f"{owner} is a move network, which reads the true board and so cannot work behind "
            "VecNormalize: set norm_obs=False, or use the policy mlp or cnn"
        )
    critic = None if agent.critic is None else nn.Sequential(normalize, agent.critic)
    network = nn.Sequential(normalize, agent.network)
    return TorchAgent(agent.game, network, agent.temperature, critic)


class _PolicyScores(nn.Module):
    """An actor's logits, or the action values of DQN or QR-DQN."""

    def __init__(self, policy: Any) -> None:
        super().__init__()
        known = any(hasattr(policy, name) for name in ("q_net", "quantile_net", "get_distribution"))
        if not known or hasattr(policy, "lstm_actor"):
            raise PlygroundError(
                f"an sb3 agent needs an actor-critic or Q policy with no memory, "
                f"not {type(policy).__name__}"
            )
        # The last distribution holds tensors that cannot be copied, and the optimiser is no use.
        last = getattr(getattr(policy, "action_dist", None), "distribution", None)
        self.policy = copy.deepcopy(policy, {id(policy.optimizer): None, id(last): None})

    def forward(self, observations: Tensor) -> Any:
        if hasattr(self.policy, "q_net"):
            return self.policy.q_net(observations)
        if hasattr(self.policy, "quantile_net"):
            return self.policy.quantile_net(observations).mean(1)
        return self.policy.get_distribution(observations).distribution.logits


class _PolicyValues(nn.Module):
    def __init__(self, scores: _PolicyScores) -> None:
        super().__init__()
        self.scores = scores

    def forward(self, observations: Tensor) -> Any:
        return getattr(self.scores.policy, "predict_values", self.scores)(observations)


def as_agent(
    model: BaseAlgorithm,
    game: str | Game | None = None,
    *,
    temperature: float = 0.0,
    vec_normalize: str | Path | None = None,
) -> Agent:
    """An agent with a copy of the model's policy, and of any `VecNormalize` statistics.

    Args:
        game: By default that of the model's env, or else the one that it was saved with.
        temperature: 0 plays the best allowed action. 1 samples as an actor does in training.
        vec_normalize: A file of statistics, in place of those of the model's env. `"none"` shows
            the policy raw observations.
    """
    if not isinstance(model, BaseAlgorithm):
        raise PlygroundError(f"as_agent needs an SB3 model, such as a MaskablePPO, not {model!r}")
    if game is None and model.get_env() is None:
        game = getattr(model, GAME_ATTRIBUTE, None)
        if game is None:
            raise PlygroundError("the model has no env and names no game: give as_agent a game")
    played = game_of(model.get_env()) if game is None else make_game(game)
    if getattr(model, GAME_ATTRIBUTE, played.spec) != played.spec:
        check_playable("the model", getattr(model, GAME_ATTRIBUTE), played)
    agent = policy_agent(model.policy, played, check_number("temperature", temperature, 0))
    agent = behind(_normalization(model, vec_normalize, played), agent, "the model")
    agent.name = "sb3"
    return agent


def _normalization(model: Any, named: str | Path | None, game: Game) -> Normalize | None:
    if named is None and (wrapper := model.get_vec_normalize_env()) is not None:
        return of_wrapper(wrapper)
    is_off_policy = isinstance(model, OffPolicyAlgorithm)
    saw = saw_normalized(model._last_obs, model._last_original_obs, is_off_policy, game)
    noted = getattr(model, NORMALIZED_ATTRIBUTE, False if move_extractor(model.policy) else None)
    return choose_statistics("the model", named, noted if saw is None else saw, game)


def note_training(model: BaseAlgorithm, game: Game) -> None:
    """SB3 saves these with the model, so its `.zip` says what it needs in order to play."""
    wrapper = model.get_vec_normalize_env()
    setattr(model, GAME_ATTRIBUTE, str(game.identity))
    setattr(model, NORMALIZED_ATTRIBUTE, bool(wrapper is not None and wrapper.norm_obs))


def policy_agent(policy: Any, game: Game, temperature: float, owner: object = "the model") -> Agent:
    check_spaces(owner, policy.observation_space.shape, getattr(policy.action_space, "n", 0), game)
    if (extractor := move_extractor(policy)) is not None:
        return MoveAgent(game, extractor.weights(), temperature)
    if (weights := _raw_weights_of(policy)) is not None:
        return RawAgent(game, weights, temperature, Path(str(owner)))
    scores = _PolicyScores(policy)
    return TorchAgent(game, scores, temperature, _PolicyValues(scores))


def _raw_weights_of(policy: Any) -> Weights | None:
    is_ours = type(policy) in RAW_POLICIES and policy.features_extractor_class is RawExtractor
    if not is_ours:
        return None
    return raw_weights({name: each.cpu().numpy() for name, each in policy.state_dict().items()})


def check_spaces(owner: object, shape: Sequence[int] | None, actions: int, game: Game) -> None:
    seen = tuple(shape or ())
    if (seen, actions) != (game.observation_shape, game.action_count):
        raise PlygroundError(
            f"{owner} was trained for observations of shape {seen} and {actions} actions, "
            f"but {game.spec} has {game.observation_shape} and {game.action_count}"
        )


def game_of(env: Any) -> Game:
    """The game that a `VecEnv` plays."""
    game = env.get_attr("game", 0)[0] if hasattr(env, "has_attr") and env.has_attr("game") else None
    if not isinstance(game, Game):
        raise PlygroundError(f"this needs an env from plyground.make_sb3, not {env!r}")
    return game
