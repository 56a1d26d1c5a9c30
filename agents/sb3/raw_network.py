"""The `mlp` and `cnn` networks, which see the game's observation and nothing else."""

import math
from pathlib import Path

import numpy as np
import torch
from gymnasium import spaces
from sb3_contrib.common.maskable.policies import MaskableActorCriticPolicy
from stable_baselines3.common.policies import ActorCriticPolicy
from stable_baselines3.common.torch_layers import BaseFeaturesExtractor
from stable_baselines3.dqn.policies import DQNPolicy
from torch import Tensor, nn

from plyground.agents.sb3.weights import FORMAT, Weights, under
from plyground.envs.game import Game
from plyground.support.errors import PlygroundError

# SB3's own `MlpPolicy` classes, which put their heads on these networks.
RAW_POLICIES = (MaskableActorCriticPolicy, ActorCriticPolicy, DQNPolicy)
MAX_WEIGHTS = 50_000_000
_CNN_FEATURES = 128


def has_planes_first(game: Game) -> bool:
    """A game's symmetries say where its squares are. Without any, its shape has to."""
    if len(game.observation_shape) != 3:
        return False
    first, middle, last = game.observation_shape
    squares = len(game.symmetries[0])
    if squares != first * middle or type(game).symmetries is not Game.symmetries:
        return squares == middle * last != first * middle
    # A square board, or else the shorter end.
    return first != middle and (middle == last or first < last)


class _Image(nn.Module):
    """To torch's (planes, rows, columns). Fewer than three axes make an image of one plane."""

    def __init__(self, shape: tuple[int, ...], planes_first: bool) -> None:
        super().__init__()
        self.shape = shape if planes_first else (*(1, *shape[:2])[-2:], math.prod(shape[2:]))
        self.order = (0, 1, 2, 3) if planes_first else (0, 3, 1, 2)
        self.planes = self.shape[self.order[1] - 1]

    def forward(self, observations: Tensor) -> Tensor:
        return observations.reshape(-1, *self.shape).permute(self.order)


def _hidden_layers(
    shape: tuple[int, ...], policy: str, width: int, planes_first: bool, device: str
) -> tuple[nn.Sequential, int]:
    """The layers that the scores and the value share, and the number of their outputs."""
    if policy == "mlp":
        first = nn.Linear(math.prod(shape), width, device=device)
        second = nn.Linear(width, width, device=device)
        return nn.Sequential(nn.Flatten(), first, nn.ReLU(), second, nn.ReLU()), width
    image = _Image(shape, planes_first)
    layers = nn.Sequential(image)
    for inputs in (image.planes, width):
        layers.extend([nn.Conv2d(inputs, width, 3, padding=1, device=device), nn.ReLU()])
    dense = nn.Linear(math.prod(shape) // image.planes * width, _CNN_FEATURES, device=device)
    return layers.extend([nn.Flatten(), dense, nn.ReLU()]), _CNN_FEATURES


# An SB3 `.zip` names its extractor's class, so this one stays in this module.
class RawExtractor(BaseFeaturesExtractor):
    def __init__(
        self, observation_space: spaces.Box, policy: str, width: int, planes_first: bool = False
    ) -> None:
        design = observation_space.shape, policy, width, planes_first
        planned, outputs = _hidden_layers(*design, "meta")
        if (count := sum(each.numel() for each in planned.parameters())) > MAX_WEIGHTS:
            raise PlygroundError(
                f"the {policy} for observations of shape {observation_space.shape} would have "
                f"{count:,} weights, and the limit is {MAX_WEIGHTS:,}: lower the width"
            )
        super().__init__(observation_space, outputs)
        self.layers = _hidden_layers(*design, "cpu")[0]

    def forward(self, observations: Tensor) -> Tensor:
        features: Tensor = self.layers(observations)
        return features


def raw_weights(state: Weights) -> Weights | None:
    """The tensors that choose a move, out of an SB3 policy's. None if it has further layers."""
    is_q = "q_net.q_net.0.weight" in state
    extractor, head = ("q_net.", "q_net.q_net.0.") if is_q else ("pi_", "action_net.")
    if under("q_net.q_net.2." if is_q else "mlp_extractor.policy_net.", state):
        return None
    parts = {"layers": f"{extractor}features_extractor.layers.", "scores": head}
    return {
        f"{part}.{name}": tensor.copy()
        for part, prefix in parts.items()
        for name, tensor in under(prefix, state).items()
    }


def reads_planes_first(weights: Weights, game: Game) -> bool:
    """Whether a stored `cnn` takes the observation's first axis for its planes."""
    shape, planes = game.observation_shape, np.shape(weights.get("layers.1.weight", 0))[1:2]
    return len(shape) == 3 and planes == shape[:1] != shape[2:]


def build_network(path: Path, weights: Weights, game: Game) -> nn.Module:
    """The network that gives each action's score. Its design follows from the weights."""
    width = len(FORMAT.check_tensor(path, weights, "layers.1.bias", np.float32, (-1,)))
    if not width:
        raise PlygroundError(f"{path} is damaged: its width is 0")
    policy = "cnn" if "layers.6.bias" in weights else "mlp"
    shape, planes_first = game.observation_shape, reads_planes_first(weights, game)
    # On the meta device a new layer draws no numbers from the user's generator.
    layers, outputs = _hidden_layers(shape, policy, width, planes_first, "meta")
    network = nn.Sequential()
    network.add_module("layers", layers)
    network.add_module("scores", nn.Linear(outputs, game.action_count, device="meta"))
    state = {
        name: torch.tensor(FORMAT.check_tensor(path, weights, name, np.float32, tuple(each.shape)))
        for name, each in network.state_dict().items()
    }
    network.load_state_dict(state, assign=True)
    return network
