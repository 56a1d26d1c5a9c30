"""An agent's network as ONNX. Importing this loads torch."""

import contextlib
import copy
import importlib.util
import io
import logging
import warnings
from collections.abc import Iterator
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.distributions import Distribution

from plyground.agents.agent import Agent
from plyground.agents.alphazero.agent import NetworkAgent
from plyground.agents.alphazero.table import CompiledTable
from plyground.agents.ppo.agent import PolicyAgent
from plyground.agents.sb3.archive import load_zip
from plyground.agents.sb3.player import MoveAgent
from plyground.agents.sb3.torch_agent import RawAgent, TorchAgent
from plyground.agents.twin import TwinAgent
from plyground.envs.game import Game
from plyground.support.errors import PlygroundError
from plyground.support.version import VERSION

PRODUCER = "plyground"
OPSET = 18
# An ONNX file is one protocol buffer, which holds under 2 GiB.
MAX_WEIGHTS = 500_000_000


class _Table(nn.Module):
    """A `CompiledTable` in operations that every runtime has, with the same rounded rows."""

    def __init__(self, network: CompiledTable) -> None:
        super().__init__()
        reader, self.actions = network.reader, network.actions
        self.digits = _floats(reader.digits[1:])
        self.offsets, self.last = torch.tensor(reader.offsets).long(), _floats(reader.sizes - 1)
        # An empty window reads row 0, so the bias moves out of it.
        rows = _floats(network.table) * network.unit
        self.bias, self.rows = rows[0].clone(), torch.cat([0 * rows[:1], rows[1:]])
        self.layers, self.biases = _floats(network.layers), _floats(network.biases)
        self.head, self.head_bias = _floats(network.head), _floats(network.head_bias)

    def forward(self, observations: Tensor, action_masks: Tensor) -> tuple[Tensor, Tensor]:
        codes = ((observations.flatten(1) != 0).float() @ self.digits).minimum(self.last)
        picked = torch.where(codes > 0, self.offsets + codes.long(), 0)
        hidden = self.bias + nn.functional.embedding(picked, self.rows).sum(1)
        for weights, biases in zip(self.layers, self.biases, strict=True):
            hidden = hidden + hidden.relu() @ weights + biases
        outputs = hidden.relu() @ self.head + self.head_bias
        return outputs[:, : self.actions], outputs[:, self.actions].tanh()


def _floats(array: Any) -> Tensor:
    return torch.from_numpy(np.array(array, np.float32))


class _Policy(nn.Module):
    """An SB3 policy. Where its critic values each action, a position is worth the best of them."""

    def __init__(self, actor: nn.Module, critic: nn.Module) -> None:
        super().__init__()
        self.actor, self.critic = actor, critic

    def forward(self, observations: Tensor, action_masks: Tensor) -> tuple[Tensor, Tensor]:
        values = self.critic(observations)
        if values.shape[1] > 1:
            values = torch.where(action_masks, values, -torch.inf).amax(1)
        return self.actor(observations), values


class _Scaled(nn.Module):
    """Its values are returns."""

    def __init__(self, network: nn.Module, scale: float) -> None:
        super().__init__()
        self.network, self.scale = network, scale

    def forward(self, observations: Tensor, action_masks: Tensor) -> tuple[Tensor, Tensor]:
        logits, values = self.network(observations, action_masks)
        return logits, self.scale * values


class _Exported(nn.Module):
    """It takes an env's arrays as they come."""

    def __init__(self, network: nn.Module) -> None:
        super().__init__()
        self.network = network

    def forward(self, observation: Tensor, action_mask: Tensor) -> tuple[Tensor, Tensor]:
        allowed = action_mask.bool()
        logits, values = self.network(observation.float(), allowed)
        return torch.where(allowed, logits, -torch.inf), values.reshape(observation.shape[0])


def export_onnx(agent: Agent, game: Game) -> bytes:
    """`observation` and `action_mask` in, and `logits` and `value` out, for any number of rows."""
    module = _Exported(_network_of(agent)).eval()
    if (count := sum(each.numel() for each in module.parameters())) > MAX_WEIGHTS:
        raise PlygroundError(f"{agent.name} has {count:,} weights, and ONNX holds {MAX_WEIGHTS:,}")
    if importlib.util.find_spec("onnxscript") is None:
        raise PlygroundError('export needs ONNX: pip install -e ".[onnx]"')
    # torch would take a batch of one row for a constant.
    observations = np.zeros((2, *game.observation_shape), game.observation_dtype)
    example = torch.from_numpy(observations), torch.ones(2, game.action_count, dtype=torch.int8)
    batch = {0: torch.export.Dim("batch")}
    try:
        with _tracing():
            # ONNX's exporter would fix the size of the batch if the network asked for that.
            program = torch.export.export(module, example, dynamic_shapes=(batch, batch))
            converted: Any = torch.onnx.export(
                program,
                input_names=["observation", "action_mask"],
                output_names=["logits", "value"],
                dynamic_shapes=({0: "batch"}, {0: "batch"}),
                opset_version=OPSET,
                dynamo=True,
            )
    # A user's network, and torch in following it, can raise anything.
    except Exception as error:
        cause = next(iter(str(error.__cause__ or error).strip().splitlines()), type(error).__name__)
        raise PlygroundError(
            f"torch cannot export the network of {agent.name}, which must be tensor operations "
            f"alone, with no branch on a value or on the size of the batch: {cause}"
        ) from None
    model = converted.model_proto
    model.producer_name, model.producer_version = PRODUCER, VERSION
    model.metadata_props.add(key="game", value=str(game.identity))
    for node in model.graph.node:
        # torch notes there the paths of the source files on this machine.
        node.ClearField("metadata_props")
    content: bytes = model.SerializeToString()
    return content


def is_export(start: bytes) -> bool:
    """An ONNX file starts with two fields: its version, and the name of its producer."""
    return start[:1] == b"\x08" and start[4:].startswith(PRODUCER.encode())


def _as_module(network: Any) -> nn.Module:
    is_table = isinstance(network, CompiledTable)
    return _Table(network) if is_table else copy.deepcopy(network).cpu().float()


def _network_of(agent: Agent) -> nn.Module:
    if isinstance(agent, NetworkAgent) and isinstance(agent.network, CompiledTable | nn.Module):
        return _as_module(agent.network)
    if isinstance(agent, PolicyAgent):
        return _Scaled(_as_module(agent.network), agent.value_scale)
    if isinstance(agent, TorchAgent):
        return _Policy(agent.network, _critic_of(agent))
    if isinstance(agent, TwinAgent):
        raise PlygroundError(
            f"{agent.name} was trained for {agent.agent.game.spec}: name that game"
        )
    if isinstance(agent, MoveAgent):
        raise PlygroundError(
            f"{agent.name} is a move network, whose features come from compiled code that ONNX "
            "cannot hold: train one with --policy mlp or cnn"
        )
    raise PlygroundError(
        f"{agent.name} has no torch network that reads raw observations; export takes alphazero, "
        "ppo, and sb3 with any policy but the move network"
    )


def _critic_of(agent: TorchAgent) -> nn.Module:
    """A `model.safetensors` holds only what chooses a move, and the `.zip` beside it the rest."""
    if agent.critic is not None:
        return agent.critic
    if isinstance(agent, RawAgent) and (path := agent.source.with_suffix(".zip")).is_file():
        twin = load_zip(path, agent.game, temperature=0, trust=False, statistics=None)
        if (
            isinstance(twin, RawAgent)
            and twin.critic is not None
            and all(
                np.array_equal(each, twin.weights.get(name, ()))
                for name, each in agent.weights.items()
            )
        ):
            return twin.critic
    raise PlygroundError(
        f"the weights of {agent.name} hold no value head, and no .zip of the same policy lies "
        "beside them: give the model.zip of its run as path="
    )


@contextlib.contextmanager
def _tracing() -> Iterator[None]:
    """The exporter reports its steps, and prints the whole graph when it fails."""
    level, sink = logging.root.manager.disable, io.StringIO()
    logging.disable()
    # An actor's distribution checks its numbers by a branch, which no graph can hold.
    validates = Distribution._validate_args
    Distribution.set_default_validate_args(False)
    try:
        with (
            warnings.catch_warnings(action="ignore"),
            contextlib.redirect_stdout(sink),
            contextlib.redirect_stderr(sink),
        ):
            yield
    finally:
        logging.disable(level)
        Distribution.set_default_validate_args(validates)
