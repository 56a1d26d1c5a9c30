"""`GameRows` for a game in plain Python: the same methods, on an array of its states."""

from collections.abc import Hashable, Sequence

import numpy as np

from plyground.envs.arrays import Array, Bytes, Floats, Words
from plyground.envs.compiled.streams import random_below
from plyground.envs.engine.rows import NOBODY, REFUSED, STEPPED, Start
from plyground.envs.game import Game
from plyground.envs.python_game import PythonGame, PythonState
from plyground.envs.rules import RUNNING, TERMINATED
from plyground.envs.state import State


class PythonRows:
    """It runs on one thread, so every call covers all of its rows."""

    def __init__(self, game: PythonGame, **arrays: Array) -> None:
        self.game = game
        self.statuses, self.turns = arrays["statuses"], arrays["turns"]
        self.moves, self.rewards = arrays["moves"], arrays["rewards"]
        self.chance, self.draws = arrays["chance"], arrays["draws"]
        self.states = np.full(len(self.turns), game.initial_state(0), object)

    def state(self, game: Game, row: int) -> State:
        state: State = self.states[row]
        return state

    def keys(self) -> list[Hashable]:
        return list(self.states)

    def begin(self, start: Start, rows: Words, *span: int) -> None:
        self._store(rows, [self._begin(row, start) for row in rows.tolist()])

    def find_offenders(self, rows: Words, actions: Words, offenders: Bytes, *span: int) -> int:
        chosen, turns = actions[:, 0], self.turns[rows]
        in_range = (chosen >= 0) & (chosen < self.game.action_count)
        is_legal = self._masks(self.states[rows])[np.arange(len(rows)), chosen * in_range] != 0
        allowed = in_range & (is_legal | (turns == NOBODY))
        offenders[:] = np.where(allowed, NOBODY, np.maximum(turns, 0))
        return int(np.count_nonzero(~allowed))

    def take_turns(self, rows: Words, actions: Words, earned: Floats, *span: int) -> None:
        running = self.turns[rows] != NOBODY
        if not len(rows := rows[running]):
            return
        self.moves[rows] = moves = actions[running]
        play, game = self.game.checks.play, self.game
        streams = [self.chance[row] for row in rows] if game.chance else [None] * len(rows)
        states = list(map(play, self.states[rows].tolist(), moves[:, 0].tolist(), streams))
        self._store(rows, states)
        paid = [reward for state in states for reward in state._rewards]
        self.rewards[rows] = rewards = np.reshape(paid, (len(rows), -1))
        earned[rows] += rewards

    def observe(
        self, rows: Words, seats: Words, observations: Array, masks: Bytes, *span: int
    ) -> None:
        states, seats = self.states[rows].tolist(), seats[rows]
        seen = self.game.checks.observe(states, seats.tolist())
        observations[:] = seen.reshape(observations.shape)
        masks[:] = self._masks(states) * (seats == self.turns[rows])[:, None]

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
        terminated[:], truncated[:] = self.statuses != RUNNING, False
        if len(finals):
            self.observe(rows, np.array([each.player for each in self.states]), finals, masks)
        self.begin(start, rows[terminated])
        self.observe(rows, self.turns, observations, masks)
        return True

    def play_one(self, action: int) -> int:
        state = self.states[0]
        if not state.mask[action]:
            return REFUSED
        self.states[0] = state = state.step([action], self.chance[0])
        self.moves[0], self.rewards[0] = action, state.rewards
        if state.is_over:
            self.statuses[0] = TERMINATED
        self.turns[0] = NOBODY if state.is_over else state.player
        return STEPPED

    def observe_one(self, seat: int, may_move: bool, observation: Array, mask: Bytes) -> None:
        observation[:] = self.states[0].observation(seat).reshape(-1)
        if may_move:
            mask[:] = self.states[0].action_mask(seat)

    def _masks(self, states: Sequence[PythonState] | Array) -> Bytes:
        joined = b"".join([state.mask for state in states])
        return np.frombuffer(joined, np.int8).reshape(len(states), self.game.action_count)

    def _store(self, rows: Words, states: Sequence[PythonState]) -> None:
        self.states[rows] = np.fromiter(states, object, len(states))
        self.turns[rows] = [state._player if state.legal else NOBODY for state in states]
        self.statuses[rows] = np.where(self.turns[rows] == NOBODY, TERMINATED, RUNNING)

    def _begin(self, row: int, start: Start) -> PythonState:
        given, chance = start.state, self.chance[row]
        draws = self.draws[0 if start.is_trial else row]
        while True:
            state: PythonState
            state = given[row % len(given)] if len(given) else self.game.draw_start(chance)
            for number in range(start.plies):
                action = state.legal[random_below(draws, len(state.legal))]
                if len(start.openings):
                    start.openings[row, number] = state.player, action
                state = self.game.checks.play(state, action, chance if self.game.chance else None)
                if state.is_over:
                    break
            if start.is_trial or not state.is_over:
                return state
