"""The file of a network that `train alphazero` has fitted."""

import re
from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple

import numpy as np

from plyground.agents.alphazero.matrices import CHUNK, padded
from plyground.agents.alphazero.windows import Windows
from plyground.agents.sb3.weights import check_same_game
from plyground.envs.arrays import Array
from plyground.envs.game import Game
from plyground.support.errors import PlygroundError, check_integer, check_number, check_text
from plyground.support.tensor_files import TensorFormat, model_file

FORMAT = TensorFormat("alphazero network", 1)
NETWORKS = ("table", "mlp", "resnet", "centred:plane=N")
_CENTRED = re.compile(r"centred:plane=(\d{1,9})")
MOST_WIDTH, MOST_DEPTH = 2048, 64
SHIPPED = Path(__file__).parent


class Design(NamedTuple):
    """`network` is one of `NETWORKS`, or the `module.Class:key=value` of a user's own."""

    network: str
    width: int
    depth: int

    @property
    def plane(self) -> int | None:
        """For a centred network, the plane that shows the player's own cell."""
        return int(found[1]) if (found := _CENTRED.fullmatch(self.network)) else None

    @property
    def has_table(self) -> bool:
        return self.network == "table" or self.plane is not None

    @property
    def is_users(self) -> bool:
        return not self.has_table and self.network not in ("mlp", "resnet")


class Model(NamedTuple):
    """`score_weight` is the search's, which the network's values were learnt with."""

    design: Design
    score_weight: float
    weights: dict[str, Array]


def as_stored(design: Design, weights: dict[str, Array]) -> dict[str, Array]:
    """A table takes half the room, and is still finer than the integers that play rounds it to."""
    return weights | {"table": weights["table"].astype(np.float16)} if design.has_table else weights


def save_model(path: Path, game: Game, model: Model) -> None:
    notes = model.design._asdict() | {"score_weight": model.score_weight}
    FORMAT.save(path, as_stored(model.design, model.weights), game=str(game.identity), **notes)


def find_network(trainer: str, shipped: Path, location: str | None, game: Game) -> Path:
    """From a run's folder or its file, or with no location the one in the folder `shipped`."""
    if location is not None:
        return model_file(location)
    if game.options or not (path := shipped / f"{game.identity}.safetensors").is_file():
        raise PlygroundError(
            f"no {trainer} network ships for {game.spec}: make one with "
            f"`plyground train {trainer} --game`, and give its folder as path="
        )
    return path


def load_model(location: str | None, game: Game) -> tuple[Path, Model]:
    path = find_network("alphazero", SHIPPED, location, game)
    design, weights, numbers = read_network(FORMAT, path, game, score_weight=1)
    return path, Model(design, numbers["score_weight"], weights)


def read_network(
    kind: TensorFormat, path: Path, game: Game, **limits: float
) -> tuple[Design, dict[str, Array], dict[str, float]]:
    """Also the numbers in its header that `limits` names, each from 0 to its limit."""
    weights, header = kind.load(path)
    check_same_game(path, header.get("game"), game)
    try:
        design = Design(
            check_text("network", header.get("network")),
            check_integer("width", header.get("width"), 1, MOST_WIDTH),
            check_integer("depth", header.get("depth"), 1, MOST_DEPTH),
        )
        numbers = {key: check_number(key, header.get(key), 0, most) for key, most in limits.items()}
    except PlygroundError as error:
        raise PlygroundError(f"{path} is damaged: its {error}") from None
    if design.network == "table":
        _check_table(path, weights, game, design)
    return design, weights, numbers


def _check_table(path: Path, weights: Mapping[str, Array], game: Game, design: Design) -> None:
    """Kernels check no bounds."""

    def check(name: str, dtype: type, *shape: int) -> Array:
        return FORMAT.check_tensor(path, weights, name, dtype, shape)

    width, outputs = design.width, padded(game.action_count + 1)
    sizes = check("sizes", np.int32, -1)
    digits = check("digits", np.int16, int(np.prod(game.observation_shape)), len(sizes))
    if width % CHUNK or len(sizes) % CHUNK or not len(sizes) or sizes.min() < 1:
        raise PlygroundError(f"{path} is damaged: its width or its windows are impossible")
    check("table", np.float16, Windows(digits, sizes).row_count, width)
    for name, size in [(f"layers.{k}", width) for k in range(design.depth)] + [("head", outputs)]:
        check(f"{name}.weight", np.float32, size, width)
        check(f"{name}.bias", np.float32, size)
