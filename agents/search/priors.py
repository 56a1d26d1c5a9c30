"""Move probabilities, with which `prefer` and `mcts` can choose where to look."""

import reprlib
from collections.abc import Mapping

import numpy as np

from plyground.agents.evaluators.plain import PlainFunction
from plyground.agents.profile import profile_of
from plyground.agents.spaces.space import Space
from plyground.envs.arrays import Floats, Words
from plyground.envs.board_rules import Position
from plyground.envs.compiled.kernel import kernel
from plyground.envs.compiled.objects import Compiled
from plyground.envs.game import Game
from plyground.envs.state import State
from plyground.support.errors import PlygroundError
from plyground.support.files import user_path
from plyground.support.spec import load_object, load_user_object

# So that a move which the priors rule out is still tried in the end.
_LEAST_CHANCE = 1e-6


class Priors(Compiled):
    """After `weigh`, `log_chances[n]` belongs to the nth of the actions."""

    log_chances: Floats

    @kernel
    def weigh(self, position: Position, actions: Words) -> None:
        """Share a chance of 1 among some legal actions, or give it to a pass."""
        raise NotImplementedError


class _Weigher(PlainFunction):
    """`function(state)` gives a weight for each action of the game."""

    actions: Words
    log_chances: Floats

    def answer(self, state: State, count: int) -> float:
        given, wanted = self.function(state), state.game.action_count
        try:
            weights = np.asarray(given, np.float64)
        except (TypeError, ValueError):
            weights = np.empty(0)
        if weights.shape != (wanted,) or not (np.isfinite(weights) & (weights >= 0)).all():
            raise PlygroundError(
                f"priors must be {wanted} numbers of 0 or more, not {reprlib.repr(given)}"
            )
        weights = weights[self.actions[:count]]
        weights += _LEAST_CHANCE * (weights.sum() or 1)
        self.log_chances[:count] = np.log(weights / weights.sum())
        return 0.0


class _PlainPriors(Priors):
    weigher: _Weigher

    @kernel
    def weigh(self, position: Position, actions: Words) -> None:
        for index in range(len(actions)):
            self.weigher.actions[index] = actions[index]
        self.weigher.call(position, len(actions))
        for index in range(len(actions)):
            self.log_chances[index] = self.weigher.log_chances[index]


def _wrap(made: object, game: Game, space: Space) -> Priors:
    if isinstance(made, Priors):
        return made
    if not callable(made):
        raise PlygroundError(f"priors must be a function of the state, not {reprlib.repr(made)}")
    actions, chances = np.zeros(space.width, np.int64), np.zeros(space.width)
    weigher = _Weigher.of(made, game, space, actions=actions, log_chances=chances)
    return _PlainPriors(weigher=weigher, log_chances=chances.copy())


def make_priors(
    priors: str | None, game: Game, space: Space, eval: str | None, options: Mapping[str, object]
) -> Priors | None:
    """What `priors=` names. Left out, it is the model that `eval=` names too, or else none."""
    models = profile_of(game).priors
    name = (eval or "" if priors is None else priors).lower()
    if name in models:
        path = options.get("weights") if priors is None else None
        return _wrap(load_object(models[name])(path), game, space)
    if priors is None or name == "none":
        return None
    if models and user_path(priors).exists():
        return _wrap(load_object(next(iter(models.values())))(priors), game, space)
    if "." in priors and all(part.isidentifier() for part in priors.split(".")):
        return _wrap(load_user_object(priors), game, space)
    if not models:
        raise PlygroundError(
            f"priors= needs a model of moves, and {game.spec} has none: give module.function"
        )
    name = next(iter(models))
    raise PlygroundError(
        f"priors must be {name}, none or the path of an {name} model, or else module.function, "
        f"not {priors!r}"
    )
