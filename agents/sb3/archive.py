"""Reading the `.zip` that SB3 saves, without running the pickles in it."""

import base64
import io
import itertools
import json
import math
import pickle
import pickletools
import re
import zipfile
import zlib
from pathlib import Path
from typing import Any

import numpy as np
import torch
from stable_baselines3.common.save_util import json_to_data
from stable_baselines3.common.utils import ConstantSchedule
from torch import nn

from plyground.agents.agent import Agent
from plyground.agents.sb3 import network
from plyground.agents.sb3.normalization import choose_statistics, read_array, saw_normalized
from plyground.agents.sb3.player import MoveAgent
from plyground.agents.sb3.raw_network import RawExtractor, build_network, raw_weights
from plyground.agents.sb3.torch_agent import (
    RawAgent,
    TorchAgent,
    behind,
    check_spaces,
    policy_agent,
)
from plyground.agents.sb3.weights import (
    FORMAT,
    GAME_ATTRIBUTE,
    NORMALIZED_ATTRIBUTE,
    Weights,
    check_playable,
    check_weights,
    under,
)
from plyground.envs.game import Game
from plyground.support.errors import PlygroundError

MAX_BYTES = 1 << 30

_ACTOR = ("mlp_extractor.policy_net.", "action_net", nn.Tanh)
_CRITIC = ("mlp_extractor.value_net.", "value_net")
# a policy's class -> where its layers are, its last layer if that is apart, its usual activation
_STANDARD = {
    "stable_baselines3.common.policies.ActorCriticPolicy": _ACTOR,
    "sb3_contrib.common.maskable.policies.MaskableActorCriticPolicy": _ACTOR,
    "stable_baselines3.dqn.policies.DQNPolicy": ("q_net.q_net.", None, nn.ReLU),
}
# one of our classes -> where its layers are
_OURS = {
    f"{network.__name__}.MaskableMovePolicy": "features_extractor.layers.",
    f"{network.__name__}.MovePolicy": "features_extractor.layers.",
    f"{network.__name__}.MoveQPolicy": "q_net.features_extractor.layers.",
}
_PLAIN_ACTIVATIONS = (nn.Tanh, nn.ReLU, nn.LeakyReLU, nn.ELU, nn.GELU, nn.SiLU, nn.Mish, nn.Sigmoid)
_ACTIVATIONS = {str(kind): kind for kind in _PLAIN_ACTIVATIONS}
_FLATTEN = "<class 'stable_baselines3.common.torch_layers.FlattenExtractor'>"
_DAMAGE = (KeyError, TypeError, ValueError, AttributeError, EOFError, RuntimeError, zlib.error)


class _NeedsCodeError(Exception):
    """Only the code in the file's pickles can rebuild its policy. The message says why."""


def load_zip(
    path: Path, game: Game, temperature: float, trust: bool, statistics: str | None
) -> Agent:
    agent = None
    try:
        text, tensors = _read(path)
        data = json.loads(text)
        is_normalized = _saw_normalized(data, game)
        try:
            agent = _rebuild(path, data, tensors, game, temperature)
        except _NeedsCodeError as reason:
            if not trust:
                raise PlygroundError(
                    f"{path} {reason}, so loading it would run code from the file: "
                    "add trust=true if you trust its source"
                ) from None
    except PlygroundError:
        raise
    except (zipfile.BadZipFile, *_DAMAGE):
        raise PlygroundError(f"{path} is cut off or damaged") from None
    agent = agent or policy_agent(_unpickle(path, text, tensors), game, temperature, path)
    return behind(choose_statistics(path, statistics, is_normalized, game), agent, path)


def _saw_normalized(data: Any, game: Game) -> bool | None:
    entries = (data.get(name) for name in ("_last_obs", "_last_original_obs"))
    shown, original = (
        read_array(base64.b64decode(each[":serialized:"])) if each else None for each in entries
    )
    saw = saw_normalized(shown, original, "buffer_size" in data, game)
    return data.get(NORMALIZED_ATTRIBUTE) if saw is None else saw


def _read(path: Path) -> tuple[bytes, bytes]:
    with zipfile.ZipFile(path) as archive:
        if not {"data", "policy.pth"} <= set(archive.namelist()):
            # A model that is cut off ends in one of its members, which are zip files too.
            raise PlygroundError(f"{path} is not a model that SB3 saved, or is cut off")
        if any(archive.getinfo(name).file_size > MAX_BYTES for name in ("data", "policy.pth")):
            raise PlygroundError(f"{path} holds a policy of more than 1 GiB")
        return archive.read("data"), archive.read("policy.pth")


def _rebuild(path: Path, data: Any, stored: bytes, game: Game, temperature: float) -> Agent:
    if GAME_ATTRIBUTE in data:
        check_playable(path, data[GAME_ATTRIBUTE], game)
    actions = re.search(r"\d+(?=\)?$)", str(data["action_space"].get("n", 0)))
    shape = data["observation_space"].get("_shape")
    check_spaces(path, shape, int(actions[0]) if actions else 0, game)
    name = _class_name(data["policy_class"][":serialized:"])
    if name.startswith("sb3_contrib.common.recurrent."):
        raise PlygroundError(f"{path} has a recurrent policy, and an sb3 agent has no memory")
    if name not in _OURS | _STANDARD:
        raise _NeedsCodeError("has a policy class that is not one of SB3's MlpPolicy")
    settings = data["policy_kwargs"]
    is_raw = name in _STANDARD and settings.get("features_extractor_class") == str(RawExtractor)
    if is_raw and (raw := raw_weights(tensors := _tensors(stored))) is not None:
        agent = RawAgent(game, raw, temperature, path)
        agent.critic = _raw_critic(path, tensors, agent, settings)
        return agent
    extractor = str(network.MoveExtractor) if name in _OURS else _FLATTEN
    if settings.get("features_extractor_class", _FLATTEN) != extractor:
        raise _NeedsCodeError("has a feature extractor of its own")
    if name in _OURS:
        weights = check_weights(path, under(_OURS[name], _tensors(stored)), game)
        return MoveAgent(game, weights, temperature)
    prefix, last, usual = _STANDARD[name]
    activation = _ACTIVATIONS.get(settings.get("activation_fn", str(usual)))
    if activation is None:
        raise _NeedsCodeError("has an unusual activation function")
    tensors, inputs = _tensors(stored), math.prod(game.observation_shape)
    actor = _perceptron(path, tensors, prefix, last, activation, inputs, game.action_count)
    critic = _perceptron(path, tensors, *_CRITIC, activation, inputs, 1) if last else actor
    return TorchAgent(game, actor, temperature, critic)


def _raw_critic(path: Path, tensors: Weights, agent: RawAgent, settings: Any) -> nn.Module | None:
    if "value_net.weight" not in tensors:
        return agent.network
    if (activation := _ACTIVATIONS.get(settings.get("activation_fn", str(nn.Tanh)))) is None:
        return None
    # The critic may have layers of its own, or share the actor's.
    own = build_network(path, agent.weights | under("vf_features_extractor.", tensors), agent.game)
    inputs = agent.weights["scores.weight"].shape[1]
    head = _perceptron(path, tensors, *_CRITIC, activation, inputs, 1)
    return nn.Sequential(own.get_submodule("layers"), head)


def _class_name(serialized: str) -> str:
    """A class that can be imported is pickled as two strings: its module and its name."""
    operations = pickletools.genops(base64.b64decode(serialized))
    return ".".join(argument for _, argument, _ in operations if isinstance(argument, str))


def _tensors(stored: bytes) -> Weights:
    try:
        state = torch.load(io.BytesIO(stored), map_location="cpu", weights_only=True)
    except pickle.UnpicklingError:
        raise _NeedsCodeError("has more than tensors among its weights") from None
    return {name: tensor.float().numpy() for name, tensor in state.items()}


def _perceptron(
    path: Path,
    tensors: Weights,
    prefix: str,
    last: str | None,
    activation: type[nn.Module],
    inputs: int,
    outputs: int,
) -> nn.Module:
    names = (f"{prefix}{index}" for index in itertools.count(0, 2))
    layers = list(itertools.takewhile(lambda layer: f"{layer}.weight" in tensors, names))
    layers += [last] if last else []
    modules: list[nn.Module] = []
    for name in layers or ["missing"]:
        shape = (outputs if [name] == layers[-1:] else -1, inputs)
        weight = FORMAT.check_tensor(path, tensors, f"{name}.weight", np.float32, shape)
        bias = FORMAT.check_tensor(path, tensors, f"{name}.bias", np.float32, (len(weight),))
        # On the meta device a new layer draws no numbers from the user's generator.
        linear = nn.Linear(inputs, len(weight), device="meta")
        linear.weight, linear.bias = (nn.Parameter(torch.tensor(each)) for each in (weight, bias))
        modules += [linear, activation()]
        inputs = len(weight)
    return nn.Sequential(nn.Flatten(), *modules[:-1])


def _unpickle(path: Path, text: bytes, stored: bytes) -> Any:
    try:
        data = json_to_data(text.decode())
        spaces = data["observation_space"], data["action_space"]
        policy = data["policy_class"](*spaces, ConstantSchedule(0), **data["policy_kwargs"])
        state = torch.load(io.BytesIO(stored), map_location="cpu", weights_only=False)
        policy.load_state_dict(state)
    except (ImportError, pickle.UnpicklingError, *_DAMAGE) as error:
        cause = " ".join(f"{type(error).__name__}: {error}".split())
        raise PlygroundError(f"cannot rebuild the policy in {path}: {cause}") from None
    return policy
