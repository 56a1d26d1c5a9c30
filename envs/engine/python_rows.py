"""`GameRows` for a game in plain Python: the same methods, on an array of its states."""

from collections.abc import Hashable
from operator import attrgetter

import numpy as np

from plyground.envs.arrays import Array, Bytes, Floats, Words
from plyground.envs.compiled.streams import random_below
from plyground.envs.engine.rows import NOBODY, REFUSED, STEPPED, Start
from plyground.envs.game import Game
from plyground.envs.python_game import PythonGame, PythonState
from plyground.envs.rules import RUNNING, TERMINATED, TRUNCATED

_ROW = np.dtype([("value", object), ("turn", object), ("seat", np.int64)])
_STATUS = attrgetter("status")


class PythonRows:
    """It runs on one thread, so every call covers all of its rows."""

    def __init__(self, game: PythonGame, **arrays: Array) -> None:
        self.game = game
        self.statuses, self.turns = arrays["statuses"], arrays["turns"]
        self.steps, self.final_seats = arrays["steps"], arrays["final_seats"]
        self.moves, self.rewards = arrays["moves"], arrays["rewards"]
        self.chance, self.draws = arrays["chance"], arrays["draws"]
        self.states = np.zeros(len(self.turns), _ROW)
        self._no_rewards = np.zeros(game.players).tobytes()
        self._usual_start = game.draw_start(np.zeros(1, np.int64))
        self.states[:] = _as_row(self._usual_start)

    def state(self, game: Game, row: int) -> PythonState:
        value, turn, seat = self.states[row].item()
        return PythonState(self.game, value, self._no_rewards, turn, seat)

    def keys(self) -> list[Hashable]:
        return list(self.states["value"])

    def begin(self, start: Start, rows: Words, *span: int) -> None:
        if len(start.state) or start.plies or self.game.chance:
            for row in rows.tolist():
                self._store(row, self._begin(row, start))
        else:
            self._store(rows, self._usual_start)
        self.steps[rows] = start.plies

    def find_offenders(self, rows: Words, actions: Words, offenders: Bytes, *span: int) -> int:
        chosen, turns = actions[:, 0], self.turns[rows]
        in_range = (chosen >= 0) & (chosen < self.game.action_count)
        is_legal = self._masks(rows)[np.arange(len(rows)), chosen * in_range] != 0
        allowed = in_range & (is_legal | (turns == NOBODY))
        offenders[:] = np.where(allowed, NOBODY, np.maximum(turns, 0))
        return int(np.count_nonzero(~allowed))

    def take_turns(self, rows: Words, actions: Words, earned: Floats, *span: int) -> None:
        running = self.turns[rows] != NOBODY
        if not len(rows := rows[running]):
            return
        self.moves[rows] = moves = actions[running]
        game, states, count = self.game, self.states, len(rows)
        paid, turns, seats = game.calls.play(
            states["value"], rows.tolist(), moves[:, 0].tolist(), self.chance
        )
        states["turn"][rows] = np.fromiter(turns, object, count)
        self.rewards[rows] = rewards = np.frombuffer(b"".join(paid)).reshape(count, -1)
        earned[rows] += rewards
        self.steps[rows] += 1
        self.statuses[rows], self.turns[rows] = bytearray(map(_STATUS, turns)), seats
        rows = rows[self.turns[rows] != NOBODY]
        states["seat"][rows] = self.turns[rows]
        is_truncated = (self.steps[rows] >= game.endless_after) | (self.statuses[rows] != RUNNING)
        for row in rows[is_truncated].tolist():
            self._store(row, self.state(game, row).truncated())

    def observe(
        self, rows: Words, seats: Words, observations: Array, masks: Bytes, *span: int
    ) -> None:
        seen = self.game.calls.observe(self.states["value"][rows].tolist(), seats[rows].tolist())
        observations[:] = seen.reshape(observations.shape)
        masks[:] = self._masks(rows) * (seats[rows] == self.turns[rows])[:, None]

    def step_batch(
        self,
        start: Start,
        actions: Words,
        judged: bool,
        observations: Array,
        masks: Bytes,
        rewards: Floats,
        terminated: Array,
        truncated: Array,
        finals: Array,
        *span: int,
    ) -> bool:
        rows = np.arange(len(self.turns))
        if not judged and self.find_offenders(rows, actions, np.empty(len(rows), np.int8)):
            return False
        if len(actions):
            rewards[self.turns != NOBODY] = 0.0
            self.take_turns(rows, actions, rewards)
        terminated[:], truncated[:] = self.statuses == TERMINATED, self.statuses == TRUNCATED
        if len(finals):
            self.final_seats[:] = self.states["seat"]
            self.observe(rows, self.final_seats, finals, masks)
        self.begin(start, rows[self.statuses != RUNNING])
        self.observe(rows, self.turns, observations, masks)
        return True

    def play_one(self, action: int) -> int:
        state = self.state(self.game, 0)
        if not state.turn.mask[action]:
            return REFUSED
        self.steps[0] = steps = self.steps.item(0) + 1
        self._store(0, state := self._step(state, [action], self.chance[0], steps))
        self.moves[0], self.rewards[0] = action, state.rewards
        return STEPPED

    def observe_one(self, seat: int, may_move: bool, observation: Array, mask: Bytes) -> None:
        state = self.state(self.game, 0)
        observation[:] = state.observation(seat).reshape(-1)
        if may_move:
            mask[:] = state.action_mask(seat)

    def _masks(self, rows: Words) -> Bytes:
        joined = b"".join(map(attrgetter("mask"), self.states["turn"][rows].tolist()))
        return np.frombuffer(joined, np.int8).reshape(len(rows), self.game.action_count)

    def _step(self, state: PythonState, moves: list[int], chance: Words, steps: int) -> PythonState:
        """`steps` counts this one."""
        state = state.step(moves, chance)
        is_at_limit = steps >= self.game.endless_after and not state.is_over
        return state.truncated() if is_at_limit else state

    def _store(self, row: int | Words, state: PythonState) -> None:
        self.states[row] = _as_row(state)
        self.statuses[row] = state.turn.status
        self.turns[row] = NOBODY if state.is_over else state.player

    def _begin(self, row: int, start: Start) -> PythonState:
        given, chance = start.state, self.chance[row]
        draws = self.draws[0 if start.is_trial else row]
        while True:
            state: PythonState
            state = given[row % len(given)] if len(given) else self.game.draw_start(chance)
            for number in range(start.plies):
                action = state.turn.legal[random_below(draws, len(state.turn.legal))]
                if len(start.openings):
                    start.openings[row, number] = state.player, action
                if (state := self._step(state, [action], chance, number + 1)).is_over:
                    break
            if start.is_trial or not state.is_over:
                return state


def _as_row(state: PythonState) -> Array:
    return np.array((state.value, state.turn, state.player), _ROW)
