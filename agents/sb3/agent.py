"""`sb3`: a policy that was learnt with Stable-Baselines3."""

from pathlib import Path

from plyground.agents.agent import Agent
from plyground.agents.sb3.player import MoveAgent
from plyground.agents.sb3.weights import Weights, check_weights, is_raw, load_weights
from plyground.envs.game import Game
from plyground.envs.identity import GameId
from plyground.support.errors import PlygroundError, check_number
from plyground.support.tensor_files import model_file, note_load

SHIPPED = Path(__file__).parent


def make_sb3_agent(
    game: Game,
    *,
    path: str | None = None,
    temperature: float = 0.0,
    trust: bool = False,
    vec_normalize: str | None = None,
) -> Agent:
    """Plays the best action that the mask allows.

    Args:
        path: A run's folder, its `model.safetensors`, or an SB3 `.zip`. By default the shipped one.
        temperature: Above 0, the action is drawn from the softmax of the scores over this.
        trust: Unpickle a `.zip` whose policy is not a standard one. That runs code from the file.
        vec_normalize: The statistics of a `.zip` that trained behind `VecNormalize`, unless they
            lie beside it. `none` shows the policy raw observations.
    """
    temperature = check_number("temperature", temperature, 0)
    if path is None:
        file = SHIPPED / f"{GameId(game.name, game.version)}.safetensors"
        if not file.is_file():
            raise PlygroundError(f"no sb3 policy ships for {game.name}: give yours as path=")
        if game.options:
            raise PlygroundError(
                f"the shipped sb3 policy was trained for {game.name}, not for {game.spec}: "
                "make one with `plyground train sb3 --game`, and give its folder as path="
            )
    else:
        file = _with_zip_suffix(model_file(path))
    if _is_zip(file):
        from plyground.agents.sb3.archive import load_zip

        note_load(file)
        return load_zip(file, game, temperature, trust, vec_normalize)
    weights = load_weights(file, game)
    if vec_normalize is not None:
        raise PlygroundError(f"vec_normalize is for an SB3 .zip, and {file} is not one")
    return agent_with(file, weights, game, temperature)


def agent_with(path: Path, weights: Weights, game: Game, temperature: float) -> Agent:
    """The agent for stored weights of any of our networks, which are checked here."""
    if not is_raw(weights):
        return MoveAgent(game, check_weights(path, weights, game), temperature)
    # Only these networks need torch, which takes seconds to load.
    from plyground.agents.sb3.torch_agent import RawAgent

    return RawAgent(game, weights, temperature, path)


def _with_zip_suffix(path: Path) -> Path:
    """SB3's `save("name")` writes name.zip."""
    with_suffix = Path(f"{path}.zip")
    return with_suffix if with_suffix.is_file() and not path.exists() else path


def _is_zip(path: Path) -> bool:
    if not path.is_file():
        return False
    with path.open("rb") as file:
        return file.read(4) == b"PK\x03\x04"
