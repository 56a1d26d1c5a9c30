"""The move network in torch, and the SB3 policies that are made of it."""

from typing import Any

import numpy as np
import torch
from gymnasium import spaces
from sb3_contrib.common.maskable.policies import MaskableActorCriticPolicy
from stable_baselines3.common.policies import ActorCriticPolicy
from stable_baselines3.common.torch_layers import BaseFeaturesExtractor
from stable_baselines3.common.type_aliases import Schedule
from stable_baselines3.dqn.policies import DQNPolicy, QNetwork
from torch import Tensor, nn

from plyground.agents.sb3.features import describe_batch, make_encoder
from plyground.agents.sb3.weights import Weights, layer_shapes
from plyground.envs.registry import make_game

# Low enough that a softmax gives exactly 0, so algorithms without masks keep to legal moves.
_ILLEGAL = -1e4
_FIRST_SCORES = 0.01


class MoveExtractor(BaseFeaturesExtractor):
    """Gives a score for each action, and then the position's value.

    One small network scores every legal move, so what it learns in one place holds in all.
    """

    def __init__(self, observation_space: spaces.Box, game: str, width: int) -> None:
        built = make_game(game)
        super().__init__(observation_space, built.action_count + 1)
        self._encoder, self._dtype = make_encoder(built), built.observation_dtype
        shapes = layer_shapes(self._encoder, width)
        linear = {name: nn.Linear(inputs, outputs) for name, (outputs, inputs) in shapes.items()}
        for name, layer in linear.items():
            nn.init.orthogonal_(layer.weight, _FIRST_SCORES if name == "score" else 1.0)
            nn.init.zeros_(layer.bias)
        self.layers = nn.ModuleDict(linear)

    def forward(self, observations: Tensor) -> Tensor:
        layers, count = self.layers, len(observations)
        flat = np.ascontiguousarray(observations.flatten(1).cpu().numpy(), self._dtype)
        contexts, moves, owners, actions = (
            torch.from_numpy(each).to(observations.device)
            for each in describe_batch(self._encoder, flat)
        )
        context = layers["context"](contexts).relu_()
        hidden = layers["move"](moves).add_(layers["advice"](context).index_select(0, owners))
        hidden = layers["mix"](hidden.relu_()).relu_()
        scores = context.new_full((count, self.features_dim - 1), _ILLEGAL)
        scores = scores.index_put((owners, actions), layers["score"](hidden)[:, 0])

        pooled = hidden.new_zeros(count, hidden.shape[1]).index_add(0, owners, hidden)
        pooled = pooled * torch.bincount(owners, minlength=count).clamp(min=1).rsqrt()[:, None]
        value = layers["value"](layers["summary"](torch.cat([context, pooled], 1)).relu_())
        return torch.cat([scores, value], 1)

    def weights(self) -> Weights:
        state = self.layers.state_dict()
        return {name: tensor.cpu().numpy().copy() for name, tensor in state.items()}


class _Scores(nn.Module):
    def forward(self, features: Tensor) -> Tensor:
        return features[:, :-1].contiguous()


class _Value(nn.Module):
    def forward(self, features: Tensor) -> Tensor:
        return features[:, -1:]


class _ActionValues(nn.Module):
    """Duelling: the value, plus each action's score above the mean."""

    def forward(self, features: Tensor) -> Tensor:
        scores = features[:, :-1]
        return features[:, -1:] + scores - scores.mean(1, keepdim=True)


def _use_extractor_as_heads(policy: Any, lr_schedule: Schedule) -> None:
    policy.net_arch = []
    policy._build_mlp_extractor()
    policy.action_net, policy.value_net = _Scores(), _Value()
    settings = policy.optimizer_kwargs
    policy.optimizer = policy.optimizer_class(policy.parameters(), lr=lr_schedule(1), **settings)


# An SB3 `.zip` names its policy's class and the extractor's, so these stay in this module.
class MaskableMovePolicy(MaskableActorCriticPolicy):
    def _build(self, lr_schedule: Schedule) -> None:
        _use_extractor_as_heads(self, lr_schedule)


class MovePolicy(ActorCriticPolicy):
    def _build(self, lr_schedule: Schedule) -> None:
        _use_extractor_as_heads(self, lr_schedule)


class MoveQPolicy(DQNPolicy):
    def make_q_net(self) -> QNetwork:
        network = super().make_q_net()
        network.q_net = nn.Sequential(_ActionValues())
        return network


def move_extractor(policy: object) -> MoveExtractor | None:
    """The network of one of the three policies above. None for any other policy or network."""
    if type(policy) not in (MaskableMovePolicy, MovePolicy, MoveQPolicy):
        return None
    extractor = getattr(policy, "q_net", policy).features_extractor  # type: ignore[attr-defined]
    return extractor if type(extractor) is MoveExtractor else None
