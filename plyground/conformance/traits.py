"""Attempts to refute what a game declares. The contract's checks see to `chance` and `zero_sum`."""

from collections.abc import Hashable, Iterator

import numpy as np

from plyground.conformance.contract import TOLERANCE, require
from plyground.conformance.sampling import draw_seed, movers, plain_step, random_move, sample_games
from plyground.envs.game import Game
from plyground.envs.state import State

_STATES_PROBED, _STEPS_FOLLOWED = 200, 100


def check_traits(game: Game, seed: int) -> None:
    rng, kept = np.random.default_rng(seed), []
    for states in sample_games(game, seed):
        _check_one_game(game, states)
        kept += [state for state in states[:_STATES_PROBED] if not state.is_over]
    if game.perfect_information:
        _look_for_secrets([kept[index] for index in rng.permutation(len(kept))], rng)


def _check_one_game(game: Game, states: list[State]) -> None:
    require(len(states) - 1 <= game.most_steps, "a game lasts longer than most_steps")
    for state in states:
        is_early = game.pays_at_end and not state.is_over and any(state.rewards)
        require(not is_early, f"pays_at_end is True, but an earlier move pays {state.rewards}")
        for seat in movers(state) if game.allows_every_action else ():
            require(
                state.action_mask(seat).all(), "allows_every_action is True, but one is illegal"
            )
    returns = np.sum([state.rewards for state in states], axis=0)
    size = np.abs(returns).max()
    is_within = not states[-1].is_over or size <= game.max_return * (1 + TOLERANCE)
    require(is_within, f"max_return is {game.max_return:g}, but a return is {size:g} in size")
    if states[-1].is_over:
        declared = game.return_range
        is_within = np.allclose(returns, np.clip(returns, *declared), TOLERANCE, TOLERANCE)
        require(is_within, f"return_range is {declared}, but a game pays {returns.tolist()}")


def _look_for_secrets(states: list[State], rng: np.random.Generator) -> None:
    """Fork the game at a draw or a move. A player who cannot tell the branches apart has missed it.

    That is a secret if another player saw it, or if it was a draw that changes what follows.
    """
    states = states[:_STATES_PROBED]
    # An observation that never changes is a placeholder, and shows nothing either way.
    if len({state.observation().tobytes() for state in states}) == 1 < len(set(states)):
        return
    for one, other, is_draw in _forks(states, rng):
        seats = range(one.game.players)
        if one == other or one.is_over or not any(_look_alike(one, other, s) for s in movers(one)):
            continue
        is_seen = not all(_look_alike(one, other, seat) for seat in seats)
        require(
            not (is_seen or (is_draw and _futures_differ(one, other, rng))),
            f"perfect_information is True, but the player to move cannot see "
            f"{'what chance has drawn' if is_draw else 'the last move, which another player can'}",
        )


def _forks(states: list[State], rng: np.random.Generator) -> Iterator[tuple[State, State, bool]]:
    for state in states:
        game, move, seed = state.game, random_move(state, rng), draw_seed(rng)
        child = plain_step(state, move, seed)
        if game.chance:
            yield game.initial_state(seed), game.initial_state(draw_seed(rng)), True
            yield child, plain_step(state, move, draw_seed(rng)), True
        yield child, plain_step(state, random_move(state, rng), seed), False


def _view(state: State, seat: int) -> Hashable:
    return state.observation(seat).tobytes(), state.rewards, state.player, state.is_over


def _look_alike(one: State, other: State, seat: int) -> bool:
    has_same_moves = one.legal_actions(seat) == other.legal_actions(seat)
    return has_same_moves and _view(one, seat) == _view(other, seat)


def _futures_differ(one: State, other: State, rng: np.random.Generator) -> bool:
    """Under the same moves and the same later draws."""
    for _ in range(_STEPS_FOLLOWED):
        if one.is_over or one == other:
            break
        move, seed = random_move(one, rng), draw_seed(rng)
        one, other = plain_step(one, move, seed), plain_step(other, move, seed)
        if not all(_look_alike(one, other, seat) for seat in range(one.game.players)):
            return True
    return False
