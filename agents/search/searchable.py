"""Which games a search may play: those of two players who take turns, and see everything."""

import functools
import random
from collections.abc import Hashable

import numpy as np

from plyground.envs.board_game import GridGame
from plyground.envs.game import Game
from plyground.envs.state import State
from plyground.support.errors import PlygroundError

_SAMPLED_STATES = 2000


def takes_turns(game: Game) -> bool:
    return game.players == 2 and not game.simultaneous


def is_searchable(game: Game) -> bool:
    return takes_turns(game) and game.perfect_information and not _seems_to_hide(game)


def check_searchable(game: Game, name: str) -> None:
    if not takes_turns(game):
        cause = "is not a game of two players who take turns"
    elif not game.perfect_information:
        cause = "may hide information from a player"
    elif _seems_to_hide(game):
        cause = (
            "hides information: two states that differ look the same to the player to move "
            "(if nothing is hidden, set perfect_information = True in its class)"
        )
    else:
        return
    raise PlygroundError(f"{name} cannot search {game.spec}, which {cause}")


@functools.lru_cache(maxsize=64)
def _seems_to_hide(game: Game) -> bool:
    """Whether random games give away a game that hides something, and does not say so."""
    owners = [each for each in (game, *type(game).__mro__) if each is not Game]
    if any("perfect_information" in vars(each) for each in owners) or isinstance(game, GridGame):
        return False
    rng, stream = random.Random(0), np.zeros(1, np.int64)
    secrets: dict[Hashable, Hashable] = {}
    state, views, differs = game.draw_start(stream), set(), False
    for _ in range(_SAMPLED_STATES):
        legal, secret = state.legal_actions(), _beyond_view(state)
        views.add(view := state.observation().tobytes())
        differs |= secrets.setdefault((state.player, view, *legal), secret) != secret
        if (state := state.step([rng.choice(legal)], stream)).is_over:
            state = game.draw_start(stream)
    # An observation that never changes is a placeholder, and shows nothing either way.
    return differs and len(views) > 1


def _beyond_view(state: State) -> Hashable:
    """What the other player sees and, where chance may have dealt a secret, what a move pays."""
    moves = state.legal_actions()[:2] if state.game.chance else []
    paid = [state.step([action], np.zeros(1, np.int64)).rewards for action in moves]
    return state.observation(1 - state.player).tobytes(), *paid
