"""How often an agent gives away a win or a draw, in solved positions where the move matters."""

import functools
from collections.abc import Callable, Iterator
from typing import NamedTuple, cast

import numpy as np

from plyground.agents.evaluation.grading.probe import Grade, History, Probe
from plyground.agents.evaluation.stats.intervals import mean_interval, score_interval
from plyground.agents.profile import profile_of
from plyground.agents.registry import make_agent
from plyground.agents.search.searcher import Searcher
from plyground.envs.arrays import Bytes, Floats, Words
from plyground.envs.board_game import BoardGame
from plyground.envs.board_rules import BoardRules, Position
from plyground.envs.compiled.bits import lowest_index, without_lowest
from plyground.envs.compiled.kernel import kernel
from plyground.envs.compiled.streams import derive_seed, new_stream
from plyground.envs.state import State
from plyground.support.console import Progress

DEFAULT_POSITIONS = 1000


class Puzzle(NamedTuple):
    """`values` is each action's exact score for the mover, and NaN where it is illegal."""

    history: History
    observation: Bytes
    values: Floats


def make_puzzles(game: BoardGame, seed: int, count: int, progress: Progress) -> list[Puzzle]:
    """A longer list starts with the shorter ones."""
    solver = _solver(game)
    puzzles, lengths = _made(game, seed), profile_of(game).puzzle_plies or ()
    for number in range(len(puzzles), count):
        progress.update(number, f"{number:,} of {count:,} positions solved")
        plies = lengths[number % len(lengths)]
        candidates = _random_games(game, plies, derive_seed(seed, number))
        solved = (_solve(solver(), history, state) for history, state in candidates)
        # Assigned in place, in case another thread is making the same list.
        puzzles[number : number + 1] = [next(filter(None, solved))]
    return puzzles[:count]


@functools.lru_cache(maxsize=4)
def _made(game: BoardGame, seed: int) -> list[Puzzle]:
    return []


def _random_games(game: BoardGame, plies: int, seed: int) -> Iterator[tuple[History, State]]:
    stream, words = new_stream(seed), np.zeros(game.state_size, np.int64)
    history = np.zeros(plies, np.int64)
    while True:
        if _wander(game.rules, history, words, stream):
            yield tuple(history.tolist()), State.from_words(game, words)


def _solve(solver: Searcher, history: History, state: State) -> Puzzle | None:
    """None unless some legal move gives away a win or a draw that another keeps."""
    observation, actions = state.observation(), state.legal_actions()
    if len(actions) < 2 or solver.analyse(observation, state.action_mask()).value < 0:
        return None
    values = _solve_moves(solver, observation, state.action_mask())
    return Puzzle(history, observation, values) if np.ptp(np.sign(values[actions])) else None


def _solve_moves(solver: Searcher, observation: Bytes, mask: Bytes) -> Floats:
    values = np.full(len(mask), np.nan)
    for action in np.flatnonzero(mask):
        values[action] = solver.analyse(observation, np.arange(len(mask)) == action).value
    return values


def _solver(game: BoardGame) -> Callable[[], Searcher]:
    """It is made when it is first needed."""
    return functools.cache(lambda: cast(Searcher, make_agent("perfect", game, seed=0)))


def solved_values(game: BoardGame) -> Callable[[Bytes, Bytes], Floats]:
    """For a grader that does not know each move's value itself."""
    solver = _solver(game)
    known: dict[bytes, Floats] = {}

    def values_of(observation: Bytes, mask: Bytes) -> Floats:
        if (key := observation.tobytes()) not in known:
            known[key] = _solve_moves(solver(), observation, mask)
        return known[key]

    return values_of


@kernel(inline=True)
def _can_end(rules: BoardRules, position: Position) -> bool:
    legal = rules.legal(position)
    while legal:
        if rules.is_over(rules.play(position, lowest_index(legal))):
            return True
        legal = without_lowest(legal)
    return rules.is_over(position)


@kernel
def _wander(rules: BoardRules, history: Words, state: Words, stream: Words) -> bool:
    """Fill `history` with random moves that leave the next player no way to end the game."""
    position = rules.start()
    for ply in range(len(history)):
        legal = left = rules.legal(position)
        quiet = 0
        while left:
            action = lowest_index(left)
            quiet |= (not _can_end(rules, rules.play(position, action))) << action
            left = without_lowest(left)
        if rules.is_over(position) or (legal != 0 and quiet == 0):
            return False
        history[ply] = rules.random_action(quiet, stream)
        position = rules.play(position, history[ply])
    rules.set_position(state, position, len(history) & 1)
    return True


def grade_blunders(probe: Probe, samples: int | None) -> Grade:
    assert isinstance(probe.game, BoardGame)
    count = samples or DEFAULT_POSITIONS
    puzzles = make_puzzles(probe.game, probe.seed, count, probe.progress)
    histories = [puzzle.history for puzzle in puzzles]
    observations = np.array([puzzle.observation for puzzle in puzzles])
    values = np.array([puzzle.values for puzzle in puzzles])
    masks = np.isfinite(values).astype(np.int8)
    actions = probe.ask_in_batches(observations, masks, histories, values)

    best, chosen = np.nanmax(values, axis=1), values[np.arange(count), actions]
    blunders, losses = int((np.sign(chosen) < np.sign(best)).sum()), best - chosen
    low, high = mean_interval(losses.mean(), losses.var(ddof=1), count)
    details = {"mean_loss": losses.mean(), "mean_loss_low": max(low, 0.0), "mean_loss_high": high}
    details["best_move_rate"] = (losses == 0).mean()
    # With only the two extreme outcomes, this is Wilson's interval.
    interval = score_interval(np.array([count - blunders, 0, 0, 0, blunders]))
    return probe.conclude("blunder_rate", blunders / count, details, interval, count)
