"""`GameRows` for a game in plain Python: the same methods, on an array of its states."""

from collections.abc import Hashable
from operator import attrgetter
from typing import Any

import numpy as np

from plyground.envs.arrays import Array, Bytes, Floats, Words
from plyground.envs.compiled.streams import random_below
from plyground.envs.engine.rows import AWAITS_OTHERS, NOBODY, REFUSED, STEPPED, Start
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
        self._usual_start = game.draw_start(np.zeros(1, np.int64))
        self.states[:] = _as_row(self._usual_start)

    def state(self, game: Game, row: int) -> PythonState:
        return self.game.state_of(*self.states.item(row))

    def keys(self) -> list[Hashable]:
        return list(self.states["value"])

    def begin(self, start: Start, rows: Words, *span: int) -> None:
        if len(start.state) or start.plies or self.game.chance:
            for row in rows.tolist():
                self._store(row, self._begin(row, start))
        else:
            self._store(rows, self._usual_start)
        self.steps[rows] = start.plies

    begin_as_usual = begin

    def find_offenders(self, rows: Words, actions: Words, offenders: Bytes, *span: int) -> int:
        chosen, turns = actions[:, 0], self.turns[rows]
        in_range = (chosen >= 0) & (chosen < self.game.action_count)
        is_legal = self._masks(rows)[np.arange(len(rows)), chosen * in_range] != 0
        allowed = in_range & (is_legal | (turns == NOBODY))
        offenders[:] = np.where(allowed, NOBODY, np.maximum(turns, 0))
        return int(np.count_nonzero(~allowed))

    def take_turns(self, rows: Words, actions: Words, earned: Floats, *span: int) -> None:
        running = self.turns[rows] != NOBODY
        rows = rows[running]
        self.moves[rows] = moves = actions[running]
        self._advance(rows, moves[:, 0].tolist(), earned)

    def _advance(self, rows: Words, moves: list[Any], earned: Floats) -> None:
        if not (count := len(rows)):
            return
        game, states = self.game, self.states
        paid, turns, seats = game.calls.play(states["value"], rows.tolist(), moves, self.chance)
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
        self._write_views(rows, seats[rows], observations)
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
            self._take_steps(rows, actions, rewards)
        terminated[:], truncated[:] = self.statuses == TERMINATED, self.statuses == TRUNCATED
        if len(finals):
            self.final_seats[:] = self.states["seat"]
            self._observe_movers(rows, self.final_seats, finals, masks)
        self.begin(start, rows[self.statuses != RUNNING])
        self._observe_movers(rows, self.turns, observations, masks)
        return True

    # Where one player moves at a time, a step is a turn.
    _take_steps, _observe_movers = take_turns, observe

    def play_one(self, action: int) -> int:
        state = self.state(self.game, 0)
        if not state.turn.mask[action]:
            return REFUSED
        return self._step_first(state, [action])

    def _step_first(self, state: PythonState, moves: list[int]) -> int:
        self.steps[0] = steps = self.steps.item(0) + 1
        self._store(0, state := self._step(state, moves, self.chance[0], steps))
        self.moves[0], self.rewards[0] = moves, state.rewards
        return STEPPED

    def observe_one(self, seat: int, may_move: bool, observation: Array, mask: Bytes) -> None:
        state = self.state(self.game, 0)
        observation[:] = state.observation(seat).reshape(-1)
        if may_move:
            mask[:] = state.action_mask(seat)

    def _write_views(self, rows: Words, seats: Words, observations: Array) -> None:
        seen = self.game.calls.observe(self.states["value"][rows].tolist(), seats.tolist())
        observations[:] = seen.reshape(observations.shape)

    def _masks(self, rows: Words) -> Bytes:
        """One for each mover of each row."""
        joined = b"".join(map(attrgetter("mask"), self.states["turn"][rows].tolist()))
        return np.frombuffer(joined, np.int8).reshape(-1, self.game.action_count)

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
        draws, movers = self.draws[0 if start.is_trial else row], self.moves.shape[1]
        while True:
            state: PythonState
            state = given[row % len(given)] if len(given) else self.game.draw_start(chance)
            for number in range(start.plies):
                moves = []
                for mover in range(movers):
                    legal = state.legal_actions(seat := state.player + mover)
                    moves.append(legal[random_below(draws, len(legal))])
                    if len(start.openings):
                        start.openings[row, number * movers + mover] = seat, moves[-1]
                if (state := self._step(state, moves, chance, number + 1)).is_over:
                    break
            if start.is_trial or not state.is_over:
                return state


class SimultaneousPythonRows(PythonRows):
    """The seats are asked in turn, and a game steps when the last has chosen."""

    def find_offenders(self, rows: Words, actions: Words, offenders: Bytes, *span: int) -> int:
        turns, indices = self.turns[rows, None], np.arange(len(rows))
        seats = np.maximum(turns, 0) + np.arange(actions.shape[1])
        in_range = (actions >= 0) & (actions < self.game.action_count)
        is_legal = self._masks(rows)[
            indices[:, None] * self.game.players + seats, actions * in_range
        ]
        refused = ~(in_range & ((is_legal != 0) | (turns == NOBODY)))
        offenders[:] = np.where(refused.any(axis=1), seats[indices, refused.argmax(axis=1)], NOBODY)
        return int(np.count_nonzero(offenders != NOBODY))

    def take_turns(self, rows: Words, actions: Words, earned: Floats, *span: int) -> None:
        running = self.turns[rows] != NOBODY
        rows = rows[running]
        self.moves[rows, self.turns[rows]] = actions[running, 0]
        is_last = self.turns[rows] == self.game.players - 1
        self.turns[rows[~is_last]] += 1
        self._take_steps(rows[is_last], self.moves[rows[is_last]], earned)

    def observe(
        self, rows: Words, seats: Words, observations: Array, masks: Bytes, *span: int
    ) -> None:
        self._write_views(rows, seats[rows], observations)
        own = self._masks(rows)[np.arange(len(rows)) * self.game.players + seats[rows]]
        masks[:] = own * (seats[rows] == self.turns[rows])[:, None]

    def play_one(self, action: int) -> int:
        state, seat = self.state(self.game, 0), self.turns.item(0)
        if action not in state.turn.legal[seat]:
            return REFUSED
        self.moves[0, seat] = action
        if seat + 1 < self.game.players:
            self.turns[0] = seat + 1
            return AWAITS_OTHERS
        return self._step_first(state, self.moves[0].tolist())

    def _take_steps(self, rows: Words, actions: Words, earned: Floats, *span: int) -> None:
        running = self.turns[rows] != NOBODY
        self._advance(rows[running], list(map(tuple, actions[running].tolist())), earned)

    def _observe_movers(
        self, rows: Words, seats: Words, observations: Array, masks: Bytes, *span: int
    ) -> None:
        everyone = np.tile(np.arange(self.game.players), len(rows))
        self._write_views(rows.repeat(self.game.players), everyone, observations)
        masks[:] = self._masks(rows)


def _as_row(state: PythonState) -> tuple[object, object, int]:
    return state.value, state.turn, state.player
