"""The evaluators by name. A factory takes the game, and its options as keywords."""

from collections.abc import Mapping

from plyground.agents.catalogue import BOARD_GAMES, Catalogue, find_factory
from plyground.agents.evaluators.evaluator import Evaluator
from plyground.envs.board_game import BoardGame
from plyground.envs.spec import build

EVALUATORS: Catalogue = {
    "none": {BOARD_GAMES: "plyground.agents.evaluators.neutral:make_neutral"},
    "discs": {"othello": "plyground.agents.evaluators.othello:make_discs"},
    "mobility": {"othello": "plyground.agents.evaluators.othello:make_mobility"},
    "classic": {"othello": "plyground.agents.evaluators.othello:make_classic"},
    "nn": {"othello": "plyground.agents.othello.network:make_network"},
}
DEFAULT_EVALUATORS = {"othello": "classic"}


def make_evaluator(name: str | None, game: BoardGame, options: Mapping[str, object]) -> Evaluator:
    """The evaluator of a search's `eval=`, with the options that the search itself did not take."""
    if name is None:
        name = "nn" if "weights" in options else DEFAULT_EVALUATORS.get(game.name, "none")
    factory = find_factory("evaluator", EVALUATORS, name, game)
    evaluator: Evaluator = build(f"eval={name}", factory, options, game)
    return evaluator
