"""A policy's weights, and their file."""

import contextlib
from pathlib import Path
from typing import Any

import numpy as np

from plyground.agents.profile import profile_of
from plyground.agents.sb3.features import FeatureEncoder, make_encoder
from plyground.envs.arrays import Array
from plyground.envs.game import Game
from plyground.envs.identity import GameId
from plyground.envs.registry import build_game
from plyground.support.errors import PlygroundError
from plyground.support.spec import load_object
from plyground.support.tensor_files import TensorFormat

FORMAT = TensorFormat("sb3 policy", 2)
# A width is a multiple of this: the outputs that the compiled network sums at a time.
BLOCK = 32
# The attribute of an SB3 model, and so the key in its `.zip`, that holds its game's spec.
GAME_ATTRIBUTE = "plyground_game"
# Likewise, whether it trains on observations that `VecNormalize` has scaled.
NORMALIZED_ATTRIBUTE = "plyground_normalized"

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
    FORMAT.save(path, weights, game=str(game.identity), **notes)


def load_weights(path: Path, game: Game) -> Weights:
    tensors, notes = FORMAT.load(path)
    check_playable(path, notes.get("game"), game)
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


def check_playable(owner: object, trained_for: object, game: Game) -> None:
    """A policy also plays the games that are alike to its network: other tours of its size."""
    if not (isinstance(trained_for, str) and _is_alike(GameId.parse(trained_for), game)):
        check_same_game(owner, trained_for, game)


def _is_alike(stored: GameId, game: Game) -> bool:
    if stored[:2] != game.identity[:2] or profile_of(game).network_game is None:
        return False
    try:
        return network_game(build_game(stored)) == network_game(game)
    except (PlygroundError, OSError):
        # It trained on an array, or on a file that is not here. Its weights must still fit.
        return True


def network_game(game: Game) -> str:
    """The spec of the simplest game that has the same features."""
    simplify = profile_of(game).network_game
    return game.spec if simplify is None else str(load_object(simplify)(game))


def under(prefix: str, tensors: Weights) -> Weights:
    """The tensors whose names start with `prefix`, without it."""
    chosen = (name for name in tensors if name.startswith(prefix))
    return {name.removeprefix(prefix): tensors[name] for name in chosen}
