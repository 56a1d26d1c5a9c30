"""Seeded random games, and their golden transcripts.

`python -m tests.envs.playthroughs` writes the transcripts that are missing. One that exists is
never rewritten: a change of rules or observations needs a new `version` of the game.
"""

import hashlib
import random
from pathlib import Path

from plyground import make_game
from plyground.envs.registry import GAMES

VARIANTS = {
    "isolation": [{"width": 8, "height": 8}, {"width": 4, "height": 3}],
    "dice": [
        {"dice": 4, "sides": 3, "values": (1, 2, 6), "bias": (0.1, 0.1, 0.8), "penalty": 2},
        {"dice": 8, "max_rolls": 3},
    ],
    "coin_arena": [{"width": 4, "height": 3, "ticks": 30, "max_coins": 2, "lifetimes": (1, 3)}],
    "tsp": [
        {"instance": [[0, 0], [30, 0], [30, 40], [10, 5], [-7, 22]]},
        {"instance": [[0, 1, 5], [7, 0, 2], [3, 9, 0]]},
    ],
}


def random_game(game, seed):
    """Yield `(action, state)` to the end of a game, starting with `(None, the first state)`."""
    # Only `random()` is promised to be the same in every version of Python.
    draw = random.Random(seed).random
    state = game.initial_state(seed)
    yield None, state
    while not state.is_over:
        seats = range(game.players) if game.simultaneous else [state.player]
        chosen = [legal[int(draw() * len(legal))] for legal in map(state.legal_actions, seats)]
        action = chosen if game.simultaneous else chosen[0]
        state = state.play(action, int(draw() * 2**32))
        yield action, state


def variants(name):
    return [make_game(name, **options) for options in [{}, *VARIANTS.get(name, [])]]


def golden_path(name):
    return Path(__file__).parent / "golden" / f"{name}-v{make_game(name).version}.txt"


def transcript(name):
    lines = ["Each step: the action, the rewards, and a hash of all observations and masks."]
    for game in variants(name):
        lines += ["", f"{game.spec} {game.observation_shape} {game.observation_dtype.__name__}"]
        for action, state in random_game(game, seed=1):
            views = (state.observation, state.action_mask)
            seen = b"".join(view(seat).tobytes() for seat in range(game.players) for view in views)
            rewards = " ".join(f"{reward + 0:.9g}" for reward in state.rewards)
            lines.append(f"{action} | {rewards} | {hashlib.sha256(seen).hexdigest()[:8]}")
        lines += ["truncated" if state.is_truncated else "terminated", str(state)]
    return "\n".join(lines) + "\n"


if __name__ == "__main__":
    for name in GAMES:
        if not golden_path(name).exists():
            golden_path(name).write_text(transcript(name))
