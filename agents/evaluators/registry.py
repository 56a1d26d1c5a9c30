"""The evaluators by name. A factory takes the game, and its options as keywords."""

from collections.abc import Callable, Mapping
from functools import partial

from plyground.agents.evaluators.evaluator import Evaluator
from plyground.agents.profile import Factory, find_factory, profile_of
from plyground.envs.board_game import BoardGame
from plyground.envs.game import Game
from plyground.support.spec import build, load_object

_GENERIC = {
    "none": "plyground.agents.evaluators.evaluator:make_neutral",
    "rollout": "plyground.agents.evaluators.rollout:make_rollout",
}


def evaluators_for(game: Game) -> dict[str, Factory]:
    return {**_GENERIC, **profile_of(game).evaluators} if isinstance(game, BoardGame) else {}


def make_evaluator(name: str | None, game: BoardGame, options: Mapping[str, object]) -> Evaluator:
    """The evaluator of a search's `eval=`, with the options that the search itself did not take."""
    if name is None:
        profile = profile_of(game)
        name = ("weights" in options and profile.learned_evaluator) or profile.default_evaluator
    if "." in name:
        factory: Callable[..., Evaluator] = partial(
            load_object("plyground.agents.evaluators.custom:make_custom"), name
        )
    else:
        factory = find_factory("evaluator", name.lower(), game, evaluators_for)
    evaluator: Evaluator = build(f"eval={name}", factory, options, game)
    return evaluator
