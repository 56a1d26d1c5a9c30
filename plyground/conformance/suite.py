"""`check_game`: the whole conformance suite."""

from plyground.conformance import agreement, contract, traits
from plyground.environments import AnyGame
from plyground.envs.registry import make_game
from plyground.support.errors import PlygroundError, check_integer

# The contract goes first: the envs trust it, and could not survive a game that breaks it.
CHECKS = (
    contract.check_declarations,
    contract.check_rules,
    traits.check_traits,
    contract.check_notation,
    contract.check_boards,
    agreement.check_pettingzoo,
    agreement.check_gymnasium,
    agreement.check_rendering,
    agreement.check_batch,
    agreement.check_learner_envs,
    agreement.check_copies,
)


def check_game(game: AnyGame, seed: int = 0) -> None:
    """Play random games through the rules and every kind of env, and raise at the first fault.

    Raises:
        PlygroundError: It names the check that failed, and why.
    """
    built, seed = make_game(game), check_integer("seed", seed, 0, 2**31)
    for check in CHECKS:
        try:
            check(built, seed)
        except (AssertionError, NotImplementedError, PlygroundError) as error:
            reason = str(error).strip().partition("\n")[0] or type(error).__name__
            raise PlygroundError(
                f"{type(built).__name__} fails {check.__name__}: {reason}"
            ) from error
