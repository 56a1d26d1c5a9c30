"""The ids in Gymnasium's and PettingZoo's registries. Registering loads no game, and not numba."""

from typing import TYPE_CHECKING, TypeVar

import gymnasium
import pettingzoo
from gymnasium.envs.registration import EnvSpec

from plyground.envs.adapters.time_limit import SHOW_METHODS
from plyground.envs.identity import DEFAULT_VERSIONS, GameId
from plyground.envs.registry import REGISTERED, add_game
from plyground.support.errors import PlygroundError

if TYPE_CHECKING:
    from plyground.envs.game import Game

GameClass = TypeVar("GameClass", bound="type[Game]")

_FACTORIES = "plyground.environments"


def gymnasium_id(name: str, version: int = 0) -> str:
    entry = REGISTERED.get(GameId(name, version))
    return f"plyground/{(entry and entry.camel_case) or name.title().replace('_', '')}-v{version}"


def register_shipped_games() -> None:
    for identity in REGISTERED:
        _register_ids(identity, str(identity))


def register_game(game_class: GameClass) -> GameClass:
    """Let a game of your own be named in specs, and give it its ids. It serves as a decorator.

    It replaces an earlier class of the same name and version, as a notebook needs. Other
    versions stay, as `name-vN`, and the plain name means the one that was registered last.
    """
    name = str(getattr(game_class, "name", ""))
    if gymnasium_id(name) in {gymnasium_id(other) for other in DEFAULT_VERSIONS.keys() - {name}}:
        raise PlygroundError(f"the name {name!r} belongs to another game")
    add_game(game_class, "what register_game takes")
    identity = GameId(name, game_class.version)
    # The class itself goes into the ids, so that they work in a process that never registered it.
    _register_ids(identity, game_class)
    return game_class


def _register_ids(identity: GameId, game: object) -> None:
    single_id, multi_id = gymnasium_id(*identity[:2]), f"plyground/{identity.spec(None)}"
    pettingzoo.aec_registry.pop(multi_id, None)
    pettingzoo.parallel_registry.pop(multi_id, None)
    gymnasium.registry[single_id] = EnvSpec(
        single_id,
        f"{_FACTORIES}:make_gymnasium",
        vector_entry_point=f"{_FACTORIES}:make_gymnasium_vector",
        kwargs={"game": game},
        # The env does both checks itself, and a wrapper would hide `action_masks`.
        order_enforce=False,
        disable_env_checker=True,
        additional_wrappers=SHOW_METHODS,
    )
    pettingzoo.register("aec", multi_id, f"{_FACTORIES}:make", kwargs={"game": game})
    if REGISTERED[identity].simultaneous:
        entry_point = f"{_FACTORIES}:make_parallel"
        pettingzoo.register("parallel", multi_id, entry_point, kwargs={"game": game})
