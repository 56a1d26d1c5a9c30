"""Move probabilities, with which `prefer` and `mcts` can choose where to look."""

from collections.abc import Mapping

from plyground.agents.profile import profile_of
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
    """What `priors=` names. Left out, it is the model that `eval=` names too, or else none."""
    models = profile_of(game).priors
    name = (eval or "" if priors is None else priors).lower()
    path = evaluator_options.get("weights") if priors is None else None
    if name not in models:
        if priors is None or name == "none":
            return None
        if not models:
            raise PlygroundError(f"priors= needs a model of moves, and {game.spec} has none")
        name, path = next(iter(models)), priors
        if not user_path(priors).exists():
            raise PlygroundError(
                f"priors must be {name}, none or the path of an {name} model, not {priors!r}"
            )
    made: Priors = load_object(models[name])(path)
    return made
