"""Seeded random positions, and the plainest possible search to check the compiled ones against."""

import random


def random_state(game, plies, seed):
    """An unfinished state after `plies` random moves."""
    rng = random.Random(seed)
    while True:
        state = game.initial_state(rng.getrandbits(32))
        for _ in range(plies):
            state = state.play(rng.choice(state.legal_actions()), rng.getrandbits(32))
            if state.is_over:
                break
        else:
            return state


def view(state):
    """The arguments of `act` and `analyse`."""
    return state.observation(), state.action_mask()


def naive_minimax(state, depth, value_for):
    """The value for the player to move. `value_for(state, player)` scores leaves and ends."""
    searcher = state.player

    def search(node, left):
        if left == 0 or node.is_over:
            return value_for(node, searcher)
        values = [search(node.play(action), left - 1) for action in node.legal_actions()]
        return max(values) if node.player == searcher else min(values)

    return search(state, depth)
