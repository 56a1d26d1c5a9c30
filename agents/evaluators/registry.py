"""The evaluators by name. A factory takes the game, and its options as keywords."""

from collections.abc import Callable, Mapping
from functools import partial

from plyground.agents.catalogue import BOARD_GAMES, Catalogue, find_factory
from plyground.agents.evaluators.evaluator import Evaluator
from plyground.envs.board_game import BoardGame
from plyground.support.spec import build, load_object

ISOLATION_HEURISTICS = (
    "open",
    "improved",
    "weighted",
    "center",
    "custom",
    "custom_2",
    "diff_dist",
    "dist_diff",
    "diff_dist_sum",
    "diff_sqdist",
    "next_step",
    "stage",
    "mod_stages",
    "adv_stages",
    "diff_late_game",
)
EVALUATORS: Catalogue = {
    "none": {BOARD_GAMES: "plyground.agents.evaluators.evaluator:make_neutral"},
    "rollout": {BOARD_GAMES: "plyground.agents.evaluators.rollout:make_rollout"},
    "threats": {"connect_four": "plyground.agents.connect_four.evaluator:make_threats"},
    **{
        name: {"isolation": f"plyground.agents.isolation.evaluators:make_{name}"}
        for name in ISOLATION_HEURISTICS
    },
    "reach": {"isolation": "plyground.agents.isolation.evaluators:make_reach"},
    "discs": {"othello": "plyground.agents.othello.evaluators:make_discs"},
    "mobility": {"othello": "plyground.agents.othello.evaluators:make_mobility"},
    "classic": {"othello": "plyground.agents.othello.evaluators:make_classic"},
    "nn": {"othello": "plyground.agents.othello.nn.evaluator:make_network"},
    "imitation": {"othello": "plyground.agents.othello.imitation.player:make_imitation_value"},
}
DEFAULT_EVALUATORS = {"connect_four": "threats", "isolation": "improved", "othello": "classic"}


def make_evaluator(name: str | None, game: BoardGame, options: Mapping[str, object]) -> Evaluator:
    """The evaluator of a search's `eval=`, with the options that the search itself did not take."""
    if name is None:
        name = "nn" if "weights" in options else DEFAULT_EVALUATORS.get(game.name, "none")
    if "." in name:
        factory: Callable[..., Evaluator] = partial(
            load_object("plyground.agents.evaluators.custom:make_custom"), name
        )
    else:
        factory = find_factory("evaluator", EVALUATORS, name.lower(), game)
    evaluator: Evaluator = build(f"eval={name}", factory, options, game)
    return evaluator
