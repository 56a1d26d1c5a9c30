"""The factories of every kind of env. They take specs, and pass on options to the game."""

from typing import TYPE_CHECKING, Any, TypeVar, overload

from gymnasium.vector import AutoresetMode

from plyground.envs.adapters.aec import GameAECEnv
from plyground.envs.adapters.gymnasium_env import GameEnv
from plyground.envs.adapters.gymnasium_vector import GameVectorEnv
from plyground.envs.adapters.parallel import GameParallelEnv
from plyground.envs.engine.batch import Batch, build_batch
from plyground.envs.engine.inputs import Seeds
from plyground.envs.engine.runner import Runner
from plyground.envs.engine.versus import SingleVersus, Versus
from plyground.envs.game import Game
from plyground.envs.registry import make_game
from plyground.support.errors import PlygroundError
from plyground.support.spec import UnknownOptionError

if TYPE_CHECKING:
    import torch

    from plyground.envs.adapters.sb3 import GameVecEnv
    from plyground.envs.device.batch import TensorBatch

AnyGame = str | Game | type[Game]
AnyVersus = TypeVar("AnyVersus", bound=Versus)

_ENV_OPTIONS = ("illegal", "position", "opening_plies", "workers")


def make(game: AnyGame, render_mode: str | None = None, **options: Any) -> GameAECEnv:
    """A PettingZoo AEC env.

    Args:
        game: A name, a spec such as `isolation:width=5`, or a game object.
        render_mode: `"ansi"`, `"rgb_array"` or `"human"`.
        **options: The game's own, and these, which every kind of env takes: `illegal`
            (`"forfeit"` or `"raise"`), `position` (where games start), `opening_plies` (random
            plies from there) and `workers` (threads for a large batch; by default, every core).
    """
    return GameAECEnv(_runner(game, 1, options), render_mode)


def make_parallel(game: AnyGame, render_mode: str | None = None, **options: Any) -> GameParallelEnv:
    """A PettingZoo Parallel env, for a game whose players move at once. See `make`."""
    runner = _runner(game, 1, options)
    if not runner.game.simultaneous:
        raise PlygroundError(f"players do not move at once in {runner.game.name}: use make()")
    return GameParallelEnv(runner, render_mode)


@overload
def make_batch(
    game: AnyGame, num_envs: int = 1, *, device: None = None, **options: Any
) -> Batch: ...
@overload
def make_batch(
    game: AnyGame, num_envs: int = 1, *, device: "str | torch.device", **options: Any
) -> "TensorBatch": ...
def make_batch(
    game: AnyGame,
    num_envs: int = 1,
    *,
    seed: Seeds = None,
    final_observation: bool = False,
    device: "str | torch.device | None" = None,
    **options: Any,
) -> "Batch | TensorBatch":
    """Games that step in one compiled call, with every seat played by the caller. See `make`.

    Args:
        device: Take and give torch tensors on this device. On `"cuda"` the games step there too.
    """
    runner = _runner(game, num_envs, options)
    if device is None:
        return build_batch(runner, seed, final_observation)
    from plyground.envs.device.batch import build_tensor_batch, read_device

    return build_tensor_batch(runner, seed, final_observation, read_device(device))


def make_sb3(
    game: AnyGame,
    num_envs: int = 1,
    *,
    seed: int | None = None,
    render_mode: str | None = None,
    **options: Any,
) -> "GameVecEnv":
    """A Stable-Baselines3 `VecEnv` with masks.

    Args:
        **options: Those of `make`, and `opponent` (an agent, a spec or a weighted pool of them),
            `seat` (a number or `"random"`) and `max_episode_steps`.
    """
    from plyground.envs.adapters.sb3 import GameVecEnv

    env = GameVecEnv(_versus(Versus, game, num_envs, **options), render_mode)
    if seed is not None:
        env.seed(seed)
    return env


def make_gymnasium(game: AnyGame, render_mode: str | None = None, **options: Any) -> GameEnv:
    """What `gymnasium.make` calls."""
    return GameEnv(_versus(SingleVersus, game, 1, **options), render_mode)


# `gymnasium.make` looks here to offer modes such as "rgb_array_list".
make_gymnasium.metadata = GameEnv.metadata  # type: ignore[attr-defined]


def make_gymnasium_vector(
    game: AnyGame,
    num_envs: int = 1,
    *,
    render_mode: str | None = None,
    autoreset_mode: AutoresetMode | str = AutoresetMode.NEXT_STEP,
    **options: Any,
) -> GameVectorEnv:
    """What `gymnasium.make_vec` calls."""
    return GameVectorEnv(_versus(Versus, game, num_envs, **options), render_mode, autoreset_mode)


def _versus(
    kind: type[AnyVersus],
    game: AnyGame,
    count: int,
    /,
    opponent: object = "random",
    seat: int | str | None = None,
    max_episode_steps: int | None = None,
    **options: Any,
) -> AnyVersus:
    from plyground.agents.opponents import AgentFactory

    runner = _runner(game, count, options, has_opponents=True)
    factory = AgentFactory(runner.game, runner.workers if runner.num_envs > 1 else 1)
    return kind(runner, factory, opponent, seat, max_episode_steps)


def _runner(
    game: AnyGame, count: int, options: dict[str, Any], has_opponents: bool = False
) -> Runner:
    own = {key: options.pop(key) for key in _ENV_OPTIONS if key in options}
    try:
        built = make_game(game, **options)
    except UnknownOptionError as error:
        if error.key not in options:
            raise
        known = [*error.known, *_ENV_OPTIONS]
        if has_opponents:
            known += ["opponent", "seat"]
        raise UnknownOptionError(f"this env of {error.owner}", error.key, known) from None
    return Runner(built, count, records_openings=has_opponents, **own)
