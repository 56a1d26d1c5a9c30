"""The traits that a search may need of a game, and what to say when one is missing."""

from collections.abc import Callable
from typing import NamedTuple

from plyground.envs.game import Game
from plyground.support.errors import PlygroundError


class Trait(NamedTuple):
    """`lack` completes "cannot search the game, which ..."."""

    holds: Callable[[Game], bool]
    lack: str


def takes_turns(game: Game) -> bool:
    return game.players == 2 and not game.simultaneous


SEARCHABLE = (
    Trait(takes_turns, "is not a game of two players who take turns"),
    Trait(
        lambda game: game.perfect_information,
        "may hide information from a player (if not, declare perfect_information = True)",
    ),
)
NO_CHANCE = Trait(lambda game: not game.chance, "has chance: use mcts")
ZERO_SUM = Trait(
    lambda game: game.zero_sum,
    "may pay both players (if one's gain is always the other's loss, declare zero_sum = True)",
)


def is_searchable(game: Game, *more: Trait) -> bool:
    return all(trait.holds(game) for trait in (*SEARCHABLE, *more))


def check_searchable(game: Game, name: str, *more: Trait) -> None:
    for trait in (*SEARCHABLE, *more):
        if not trait.holds(game):
            raise PlygroundError(f"{name} cannot search {game.spec}, which {trait.lack}")
