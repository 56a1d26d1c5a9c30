"""The torch modules that `train alphazero` fits. Each gives (logits, values in [-1, 1])."""

import inspect
import math
from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from plyground.agents.alphazero import table
from plyground.agents.alphazero.matrices import padded
from plyground.agents.alphazero.model import Design
from plyground.agents.alphazero.windows import Windows, find_windows, has_planes_first
from plyground.envs.arrays import Array, aligned_array
from plyground.envs.game import Game
from plyground.support.errors import PlygroundError
from plyground.support.spec import load_user_object, parse_spec, read_loosely


class _SumOfRows(torch.autograd.Function):
    """`embedding_bag`, several times as fast on a CPU."""

    @staticmethod
    def forward(context: Any, rows: Tensor, reader: table.WindowReader, boards: Tensor) -> Tensor:
        sums = rows.new_empty(len(boards), rows.shape[1])
        picked = np.empty((len(boards), len(reader.sizes) + 1), np.int32)
        counts = np.empty(len(boards), np.int32)
        table.sum_table(reader, rows.detach().numpy(), boards.numpy(), picked, counts, sums.numpy())
        context.picked, context.counts, context.shape = picked, counts, rows.shape
        return sums

    @staticmethod
    def backward(context: Any, *slopes: Tensor) -> tuple[Tensor, None, None]:
        # NumPy asks for huge pages, which makes fresh zeros several times cheaper than torch's.
        gradient = aligned_array(context.shape, np.float32)
        gradient.fill(0)
        terms = slopes[0].contiguous().numpy()
        table.add_gradient(gradient, context.picked, context.counts, terms)
        return torch.from_numpy(gradient), None, None


class _Residual(nn.Module):
    """Residual layers and a head, on top of a first layer that a subclass supplies."""

    def __init__(self, actions: int, width: int, depth: int) -> None:
        super().__init__()
        self.actions = actions
        self.layers = nn.ModuleList(nn.Linear(width, width) for _ in range(depth))
        self.head = nn.Linear(width, padded(actions + 1))
        nn.init.zeros_(self.head.weight)
        nn.init.zeros_(self.head.bias)

    def embed(self, boards: Tensor) -> Tensor:
        raise NotImplementedError

    def forward(self, observations: Tensor, action_masks: Tensor) -> tuple[Tensor, Tensor]:
        hidden = self.embed(observations.flatten(1))
        for layer in self.layers:
            hidden = hidden + layer(hidden.relu())
        outputs = self.head(hidden.relu())
        return outputs[:, : self.actions], outputs[:, self.actions].tanh()


class Mlp(_Residual):
    def __init__(self, game: Game, width: int, depth: int) -> None:
        super().__init__(game.action_count, width, depth)
        self.first = nn.Linear(math.prod(game.observation_shape), width)

    def embed(self, boards: Tensor) -> Tensor:
        hidden: Tensor = self.first(boards)
        return hidden


class TableNetwork(_Residual):
    """Its first layer sums a learnt row for the contents of each window of the board."""

    digits: Tensor
    sizes: Tensor

    def __init__(self, windows: Windows, actions: int, width: int, depth: int) -> None:
        super().__init__(actions, width, depth)
        self.table = nn.Parameter(0.02 * torch.randn(windows.row_count, width))
        self.register_buffer("digits", torch.tensor(windows.digits))
        self.register_buffer("sizes", torch.tensor(windows.sizes))
        self._reader = table.make_reader(windows)

    def embed(self, boards: Tensor) -> Tensor:
        if boards.is_cpu:
            sums: Tensor = _SumOfRows.apply(self.table, self._reader, boards.to(torch.int8))  # type: ignore[no-untyped-call]
            return sums
        return self.embed_anywhere(boards)

    def embed_anywhere(self, boards: Tensor) -> Tensor:
        last = self.sizes - 1
        codes = (boards @ self.digits.float()).long().minimum(last)
        rows = (last.cumsum(0) - last + codes) * (codes != 0)
        return self.table[0] + nn.functional.embedding_bag(
            rows, self.table, mode="sum", padding_idx=0
        )


class ResNet(nn.Module):
    """AlphaZero's residual CNN, with `depth` blocks of `width` channels."""

    def __init__(self, game: Game, width: int, depth: int) -> None:
        super().__init__()
        shape = game.observation_shape
        if len(shape) != 3:
            raise PlygroundError(f"a resnet needs observations with three axes, not {shape}")
        self.order = (0, 1, 2, 3) if has_planes_first(shape) else (0, 3, 1, 2)
        planes = shape[self.order[1] - 1]
        squares = math.prod(shape) // planes

        def convolution(inputs: int, outputs: int, size: int = 3) -> nn.Module:
            layer = nn.Conv2d(inputs, outputs, size, padding="same", bias=False)
            return nn.Sequential(layer, nn.BatchNorm2d(outputs))

        def head(*layers: nn.Module) -> nn.Module:
            return nn.Sequential(convolution(width, 4, 1), nn.ReLU(), nn.Flatten(), *layers)

        self.first = convolution(planes, width)
        self.blocks = nn.ModuleList(
            nn.Sequential(convolution(width, width), nn.ReLU(), convolution(width, width))
            for _ in range(depth)
        )
        self.policy = head(nn.Linear(4 * squares, game.action_count))
        self.value = head(nn.Linear(4 * squares, width), nn.ReLU(), nn.Linear(width, 1))

    def forward(self, observations: Tensor, action_masks: Tensor) -> tuple[Tensor, Tensor]:
        hidden = self.first(observations.permute(self.order)).relu()
        for block in self.blocks:
            hidden = (hidden + block(hidden)).relu()
        return self.policy(hidden), self.value(hidden)[:, 0].tanh()


def build_network(game: Game, design: Design, exclusive_planes: Sequence[int] = ()) -> nn.Module:
    name, width, depth = design
    if name == "table":
        if (windows := find_windows(game, exclusive_planes)) is None:
            raise PlygroundError(
                f"a table needs a board of up to 19 x 19 whose cells have at most 27 states, which "
                f"{game.spec} lacks: give --exclusive-planes, or use mlp"
            )
        return TableNetwork(windows, game.action_count, width, depth)
    if not design.is_users:
        return {"mlp": Mlp, "resnet": ResNet}[name](game, width, depth)
    kind: Any = load_user_object(name.partition(":")[0])
    try:
        parameters, texts = inspect.signature(kind).parameters, parse_spec(name).options
        arguments = {k: read_loosely(k, str(text), parameters.get(k)) for k, text in texts.items()}
        made = kind(game, **arguments)
    except TypeError as error:
        raise PlygroundError(f"cannot make {name} from the game: {error}") from error
    if not isinstance(made, nn.Module) or not list(made.parameters()):
        raise PlygroundError(f"{name} must be a torch module with parameters")
    return made


def weights_of(module: nn.Module) -> dict[str, Array]:
    return {name: tensor.cpu().numpy() for name, tensor in module.state_dict().items()}


def load_network(
    game: Game, design: Design, weights: dict[str, Array], source: object
) -> nn.Module:
    """A table keeps the windows that it was stored with."""
    network: nn.Module
    if design.network == "table":
        windows = Windows(weights["digits"], weights["sizes"])
        network = TableNetwork(windows, game.action_count, design.width, design.depth)
    else:
        network = build_network(game, design)
    try:
        network.load_state_dict({name: torch.tensor(array) for name, array in weights.items()})
    except RuntimeError as error:
        cause = " ".join(str(error).splitlines()[1].split())
        raise PlygroundError(f"{source} does not fit the network: {cause}") from None
    return network
