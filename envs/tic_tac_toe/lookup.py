"""A batch of tic-tac-toe as look-ups: the rules are run once, on every position that there is."""

import functools
from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

from plyground.envs.arrays import Array, Bytes, Floats, Words
from plyground.envs.compiled import lanes
from plyground.envs.compiled.kernel import kernel
from plyground.envs.compiled.objects import Compiled
from plyground.envs.engine.batch import Batch, Step
from plyground.envs.engine.inputs import Seeds, read_actions
from plyground.envs.engine.rows import GameRows, unsigned
from plyground.envs.engine.runner import Runner
from plyground.envs.state import State
from plyground.envs.tic_tac_toe.game import TicTacToe
from plyground.envs.tic_tac_toe.rules import SQUARES, TicTacToeRules
from plyground.support.errors import check_integer

_POSITIONS = 5478
# A view is a flat observation, and then these bytes.
_MASK, _SEAT, _OUTCOME, _VIEW_BYTES = 2 * SQUARES, 3 * SQUARES, 3 * SQUARES + 1, 32
_UNFINISHED, _DRAW = 0, 2
# What each seat is paid, by outcome: `_DRAW` plus the first seat's result.
_PAYOFFS = np.array([[0.0, 0.0], [-1.0, 1.0], [0.0, 0.0], [1.0, -1.0]])
_WORD, _BYTE, _FLAG = np.dtype(np.int64), np.dtype(np.int8), np.dtype(np.bool_)


class _Graph(NamedTuple):
    """Positions by number. A finished one keeps its outcome, and is otherwise a copy of the start.

    The start is number 0. No move leads there, so a successor of 0 marks an illegal action.
    """

    numbers: Array  # by the two bitboards
    states: Words
    successors: Array
    views: Bytes


@kernel
def _explore(
    rules: TicTacToeRules, numbers: Array, states: Words, successors: Array, views: Bytes
) -> None:
    rules.set_position(states[0], rules.start(), 0)
    found = 1
    for number in range(_POSITIONS):
        state, view = states[number], views[number]
        position, seat = rules.position(state), rules.player(state)
        if rules.is_over(position):
            view[_OUTCOME] = _DRAW + np.sign(rules.score(position)) * (1 - 2 * seat)
            position, seat = rules.start(), 0
            rules.set_position(state, position, seat)
        rules.encode(position, view)
        rules.encode_actions(rules.legal(position), view[_MASK:])
        view[_SEAT] = seat
        for action in range(SQUARES):
            if view[_MASK + action]:
                child = rules.play(position, action)
                if numbers[child.own, child.other] == 0:
                    numbers[child.own, child.other] = found
                    rules.set_position(states[found], child, 1 - seat)
                    found += 1
                successors[number, action] = numbers[child.own, child.other]


@functools.cache
def _graph() -> _Graph:
    game = TicTacToe()
    graph = _Graph(
        np.zeros((1 << SQUARES, 1 << SQUARES), np.uint16),
        np.zeros((_POSITIONS, game.state_size), np.int64),
        np.zeros((_POSITIONS, SQUARES), np.uint16),
        np.zeros((_POSITIONS, _VIEW_BYTES), np.int8),
    )
    _explore(game.rules, *graph)
    for array in graph:
        array.flags.writeable = False
    return graph


class Lookup(Compiled):
    """While it `holds_games`, they are the numbers in `places`, and the rows are out of date."""

    successors: Array
    views: Bytes
    places: Array
    next_places: Array
    holds_games: bool = False

    def take_from(self, games: GameRows) -> None:
        """Take over running games, unless one is in a position that play cannot reach."""
        graph = _graph()
        self.places[:] = graph.numbers[games.states[:, 0], games.states[:, 1]]
        self.holds_games = np.array_equal(graph.states.take(self.places, 0), games.states)

    def write_to(self, games: GameRows, rows: slice = slice(None)) -> None:
        if self.holds_games:
            games.states[rows] = _graph().states[self.places[rows]]
            games.turns[rows] = self.views[self.places[rows], _SEAT]


def make_lookup(count: int) -> Lookup:
    graph, (places, next_places) = _graph(), np.zeros((2, count), np.uint16)
    return Lookup(
        successors=graph.successors, views=graph.views, places=places, next_places=next_places
    )


@kernel
def look_up_step(
    lookup: Lookup,
    actions: Words,
    observations: Bytes,
    masks: Bytes,
    players: Words,
    rewards: Floats,
    terminated: Array,
) -> bool:
    """Returns False, with no game changed, if it holds no games or an action is bad."""
    if not lookup.holds_games:
        return False
    places, next_places, views = lookup.places, lookup.next_places, lookup.views
    rows = range(unsigned(0), unsigned(len(places)))
    for row in rows:
        action = unsigned(actions[row])
        if action >= unsigned(SQUARES):
            return False
        next_places[row] = place = lookup.successors[places[row], action]
        if place == 0:
            return False
    for row in rows:
        places[row] = place = next_places[row]
        view, board, mask = views[place], observations[row], masks[row]
        lanes.store(board, 0, lanes.load(view, 0, 16))
        lanes.store(board, 16, lanes.load(view, 16, 2))
        lanes.store(mask, 0, lanes.load(view, _MASK, 8))
        mask[8], players[row], outcome = view[_MASK + 8], view[_SEAT], view[_OUTCOME]
        lanes.store(rewards[row], 0, lanes.load(_PAYOFFS, 2 * outcome, 2))
        terminated[row] = outcome != _UNFINISHED
    return True


class TicTacToeBatch(Batch):
    """The same steps from look-up tables. Resets and bad actions go the general way."""

    def __init__(self, runner: Runner, seed: Seeds) -> None:
        super().__init__(runner, seed, final_observation=False)
        self._lookup = make_lookup(self.num_envs)

    def reset(self, seed: Seeds = None, options: Mapping[str, Any] | None = None) -> Step:
        step = super().reset(seed, options)
        self._lookup.take_from(self._runner.games)
        return step

    def step(self, actions: Any) -> Step:
        lookup, count = self._lookup, self.num_envs
        is_plain = type(actions) is np.ndarray and actions.dtype is _WORD and actions.flags.carray
        if not is_plain or actions.shape != self._axes:
            self._runner.require_ready()
            actions = read_actions(actions, self._axes).ravel()
        boards, masks = np.empty(self._shape, _BYTE), np.empty((count, 9), _BYTE)
        players, rewards = np.empty(count, _WORD), np.empty((count, 2))
        terminated = np.empty(count, _FLAG)
        if look_up_step(lookup, actions, boards, masks, players, rewards, terminated):
            truncated, illegal = np.zeros(count, _FLAG), np.zeros(count, _FLAG)
            return Step(boards, masks, players, rewards, terminated, truncated, illegal, None)
        lookup.write_to(self._runner.games)
        lookup.holds_games = False
        step = super().step(actions)
        # Play that ignores the masks forfeits at nearly every step, so it stays on the general way.
        if not step.illegal_action.any():
            lookup.take_from(self._runner.games)
        return step

    def game_state(self, index: int = 0) -> State:
        row = check_integer("index", index, 0, self.num_envs - 1)
        self._lookup.write_to(self._runner.games, slice(row, row + 1))
        return super().game_state(row)

    def state_words(self) -> Words:
        self._lookup.write_to(self._runner.games)
        return super().state_words()
