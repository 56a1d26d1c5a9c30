"""Whether a game's symmetries hold. A wrong one would teach a network wrong moves unnoticed."""

import collections
import random

import numpy as np

from plyground.envs.board_game import GridGame
from plyground.envs.game import Game
from plyground.envs.state import State
from plyground.support.errors import PlygroundError

# A game's last moves are the ones that show what wins.
_GAMES, _LAST_MOVES = 8, 4


def check_symmetries(game: Game) -> None:
    """Only a grid game's can be tried, since only its observations give back their states."""
    start = game.initial_state(0)
    game.transform(start.observation(), start.action_mask(), 0)
    if not isinstance(game, GridGame) or game.chance:
        return
    rng = random.Random(0)
    for _ in range(_GAMES):
        state, moves = start, collections.deque[tuple[State, int]](maxlen=_LAST_MOVES)
        while not state.is_over:
            moves.append((state, action := rng.choice(state.legal_actions())))
            state = state.play(action)
        for symmetry in range(1, len(game.symmetries)):
            if not all(_holds(game, symmetry, *move) for move in moves):
                raise game.fault(
                    "symmetries",
                    f"row {symmetry} changes what a move does: list only the flips and turns that "
                    "leave the game as it is (the default is all of them)",
                )


def _holds(game: GridGame, symmetry: int, state: State, action: int) -> bool:
    chosen = np.arange(game.action_count) == action
    board, turned = game.transform(state.observation(), chosen, symmetry)
    try:
        image = game.state_from_observation(board, state.player).play(int(turned.argmax()))
    except PlygroundError:
        return False
    child = state.play(action)
    after, mask = game.transform(child.observation(), child.action_mask(), symmetry)
    is_alike = np.array_equal(after, image.observation()) and (mask == image.action_mask()).all()
    return bool(is_alike and child.rewards == image.rewards)
