"""The evaluators by name. A factory takes the game, and its options as keywords."""

from collections.abc import Callable, Mapping
from functools import partial
from typing import Any

from plyground.agents.evaluators.evaluator import Evaluator
from plyground.agents.evaluators.plain import make_plain
from plyground.agents.profile import Factory, find_factory, profile_of
from plyground.agents.spaces.slots import make_space
from plyground.agents.spaces.space import Space
from plyground.agents.spaces.traits import is_searchable
from plyground.envs.game import Game
from plyground.support.errors import PlygroundError, check_number
from plyground.support.spec import build, load_object, load_user_object

_GENERIC = {
    "none": "plyground.agents.evaluators.evaluator:make_neutral",
    "rollout": "plyground.agents.evaluators.rollout:make_rollout",
}


def evaluators_for(game: Game) -> dict[str, Factory]:
    return {**_GENERIC, **profile_of(game).evaluators} if is_searchable(game) else {}


def _make_custom(reference: str, space: Space, game: Game, *, scale: float = 1.0) -> Evaluator:
    """A board's positions are simple enough for the function to be compiled."""
    check_number("scale", scale, 1e-6, 9999)
    if space.is_board:
        made: Evaluator = load_object(f"{__package__}.custom:make_custom")(reference, game, scale)
        return made
    if not callable(function := load_user_object(reference)):
        raise PlygroundError(f"{reference} must be a function of (state, player)")
    return make_plain(function, game, space, scale)


def make_evaluator(
    name: str | None, game: Game, options: Mapping[str, object], space: Space | None = None
) -> Evaluator:
    """The evaluator of a search's `eval=`, with the options that the search itself did not take.

    A profile's factory may give a plain function of (state, seat). Off a board, such a function
    reads its states from `space`, which must then be the search's own.
    """
    space = space or make_space(game)
    if name is None:
        profile = profile_of(game)
        name = ("weights" in options and profile.learned_evaluator) or profile.default_evaluator
    if "." in name:
        factory: Callable[..., Any] = partial(_make_custom, name, space)
    else:
        factory = find_factory("evaluator", name.lower(), game, evaluators_for)
    made = build(f"eval={name}", factory, options, game)
    return made if isinstance(made, Evaluator) else make_plain(made, game, space, 1.0)
