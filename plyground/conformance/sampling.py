"""The games that the checks look at: random ones, and then ones that are made to last."""

import itertools
from collections.abc import Callable, Iterator

import numpy as np

from plyground.envs.compiled.streams import new_stream
from plyground.envs.game import Game
from plyground.envs.state import State

_RANDOM_GAMES, _LONG_GAMES, _STEPS_OF_EACH_KIND, _LONGEST = 8, 2, 1000, 500
# How many moves a long game tries, for one that does not end it.
TRIES = 8


def movers(state: State) -> list[int]:
    if state.is_over:
        return []
    return list(range(state.game.players)) if state.game.simultaneous else [state.player]


def random_move(state: State, rng: np.random.Generator) -> list[int]:
    choices = map(state.legal_actions, movers(state))
    return [legal[rng.integers(len(legal))] for legal in choices]


def draw_seed(rng: np.random.Generator) -> int:
    return int(rng.integers(2**63))


def plain_start(game: Game, seed: int) -> State:
    return game.initial_state(seed)


def plain_step(state: State, move: list[int], seed: int) -> State:
    return state.step(move, new_stream(seed))


def sample_games(
    game: Game,
    seed: int,
    start: Callable[[Game, int], State] = plain_start,
    step: Callable[[State, list[int], int], State] = plain_step,
) -> Iterator[list[State]]:
    """Each game's states. A random game must end, and a long one may be left unfinished."""
    rng = np.random.default_rng(seed)
    for is_long, fewest in ((False, _RANDOM_GAMES), (True, _LONG_GAMES)):
        steps, longest = 0, min(game.endless_after, _LONGEST) if is_long else game.endless_after
        for number in itertools.count():
            if number >= fewest and steps >= _STEPS_OF_EACH_KIND:
                break
            states = [start(game, draw_seed(rng))]
            # Players with a habit reach what uniform play never does, such as the highest stake.
            habit = rng.random(game.action_count) if is_long and number % 2 else None
            while not (state := states[-1]).is_over and len(states) <= longest:
                move, chance = random_move(state, rng), draw_seed(rng)
                if habit is not None:
                    choices = map(state.legal_actions, movers(state))
                    move = [legal[habit[legal].argmax()] for legal in choices]
                for _ in range(TRIES if is_long and number % 4 < 3 else 0):
                    if not plain_step(state, move, chance).is_over:
                        break
                    move, chance = random_move(state, rng), draw_seed(rng)
                states.append(step(state, move, chance))
            if not (is_long or state.is_over):
                raise game.endless()
            steps += len(states) - 1
            yield states
