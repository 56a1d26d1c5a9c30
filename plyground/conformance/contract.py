"""Checks of a game against its contract. Rules run inside guard bands, so a stray write is seen."""

import hashlib
from collections.abc import Callable
from functools import partial
from itertools import islice, pairwise
from typing import Any

import numpy as np
from numba.core.errors import NumbaError

from plyground.conformance.bounds import GUARD_ITEMS, check_bounds
from plyground.conformance.sampling import movers, plain_step, sample_games
from plyground.envs.arrays import Array
from plyground.envs.board_game import BoardGame, GridGame
from plyground.envs.board_rules import PASS, BoardRules
from plyground.envs.compiled.objects import Compiled
from plyground.envs.compiled.streams import new_stream
from plyground.envs.compiled.user_code import is_in_package
from plyground.envs.game import Game
from plyground.envs.registry import make_game
from plyground.envs.rules import RUNNING, TERMINATED, TRUNCATED, Rules
from plyground.envs.state import State
from plyground.support.errors import PlygroundError, check_integer

TOLERANCE = 1e-6

_GAMES_OBSERVED_EXACTLY = _BOARD_GAMES = 8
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
    require(isinstance(game.observation_shape, tuple), "observation_shape must be a tuple")
    bounds = game.observation_low, game.observation_high
    require(all(map(np.isscalar, bounds)), "observation_low and observation_high must be numbers")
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
    if not game.compiled:
        for states in sample_games(game, seed, _python_start, _python_step):
            _check_forfeits(states)
        return
    fields = _fields(game.rules)
    check_bounds(game, seed)
    for number, states in enumerate(sample_games(game, seed, _compiled_start, _compiled_step)):
        _check_forfeits(states)
        if number < _GAMES_OBSERVED_EXACTLY:
            _check_observed_numbers(states)
    require(_fields(game.rules) == fields, "a kernel changes a field of the rules")


def _fields(value: Any) -> object:
    if isinstance(value, Compiled):
        return [_fields(each) for each in value.__getstate__().values()]
    return hashlib.sha256(np.ascontiguousarray(value).data).digest()


def _check_forfeits(states: list[State]) -> None:
    game = states[0].game
    to_come = np.zeros(game.players)
    for state, following in reversed(list(pairwise(states))) if states[-1].is_over else ():
        to_come += following.rewards
        for seat in movers(state):
            paid = game.forfeit_rewards(state.words if game.compiled else state.value, seat)
            is_numbers = np.shape(paid) == (game.players,) and np.asarray(paid).dtype.kind in "iuf"
            require(is_numbers and np.isfinite(paid).all(), "forfeit_rewards must pay every player")
            is_worse = paid[seat] <= to_come[seat] + TOLERANCE
            require(is_worse, f"a forfeit pays better than legal play{_SEE_METHOD} and max_return")
            is_balanced = not game.zero_sum or _is_balanced(np.asarray(paid))
            require(is_balanced, f"a forfeit is not zero-sum{_SEE_METHOD}")


def _check_observed_numbers(states: list[State]) -> None:
    """A kernel that writes 0.5 or 200 into an `int8` gets another number, without a word."""
    game = states[0].game
    dtype, rules = np.dtype(game.observation_dtype), type(game.rules)
    writer: Any = rules.encode if issubclass(rules, BoardRules) else rules.observe
    if dtype.kind == "f" or is_in_package(writer.py_func):
        return
    for state in states:
        held = state.observation().ravel()
        meant = np.zeros(len(held) + GUARD_ITEMS)[: len(held)]
        try:
            game.rules.observe(state.words, state.player, meant)
        except NumbaError:
            # It compiles only for whole numbers, as with `|=`.
            return
        require((meant == held).all(), f"observe writes a number that {dtype} cannot hold")


def check_notation(game: Game, seed: int) -> None:
    for action in np.random.default_rng(seed).permutation(game.action_count)[:200].tolist():
        text = game.format_action(action)
        require(game.parse_action(text) == action, f"{text!r} is not read back as action {action}")


def check_boards(game: Game, seed: int) -> None:
    """What the searches rely on: an observation is the whole position, and symmetries hold."""
    if not isinstance(game, GridGame):
        return
    keys: dict[int, Any] = {}
    for states in islice(sample_games(game, seed), _BOARD_GAMES):
        for state in states:
            if isinstance(rules := game.rules, BoardRules) and not is_in_package(type(rules)):
                position = rules.position(state.words)
                is_unique = keys.setdefault(rules.key(position), position) == position
                require(is_unique, "key gives two positions the same hash")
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


def _written(
    what: str, size: int, dtype: type[np.generic], write: Callable[[Array], object]
) -> Array:
    """What `write` puts into an array, if that is all of the array and nothing beyond it."""
    results = []
    for filler in _FILLERS:
        padded = np.full(size + 2 * GUARD_ITEMS, filler, dtype)
        inside = padded[GUARD_ITEMS:-GUARD_ITEMS]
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


def _python_start(game: Game, seed: int) -> State:
    """Its states check each answer as it comes. What is left is that the answers repeat."""
    state, advice = game.initial_state(seed), "use only rng, and states that compare by value"
    require(game.initial_state(seed) == state, f"start is not repeatable: {advice}")
    return _check_python_state(state)


def _python_step(state: State, move: list[int], seed: int) -> State:
    child, again = plain_step(state, move, seed), plain_step(state, move, seed)
    repeats = (child, child.rewards) == (again, again.rewards) and hash(child) == hash(again)
    require(repeats, "play is not repeatable: use only rng, and change no state")
    return _check_python_state(child)


def _check_python_state(state: State) -> State:
    for seat in range(state.game.players):
        views = state.observation(seat), state.observation(seat)
        require(np.array_equal(*views), "observe is not repeatable")
    return state


def _with_chance(game: Game, seed: int, call: Callable[..., None]) -> Any:
    """`call` with the same stream as its last argument every time, which needs `chance`."""
    stream = new_stream(seed)

    def repeatable(*arguments: Array) -> None:
        used = stream.copy()
        call(*arguments, used)
        require(game.chance or used == stream, "it draws from the stream, but chance is False")

    return repeatable


def _compiled_start(game: Game, seed: int) -> State:
    reset = _with_chance(game, seed, game.rules.reset)
    state = State.from_words(game, _written("reset", game.state_size, np.int64, reset))
    require(not state.is_over, "a game is over at its start")
    return _check_state(state)


def _compiled_step(state: State, move: list[int], seed: int) -> State:
    game, actions = state.game, np.array(move, np.int64)
    step = _with_chance(game, seed, game.rules.step)

    def advance(words: Array) -> None:
        words[:] = state.words
        step(words, actions, np.zeros(game.players + GUARD_ITEMS)[: game.players])
        require(actions.tolist() == move, "step changes its actions")

    words = _written("step", game.state_size, np.int64, advance)
    rewards = _written(
        "step (rewards)", game.players, np.float64, lambda paid: step(state.words, actions, paid)
    )
    require(not game.zero_sum or _is_balanced(rewards), "its rewards are not zero-sum")
    return _check_state(State.from_words(game, words, rewards.tolist()))


def _is_balanced(rewards: Array) -> bool:
    return bool(abs(rewards.sum()) <= TOLERANCE * max(1, np.abs(rewards).max()))


def _check_state(state: State) -> State:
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
        if seat in movers(state):
            require(mask.any(), "the player to move has no legal action")
            spare = np.empty_like(mask)
            for action in range(0, len(mask), 1 + len(mask) // 100):
                agrees = rules.allows(words, seat, action, spare) == mask[action]
                require(agrees, "allows and mask disagree")
        else:
            require(not mask.any(), "a mask allows an action out of turn, or after the end")
    require(words.tobytes() == state.value, "observe, mask or status changes the state")
    return state
