"""A policy's weights, and their file."""

import contextlib
from pathlib import Path
from typing import Any

import numpy as np

from plyground.agents.sb3.features import FeatureEncoder, make_encoder
from plyground.envs.arrays import Array
from plyground.envs.game import Game
from plyground.envs.identity import GameId
from plyground.envs.registry import build_game
from plyground.support.errors import PlygroundError
from plyground.support.tensor_files import TensorFormat

FORMAT = TensorFormat("sb3 policy", 2)
# Version 2 added `mlp` and `cnn`. A move network is still written so that any release reads it.
_MOVE_FORMAT = TensorFormat(FORMAT.name, 1)
# A width is a multiple of this: the outputs that the compiled network sums at a time.
BLOCK = 32
# The attribute of an SB3 model, and so the key in its `.zip`, that holds its game's spec.
GAME_ATTRIBUTE = "plyground_game"

# "LAYER.weight" and "LAYER.bias", as torch has them
Weights = dict[str, Array]


def layer_shapes(encoder: FeatureEncoder, width: int) -> dict[str, tuple[int, int]]:
    """Each layer's outputs and inputs."""
    return {
        "context": (width, encoder.context_size),
        "advice": (width, width),
        "move": (width, encoder.move_size),
        "mix": (BLOCK, width),
        "score": (1, BLOCK),
        "summary": (BLOCK, width + BLOCK),
        "value": (1, BLOCK),
    }


def save_weights(path: Path, weights: Weights, game: Game, **notes: Any) -> None:
    written = FORMAT if is_raw(weights) else _MOVE_FORMAT
    written.save(path, weights, game=str(game.identity), **notes)


def load_weights(path: Path, game: Game) -> Weights:
    tensors, notes = FORMAT.load(path)
    check_same_game(path, notes.get("game"), game)
    return tensors


def is_raw(weights: Weights) -> bool:
    """Whether these are the weights of an `mlp` or a `cnn`, and not of a move network."""
    return any(name.startswith("layers.") for name in weights)


def check_weights(path: Path, tensors: Weights, game: Game) -> Weights:
    width = len(FORMAT.check_tensor(path, tensors, "context.bias", np.float32, (-1,)))
    if width == 0 or width % BLOCK:
        raise PlygroundError(f"{path} is damaged: its width, {width}, is no multiple of {BLOCK}")
    return {
        name: FORMAT.check_tensor(path, tensors, name, np.float32, shape)
        for layer, sizes in layer_shapes(make_encoder(game), width).items()
        for name, shape in ((f"{layer}.weight", sizes), (f"{layer}.bias", sizes[:1]))
    }


def check_same_game(owner: object, trained_for: object, game: Game) -> None:
    if not isinstance(trained_for, str):
        raise PlygroundError(f"{owner} is damaged: it does not name its game")
    stored = GameId.parse(trained_for)
    # Two specs can mean one game, as two paths can lead to one file of cities.
    with contextlib.suppress(PlygroundError, OSError):
        if stored == game.identity or (stored.name == game.name and build_game(stored) == game):
            return
    raise PlygroundError(f"{owner} was trained for {trained_for}, not for {game.identity}")


def under(prefix: str, tensors: Weights) -> Weights:
    """The tensors whose names start with `prefix`, without it."""
    chosen = (name for name in tensors if name.startswith(prefix))
    return {name.removeprefix(prefix): tensors[name] for name in chosen}
