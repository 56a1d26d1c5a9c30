"""Plays a stretch of a schedule, and rules on agents that fail."""

import contextlib
import time
from collections.abc import Sequence
from concurrent.futures import CancelledError
from typing import NamedTuple

import numpy as np

from plyground.agents.agent import Agent
from plyground.agents.calling import act_on_batch, act_on_turn, start_game, takes_batches
from plyground.agents.evaluation.play.lockstep import AGENT, GAME, SEAT, SEED, make_lockstep
from plyground.agents.evaluation.play.played import NANOSECONDS, NO_ACTION, Played
from plyground.agents.evaluation.play.schedule import Schedule
from plyground.agents.process_agent import (
    AGENT_FAILURES,
    AgentError,
    Offence,
    ProcessAgent,
    as_agent_error,
)
from plyground.envs.arrays import Array, Words
from plyground.envs.compiled.streams import derive_seed
from plyground.support.errors import PlygroundError

_FIRST_HISTORY = 64


class Chunk(NamedTuple):
    """Consecutive pairs to play. `openings` has a row for each pair."""

    first_pair: int
    openings: Words


class MatchWorker:
    """One worker's agents. Calling it plays a `Chunk`, and also returns the seconds taken.

    Args:
        owned: Those of the agents to close at the end.
    """

    def __init__(self, schedule: Schedule, agents: Sequence[Agent], owned: Sequence[Agent]) -> None:
        self.schedule, self.agents, self._owned = schedule, agents, owned
        self.seed = derive_seed(schedule.seed, 1)
        self.cancelled = False
        self._is_prepared = False

    def __call__(self, chunk: Chunk) -> tuple[Played, float]:
        if not self._is_prepared:
            self._prepare()
        started = time.perf_counter()
        played = _Session(self, chunk).play()
        return played, time.perf_counter() - started

    def _prepare(self) -> None:
        for agent in self.agents:
            if isinstance(agent, ProcessAgent):
                agent.launch()
        for name, agent in zip(self.schedule.names, self.agents, strict=True):
            try:
                agent.prepare()
            except AGENT_FAILURES as error:
                reason = error if isinstance(error, PlygroundError) else as_agent_error(error)
                raise PlygroundError(f"{name} cannot start: {reason}") from error
        timed = self.schedule.move_time is not None
        self.batched = np.array([takes_batches(agent) and not timed for agent in self.agents])
        self._is_prepared = True

    def cancel(self) -> None:
        self.cancelled = True
        for agent in self._owned:
            if isinstance(agent, ProcessAgent):
                agent.kill()

    def close(self) -> None:
        for agent in self._owned:
            # The results stand, and the other agents must still be closed.
            with contextlib.suppress(*AGENT_FAILURES):
                agent.close()


class _Session:
    """The games of one stretch. Those between agents that take batches run side by side."""

    def __init__(self, worker: MatchWorker, chunk: Chunk) -> None:
        self.worker, self.agents, self.batched = worker, worker.agents, worker.batched
        self.game, self.first_pair = worker.schedule.game, chunk.first_pair
        rounds, seats = worker.schedule.seating(chunk.first_pair, len(chunk.openings))
        self.openings = chunk.openings.repeat(2, axis=0)
        self.table = make_lockstep(self.game, seats)
        self.table.start(worker.seed, rounds, self.openings)
        plies = self.openings.shape[1]
        self.history: Array = np.full((len(seats), plies + _FIRST_HISTORY), NO_ACTION, np.int32)
        self.history[:, :plies] = self.openings
        self.costs = np.zeros((*seats.shape, 3), np.int64)
        self.offences: dict[int, Offence] = {}
        self.failures: list[tuple[int, int, AgentError]] = []

    def play(self) -> Played:
        table = self.table
        together = self.batched[table.seats].all(axis=1)
        self._play_out(np.flatnonzero(together), [])
        for game in np.flatnonzero(~together).tolist():
            self._play_alone(game)
        return Played(
            self.first_pair, table.seeds, self.history, table.returns, self.costs, self.offences
        )

    def _play_alone(self, game: int) -> None:
        if self.worker.cancelled:
            raise CancelledError
        seats = self.table.seats[game].tolist()
        followers = [(seat, self.agents[a]) for seat, a in enumerate(seats) if not self.batched[a]]
        for seat, agent in followers:
            try:
                start_game(agent, int(self.table.agent_seeds[game, seat]))
            except AGENT_FAILURES as error:
                self._blame(game, seat, error)
        if self.openings.shape[1]:
            state = self.game.initial_state(0)
            for action in self.openings[game].tolist():
                self._announce(game, followers, state.player, action)
                state = state.play(action)
        self._settle_failures()
        self._play_out(np.array([game]), followers)

    def _play_out(self, games: Words, followers: list[tuple[int, Agent]]) -> None:
        table, ply = self.table, self.openings.shape[1]
        starts = np.zeros(len(self.agents) + 1, np.int64)
        while turns := table.find_turns(games, ply, starts):
            if self.worker.cancelled:
                raise CancelledError
            actions, spent = np.full(turns, NO_ACTION), np.zeros((turns, 2), np.int64)
            bounds = starts.tolist()
            for agent in range(len(self.agents)):
                if bounds[agent] < bounds[agent + 1]:
                    self._ask(agent, bounds[agent], bounds[agent + 1], actions, spent)
            if table.accept(actions, spent, self.costs):
                self._blame_illegal(actions)
            self._settle_failures()
            if (ply + 1) * table.choices.shape[1] > self.history.shape[1]:
                self.history = np.hstack([self.history, np.full_like(self.history, NO_ACTION)])
            table.step(games, ply, self.history)
            if followers and not table.stopped[games[0]]:
                moves = zip(table.turns[:turns, SEAT].tolist(), actions.tolist(), strict=True)
                for seat, action in sorted(moves):
                    self._announce(int(games[0]), followers, seat, action)
                self._settle_failures()
            ply += 1

    def _ask(self, index: int, start: int, stop: int, actions: Words, spent: Words) -> None:
        """Fill these rows of `actions` and `spent`."""
        table, agent, limit = self.table, self.agents[index], self.worker.schedule.move_time
        observations = table.observations[start:stop].reshape(-1, *self.game.observation_shape)
        masks = table.masks[start:stop]
        try:
            if self.batched[index]:
                seeds = table.turns[start:stop, SEED]
                answer = act_on_batch(agent, observations, masks, seeds)
                actions[start:stop], spent[start:stop] = answer
                return
            seed = int(table.turns[start, SEED])
            actions[start], spent[start] = act_on_turn(agent, observations[0], masks[0], seed)
            if limit is not None and spent[start, NANOSECONDS] > limit * 1e9:
                raise AgentError("timeout", "overran")
        except AGENT_FAILURES as error:
            if self.worker.cancelled:
                raise CancelledError from None
            known = len(self.failures)
            for row in range(start, stop) if stop - start > 1 else ():
                self._ask(index, row, row + 1, actions, spent)
            # A batch that fails though none of its rows does still costs a game.
            if len(self.failures) == known:
                self._blame(int(table.turns[start, GAME]), int(table.turns[start, SEAT]), error)

    def _announce(
        self, game: int, followers: list[tuple[int, Agent]], player: int, action: int
    ) -> None:
        for seat, agent in followers:
            try:
                agent.observe(player, action)
            except AGENT_FAILURES as error:
                self._blame(game, seat, error)

    def _blame_illegal(self, actions: Words) -> None:
        for row, action in enumerate(actions.tolist()):
            in_range = 0 <= action < self.game.action_count
            if not (in_range and self.table.masks[row, action]):
                move = self.game.format_action(action) if in_range else action
                game, seat = self.table.turns[row, :AGENT].tolist()
                self._blame(game, seat, AgentError("illegal", f"played the illegal move {move}"))

    def _blame(self, game: int, seat: int, error: BaseException) -> None:
        failure, limit = as_agent_error(error), self.worker.schedule.move_time
        # One reason, whether the agent answered late or had to be stopped.
        if failure.fault == "timeout" and limit is not None:
            failure = AgentError("timeout", f"took more than {limit:g} s for a move")
        self.failures.append((game, seat, failure))

    def _settle_failures(self) -> None:
        """End the games in which an agent failed. If both did at once, the first seat loses."""
        for game, seat, error in sorted(self.failures, key=lambda failure: failure[:2]):
            if game not in self.offences:
                self.offences[game] = Offence(seat, error.fault, error.reason)
                self.table.stopped[game] = True
                rewards = self.game.forfeit_rewards(self.table.states[game], seat)
                # Failing to hear the last move still loses a game that was won on the board.
                earned = 0 if self.game.zero_sum else self.table.returns[game]
                self.table.returns[game] = earned + np.asarray(rewards)
        self.failures.clear()
