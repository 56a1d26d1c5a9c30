"""The torch modules that AlphaZero and PPO fit. Each gives (logits, values in [-1, 1])."""

import inspect
import itertools
import math
from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from plyground.agents.alphazero import centred, table
from plyground.agents.alphazero.layers import BLOCK, Layers, add_gradients, run_blocks
from plyground.agents.alphazero.matrices import CHUNK, floats, padded
from plyground.agents.alphazero.model import Design
from plyground.agents.alphazero.windows import Windows, find_windows, has_planes_first
from plyground.envs.arrays import Array, aligned_array
from plyground.envs.game import Game
from plyground.support.errors import PlygroundError, check_integer
from plyground.support.spec import load_user_object, parse_spec, read_loosely

# Beyond this, a layer outgrows the cache, which torch's own products allow for.
_WIDEST_COMPILED = 256


def _suits_kernels(tensor: Tensor) -> bool:
    return tensor.is_cpu and tensor.dtype == torch.float32 and not torch.compiler.is_exporting()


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
        gradient, terms = floats(*context.shape), slopes[0].contiguous().numpy()
        table.add_gradient(gradient, context.picked, context.counts, terms)
        return torch.from_numpy(gradient), None, None


class _SumOfEntries(torch.autograd.Function):
    """The product of a table and sparse rows, as `centred.list_entries` gives them."""

    @staticmethod
    def forward(context: Any, rows: Tensor, entries: tuple[Array, Array, Array]) -> Tensor:
        sums = rows.new_empty(len(entries[2]) - 1, rows.shape[1])
        centred.sum_entries(rows.detach().numpy(), *entries, sums.numpy())
        context.entries, context.shape = entries, rows.shape
        return sums

    @staticmethod
    def backward(context: Any, *slopes: Tensor) -> tuple[Tensor, None]:
        gradient, (rows, amounts, starts) = floats(*context.shape), context.entries
        centred.add_gradient(gradient, rows, amounts, starts, slopes[0].contiguous().numpy())
        return torch.from_numpy(gradient), None


class _Layers(torch.autograd.Function):
    """Residual layers and a head, about twice as fast on a CPU. It uses up `hidden`."""

    @staticmethod
    def forward(context: Any, is_fitted: bool, hidden: Tensor, *weights: Tensor) -> Tensor:
        *arrays, head, head_bias = (each.detach().numpy() for each in weights)
        layers, biases = _aligned(np.array(arrays[::2])), np.array(arrays[1::2])
        context.dense = Layers(layers, biases, head, head_bias)
        turned = Layers(_aligned(layers.mT), biases, _aligned(head.T), head_bias)
        blocks = _in_blocks(hidden)
        shape = len(blocks) if is_fitted else 1, len(layers) + 1, *blocks.shape[1:]
        context.active = aligned_array(shape, np.float32)
        outputs = hidden.new_empty(len(blocks), BLOCK, len(head_bias))
        run_blocks(turned, blocks, context.active, outputs.numpy())
        return outputs.flatten(0, 1)[: len(hidden)]

    @staticmethod
    def backward(context: Any, *slopes: Tensor) -> tuple[Tensor | None, ...]:
        dense, active = context.dense, context.active
        found = Layers(*(floats(*each.shape) for each in dense))
        hidden, spare = aligned_array(active[:, 0].shape, np.float32), floats(*active.shape[2:])
        add_gradients(dense, found, active, _in_blocks(slopes[0]), hidden, spare)
        by_layer = itertools.chain(*zip(found.layers, found.biases, strict=True), found[2:])
        below = torch.from_numpy(hidden).flatten(0, 1)[: len(slopes[0])]
        return None, below, *map(torch.from_numpy, by_layer)


def _aligned(array: Array) -> Array:
    return table.aligned_copy(array, np.float32)


def _in_blocks(rows: Tensor) -> Array:
    """Rows of zeros fill the last block."""
    if missing := -len(rows) % BLOCK:
        rows = nn.functional.pad(rows, (0, 0, 0, missing))
    return rows.detach().contiguous().numpy().reshape(-1, BLOCK, rows.shape[1])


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
        hidden, width = self.embed(observations.flatten(1)), self.head.in_features
        # A few rows in play are not worth the laying out of the weights.
        fewest = 1 if torch.is_grad_enabled() else BLOCK
        fits = width == padded(width) <= _WIDEST_COMPILED
        if fits and _suits_kernels(hidden) and len(hidden) >= fewest:
            parts = (*self.layers, self.head)
            weights = (each for part in parts for each in (part.weight, part.bias))
            outputs = _Layers.apply(torch.is_grad_enabled(), hidden, *weights)  # type: ignore[no-untyped-call]
        else:
            outputs = self.finish_anywhere(hidden)
        return outputs[:, : self.actions], outputs[:, self.actions].tanh()

    def finish_anywhere(self, hidden: Tensor) -> Tensor:
        for layer in self.layers:
            hidden = hidden + layer(hidden.relu())
        outputs: Tensor = self.head(hidden.relu())
        return outputs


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


class Centred(_Residual):
    """It sees the board from the cell where `plane` is largest, so a lesson holds anywhere."""

    places: Tensor

    def __init__(self, game: Game, width: int, depth: int, plane: int) -> None:
        super().__init__(game.action_count, width, depth)
        if len(game.observation_shape) != 3:
            raise PlygroundError(
                f"a centred network needs rows, columns and planes, not {game.observation_shape}"
            )
        if width % CHUNK:
            raise PlygroundError(f"a centred network's width is a multiple of {CHUNK}, not {width}")
        rows, columns, planes = game.observation_shape
        self.plane = check_integer("a centred network's plane", plane, 0, planes - 1)
        self.table = nn.Parameter(
            0.02 * torch.randn(centred.count_rows(rows, columns, planes), width)
        )
        places = (2 * columns - 1) * torch.arange(rows)[:, None] + torch.arange(columns)
        self.register_buffer("places", places.flatten(), persistent=False)
        self._planes, self._offsets = planes, (2 * rows - 1) * (2 * columns - 1)

    def embed(self, boards: Tensor) -> Tensor:
        boards = boards.unflatten(1, (len(self.places), self._planes))
        if not _suits_kernels(boards):
            return self.embed_anywhere(boards)
        most = boards.numel() + len(boards)
        entries = (
            np.empty(most, np.int32),
            np.empty(most, np.float32),
            np.empty(len(boards) + 1, int),
        )
        centred.list_entries(boards.contiguous().numpy(), self.plane, self.places.numpy(), *entries)
        sums: Tensor = _SumOfEntries.apply(self.table, entries)  # type: ignore[no-untyped-call]
        return sums

    def embed_anywhere(self, boards: Tensor) -> Tensor:
        own, planes = boards[:, :, self.plane].argmax(dim=1), boards.transpose(1, 2)
        amounts = planes.sign() * planes.abs().log1p()
        is_flat = planes.amin(dim=2) == planes.amax(dim=2)
        offsets = self._offsets // 2 + self.places - self.places[own][:, None]
        around = amounts.new_zeros(*is_flat.shape, self._offsets).scatter(
            2, offsets[:, None].expand_as(amounts), amounts * ~is_flat[:, :, None]
        )
        standing = (offsets == self._offsets // 2).to(amounts.dtype)
        return torch.cat([around.flatten(1), standing, amounts[:, :, 0] * is_flat], 1) @ self.table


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
    if design.plane is not None:
        return Centred(game, width, depth, design.plane)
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
    # An agent may load at its first move, in the middle of somebody's seeded training.
    with torch.random.fork_rng(devices=[]):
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
