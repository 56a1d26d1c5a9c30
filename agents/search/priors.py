"""Move probabilities, with which `prefer` and `mcts` can choose where to look."""

from collections.abc import Mapping

from plyground.envs.arrays import Floats, Words
from plyground.envs.board_game import BoardGame
from plyground.envs.board_rules import Position
from plyground.envs.compiled.kernel import kernel
from plyground.envs.compiled.objects import Compiled
from plyground.support.errors import PlygroundError
from plyground.support.files import user_path
from plyground.support.spec import load_object


class Priors(Compiled):
    """After `weigh`, `log_chances[n]` belongs to the nth of the actions."""

    log_chances: Floats

    @kernel
    def weigh(self, position: Position, actions: Words) -> None:
        """Share a chance of 1 among some legal actions, or give it to a pass."""
        raise NotImplementedError


def make_priors(
    priors: str | None, game: BoardGame, eval: str | None, evaluator_options: Mapping[str, object]
) -> Priors | None:
    """What `priors=` names. Left out, it is the model of `eval=imitation`, or else none."""
    path: object = priors
    if priors is None and (eval or "").lower() == "imitation":
        path = evaluator_options.get("weights")
    elif priors is None or priors.lower() == "none":
        return None
    elif game.name != "othello":
        raise PlygroundError(f"priors= needs a model of moves, and {game.name} has none")
    elif priors.lower() == "imitation":
        path = None
    elif not user_path(priors).exists():
        raise PlygroundError(
            f"priors must be imitation, none or the path of an imitation model, not {priors!r}"
        )
    made: Priors = load_object("plyground.agents.othello.imitation.predictor:load_predictor")(path)
    return made
