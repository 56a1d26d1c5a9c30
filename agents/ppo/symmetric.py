"""Weights that are tied by a game's symmetries, so that one move teaches all of its images.

A symmetry permutes the inputs, the actions and the hidden units. Weights that it takes to each
other start equal and get the same gradients, so the network stays an ordinary one.
"""

import numpy as np
import torch
from torch import nn

from plyground.agents.alphazero.networks import Mlp, TableNetwork
from plyground.agents.alphazero.windows import Windows
from plyground.agents.learning.symmetries import check_symmetries
from plyground.envs.arrays import Array
from plyground.envs.game import Game
from plyground.support.errors import PlygroundError


class Ties:
    """It makes the network's weights symmetric, by the game's first `count` symmetries."""

    def __init__(self, game: Game, network: nn.Module, count: int) -> None:
        if count > (declared := len(game.symmetries)):
            raise PlygroundError(f"--symmetries must be at most {declared}: the game has no more")
        if not isinstance(network, TableNetwork | Mlp):
            raise PlygroundError("--symmetries above 1 needs a table or an mlp")
        if network.head.in_features % count:
            raise PlygroundError(f"--width must be a multiple of {count}, or --symmetries lower")
        check_symmetries(game)
        self._ties = []
        for name, axes in _permutations(game, network, count).items():
            weights = network.get_parameter(name)
            places = np.arange(weights.numel()).reshape(weights.shape)
            first = places
            for images in zip(*axes, strict=True):
                first = np.minimum(first, places[np.ix_(*images)])
            kept, orbits = np.unique(first.ravel(), return_inverse=True)
            weights.data.copy_(weights.data.flatten()[first])
            self._ties.append((weights, torch.tensor(orbits, device=weights.device), len(kept)))

    def share_gradients(self) -> None:
        for weights, orbits, count in self._ties:
            assert weights.grad is not None
            slopes = weights.grad.view(-1)
            sums = slopes.new_zeros(count).scatter_add_(0, orbits, slopes)
            torch.index_select(sums, 0, orbits, out=slopes)


def _permutations(game: Game, network: nn.Module, count: int) -> dict[str, tuple[Array, ...]]:
    """By parameter and axis, shape (symmetries, size): where each index goes."""
    actions = game.action_count
    outputs, width = network.get_parameter("head.weight").shape
    board = np.arange(np.prod(game.observation_shape)).reshape(game.observation_shape)
    turned = [game.transform(board, np.arange(actions), each) for each in range(count)]
    inputs = np.array([[*seen.ravel(), *(board.size + moves)] for seen, moves in turned])
    # The value, and the padding after it, stay where they are.
    head = np.array([[*moves, *range(actions, outputs)] for _, moves in turned])
    # Hidden units come in a group for each symmetry, and another symmetry permutes the groups.
    groups = np.array([_find(each[inputs], inputs) for each in inputs])
    hidden = np.arange(width).reshape(count, -1)[groups].reshape(count, width)
    found = {"head.weight": (head, hidden), "head.bias": (head,)}
    for name, weights in network.named_parameters():
        if name.startswith("layers.") or name == "first.bias":
            found[name] = (hidden,) * weights.ndim
    if not isinstance(network, TableNetwork):
        return found | {"first.weight": (hidden, inputs[:, : board.size])}
    patterns = _patterns(Windows(network.digits.cpu().numpy(), network.sizes.cpu().numpy()))
    rows = [_find(patterns, patterns[:, each[: patterns.shape[1]]]) for each in inputs]
    return found | {"table": (np.array(rows), hidden)}


def _patterns(windows: Windows) -> Array:
    """By row of the table and by entry: 2 if it is set, 1 if not, and 0 outside the window."""
    numbers = np.repeat(np.arange(len(windows.sizes)), windows.sizes - 1)
    codes, digits = (
        1 + np.arange(len(numbers)) - windows.offsets[numbers],
        windows.digits.T[numbers],
    )
    patterns, rows = (digits > 0).astype(np.int8), np.arange(len(numbers))
    while codes.any():
        largest = np.where(digits <= codes[:, None], digits, 0).argmax(axis=1)
        patterns[rows, largest] += codes > 0
        codes -= digits[rows, largest] * (codes > 0)
    return np.pad(patterns, ((1, 0), (0, 0)))


def _find(rows: Array, among: Array) -> list[int]:
    places = {row.tobytes(): place for place, row in enumerate(among)}
    found = [places.get(row.tobytes(), -1) for row in rows]
    if sorted(found) != list(range(len(among))):
        raise PlygroundError(
            "these --symmetries form no group, or take a table's windows to none of its own: "
            "give fewer"
        )
    return found
