"""Checks of a game against its contract. Rules run inside guard bands, so a stray write is seen."""

from collections.abc import Callable, Iterator
from functools import partial
from itertools import pairwise
from typing import Any

import numpy as np

from plyground.envs.arrays import Array
from plyground.envs.board_game import BoardGame, GridGame
from plyground.envs.board_rules import PASS, BoardRules
from plyground.envs.compiled.streams import new_stream
from plyground.envs.game import Game
from plyground.envs.registry import make_game
from plyground.envs.rules import RUNNING, TERMINATED, TRUNCATED, Rules
from plyground.envs.state import State
from plyground.support.errors import PlygroundError, check_integer

GAMES = 8

_GUARD_ITEMS = 512
_FILLERS = (77, 99)
_SEE_METHOD = ": see forfeit_rewards"


def require(condition: object, fault: str) -> None:
    if not condition:
        raise PlygroundError(fault)


def check_declarations(game: Game, seed: int) -> None:
    if game.compiled:
        _check_compiled_declarations(game)
    rebuilt = make_game(type(game), **game.options)
    require(rebuilt == game, "its options do not build an equal game")


def _check_compiled_declarations(game: Game) -> None:
    require(isinstance(game.rules, Rules), "rules must be an instance of a subclass of Rules")
    check_integer("players", game.players, 1, 127)
    for size in (game.state_size, game.action_count, *game.observation_shape):
        check_integer("each of state_size, action_count and observation_shape", size, 1)
    if isinstance(game, BoardGame):
        check_integer("a board game's action_count", game.action_count, 1, PASS + 1)
    for method in ("reset", "step", "status", "observe", "mask"):
        defined = getattr(type(game.rules), method) is not getattr(Rules, method)
        require(defined, f"its rules do not define {method}")
    if isinstance(game.rules, BoardRules):
        for method in ("start", "legal", "play", "score", "key", "swap_sides", "encode", "decode"):
            defined = getattr(type(game.rules), method) is not getattr(BoardRules, method)
            require(defined, f"its rules do not define {method}")


def check_rules(game: Game, seed: int) -> None:
    for states in _random_games(game, seed):
        to_come = np.zeros(game.players)
        for state, following in reversed(list(pairwise(states))):
            to_come += following.rewards
            for seat in _movers(state):
                forfeit = game.forfeit_rewards(state.words if game.compiled else state.value, seat)
                require(len(forfeit) == game.players, "forfeit_rewards must pay every player")
                require(
                    forfeit[seat] <= to_come[seat],
                    f"a forfeit pays better than legal play{_SEE_METHOD}",
                )
                is_balanced = not game.zero_sum or abs(sum(forfeit)) < 1e-9
                require(is_balanced, f"a forfeit is not zero-sum{_SEE_METHOD}")


def check_notation(game: Game, seed: int) -> None:
    for action in np.random.default_rng(seed).permutation(game.action_count)[:200].tolist():
        text = game.format_action(action)
        require(game.parse_action(text) == action, f"{text!r} is not read back as action {action}")


def check_boards(game: Game, seed: int) -> None:
    """What the searches rely on: an observation is the whole position, and symmetries hold."""
    if not isinstance(game, GridGame):
        return
    for states in _random_games(game, seed):
        for state in states:
            board = state.observation()
            again = game.state_from_observation(board, state.player)
            require(again == state, "decode is not the inverse of encode")
            for squares in game.symmetries:
                image = board.reshape(len(squares), -1)[squares].reshape(board.shape)
                try:
                    moves = len(game.state_from_observation(image).legal_actions())
                except PlygroundError:
                    moves = -1
                require(moves == len(state.legal_actions()), "one of its symmetries does not hold")


def _movers(state: State) -> list[int]:
    if state.is_over:
        return []
    return list(range(state.game.players)) if state.game.simultaneous else [state.player]


def _written(
    what: str, size: int, dtype: type[np.generic], write: Callable[[Array], object]
) -> Array:
    """What `write` puts into an array, if that is all of the array and nothing beyond it."""
    results = []
    for filler in _FILLERS:
        padded = np.full(size + 2 * _GUARD_ITEMS, filler, dtype)
        inside = padded[_GUARD_ITEMS:-_GUARD_ITEMS]
        write(inside)
        results.append(inside.copy())
        inside[:] = filler
        require((padded == filler).all(), f"{what} writes outside its {size} entries")
    require(np.isfinite(results[0]).all(), f"{what} writes a number that is not finite")
    require(
        np.array_equal(results[0], results[1]),
        f"{what} leaves entries unwritten, or is not repeatable",
    )
    return results[0]


def _random_games(game: Game, seed: int) -> Iterator[list[State]]:
    rng, longest = np.random.default_rng(seed), game.endless_after
    for _ in range(GAMES):
        if not game.compiled:
            yield _python_game(game, int(rng.integers(2**63)))
            continue
        states = [_checked_start(game, rng)]
        while _check_state(states[-1]):
            require(len(states) <= longest, f"a random game lasts over {longest:,} steps")
            actions = [rng.choice(states[-1].legal_actions(seat)) for seat in _movers(states[-1])]
            states.append(_checked_step(states[-1], np.array(actions, np.int64), rng))
        yield states


def _python_game(game: Game, seed: int) -> list[State]:
    """Its states check each answer as it comes. What is left is that the answers repeat."""
    rng, states = np.random.default_rng(seed), [game.initial_state(seed)]
    advice = "use only rng, and states that compare by value"
    require(game.initial_state(seed) == states[0], f"start is not repeatable: {advice}")
    while True:
        state = states[-1]
        for seat in range(game.players):
            views = state.observation(seat), state.observation(seat)
            require(np.array_equal(*views), "observe is not repeatable")
        if state.is_over:
            return states
        action, seed = int(rng.choice(state.legal_actions())), int(rng.integers(2**63))
        child, again = state.play(action, seed), state.play(action, seed)
        repeats = (child, child.rewards) == (again, again.rewards) and hash(child) == hash(again)
        require(repeats, "play is not repeatable: use only rng, and change no state")
        states.append(child)


def _with_chance(game: Game, rng: np.random.Generator, call: Callable[..., None]) -> Any:
    """`call` with the same stream as its last argument every time, which needs `chance`."""
    stream = new_stream(int(rng.integers(2**63)))

    def repeatable(*arguments: Array) -> None:
        used = stream.copy()
        call(*arguments, used)
        require(game.chance or used == stream, "it draws from the stream, but chance is False")

    return repeatable


def _checked_start(game: Game, rng: np.random.Generator) -> State:
    reset = _with_chance(game, rng, game.rules.reset)
    state = State.from_words(game, _written("reset", game.state_size, np.int64, reset))
    require(not state.is_over, "a game is over at its start")
    return state


def _checked_step(state: State, actions: Array, rng: np.random.Generator) -> State:
    game = state.game
    step = _with_chance(game, rng, game.rules.step)

    def advance(words: Array) -> None:
        words[:] = state.words
        step(words, actions, np.zeros(game.players + _GUARD_ITEMS)[: game.players])

    words = _written("step", game.state_size, np.int64, advance)
    rewards = _written(
        "step (rewards)", game.players, np.float64, lambda paid: step(state.words, actions, paid)
    )
    require(not game.zero_sum or abs(rewards.sum()) < 1e-9, "its rewards are not zero-sum")
    return State.from_words(game, words, rewards.tolist())


def _check_state(state: State) -> bool:
    """Returns whether the game goes on."""
    game, rules, words = state.game, state.game.rules, state.words
    require(rules.status(words) in (RUNNING, TERMINATED, TRUNCATED), "status is not a status")
    check_integer("player", state.player, 0, 0 if game.simultaneous else game.players - 1)
    cells = int(np.prod(game.observation_shape))
    for seat in range(game.players):
        observe, write_mask = partial(rules.observe, words, seat), partial(rules.mask, words, seat)
        seen = _written("observe", cells, game.observation_dtype, observe)
        low, high = game.observation_low, game.observation_high
        require(
            low <= seen.min() <= seen.max() <= high, f"an observation is not within {low} to {high}"
        )
        mask = _written("mask", game.action_count, np.int8, write_mask)
        require(mask.min() >= 0 and mask.max() <= 1, "a mask holds more than 0 and 1")
        if seat in _movers(state):
            require(mask.any(), "the player to move has no legal action")
            spare = np.empty_like(mask)
            for action in range(0, len(mask), 1 + len(mask) // 100):
                agrees = rules.allows(words, seat, action, spare) == mask[action]
                require(agrees, "allows and mask disagree")
        else:
            require(not mask.any(), "a mask allows an action out of turn, or after the end")
    require(words.tobytes() == state.value, "observe, mask or status changes the state")
    return not state.is_over
