"""One worker of a match: it asks the agents in turn, and rules on those that fail."""

import contextlib
import time
from collections.abc import Sequence
from concurrent.futures import CancelledError
from typing import NamedTuple

import numpy as np

from plyground.agents.agent import Agent
from plyground.agents.calling import ask, start_game, takes_batches
from plyground.agents.evaluation.play.openings import NO_MOVE
from plyground.agents.evaluation.play.played import NANOSECONDS, Played
from plyground.agents.evaluation.play.schedule import Schedule
from plyground.agents.evaluation.play.scoresheet import Scoresheet
from plyground.agents.process_agent import (
    AGENT_FAILURES,
    AgentError,
    Offence,
    ProcessAgent,
    as_agent_error,
)
from plyground.envs.arrays import Words
from plyground.envs.compiled.direct import direct
from plyground.envs.compiled.streams import derive_seed
from plyground.envs.engine.rows import NOBODY
from plyground.envs.engine.runner import Runner
from plyground.envs.rules import TERMINATED, TRUNCATED
from plyground.support.errors import PlygroundError, is_games_fault
from plyground.support.threads import check_stop

_NO_ACTION = -1
_FIRST_MOVES_A_GAME = 64


class Chunk(NamedTuple):
    """Consecutive pairs to play. `openings` has a row for each pair."""

    first_pair: int
    openings: Words


class MatchWorker:
    """One worker's agents. Calling it plays a `Chunk`.

    Args:
        owned: Those of the agents to close at the end.

    Attributes:
        agents: The schedule's, and then copies of those that hold several seats of one game.
    """

    def __init__(self, schedule: Schedule, agents: Sequence[Agent], owned: Sequence[Agent]) -> None:
        self.schedule, self.agents, self._owned = schedule, list(agents), list(owned)
        # (agents, seats): where in `agents` each is for the first of its seats, and so on.
        self._copies = np.arange(len(agents))[:, None].repeat(schedule.game.players, axis=1)
        self.seed = derive_seed(schedule.seed, 1)
        self.cancelled = self._is_prepared = False

    def __call__(self, chunk: Chunk) -> tuple[Played, float, float]:
        """The games, the seconds that they took, and their `share_in_calls`."""
        if not self._is_prepared:
            self._prepare()
        started = time.perf_counter()
        games = _Games(self, chunk)
        return games.play(), time.perf_counter() - started, games.share_in_calls()

    def _prepare(self) -> None:
        for index, name in enumerate(self.schedule.names):
            check_stop()
            # The next agent loads meanwhile. If it cannot, its own turn will say so.
            for loading in self.agents[index : index + 2]:
                if isinstance(loading, ProcessAgent):
                    with contextlib.suppress(AgentError):
                        loading.launch()
            try:
                self._prepare_agent(index)
            except AGENT_FAILURES as error:
                if is_games_fault(error):
                    raise
                reason = error if isinstance(error, PlygroundError) else as_agent_error(error)
                raise PlygroundError(f"{name} cannot start: {reason}") from error
        self._is_prepared = True

    def _prepare_agent(self, index: int) -> None:
        """One that follows its game, or draws from its own stream, can hold only one seat."""
        (agent := self.agents[index]).prepare()
        for number in range(1, 1 if takes_batches(agent) else self.schedule.most_seats(index)):
            try:
                copy = agent.clone()
            except TypeError as error:
                raise PlygroundError(
                    f"it needs a copy for each seat ({error}): define clone(), or use workers=2"
                ) from error
            self._copies[index, number] = len(self.agents)
            self.agents.append(copy)
            self._owned.append(copy)
            copy.prepare()

    def copy_in(self, seats: Words) -> Words:
        """The schedule's seating, with a copy wherever an agent already has a seat."""
        if len(self.agents) == len(self._copies):
            return seats
        held_before = np.tril(seats[:, :, None] == seats[:, None, :], -1).sum(axis=2)
        seated: Words = self._copies[seats, held_before]
        return seated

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


class _Games:
    """A chunk's games. Those between agents that take batches run side by side, the rest alone."""

    def __init__(self, worker: MatchWorker, chunk: Chunk) -> None:
        (self.first_pair, openings), schedule, agents = chunk, worker.schedule, worker.agents
        self.worker, self.agents = worker, agents
        self.game, self.move_time = schedule.game, schedule.move_time
        self.is_seeded = [takes_batches(agent) for agent in agents]
        self.is_batched = np.array(self.is_seeded) & (self.move_time is None)
        rounds, seats = schedule.seating(self.first_pair, len(openings))
        self.seats = worker.copy_in(seats)
        self.together = self.is_batched[self.seats].all(axis=1)
        self.runner = runner = Runner(self.game, len(rounds), workers=1)
        self.sheet = direct(Scoresheet(runner, self.seats))
        self.sheet.draw_seeds(worker.seed, rounds, runner.games.chance)
        self.returns = np.zeros(self.seats.shape)
        self.offences: dict[int, Offence] = {}
        self.failures: dict[int, BaseException] = {}
        plies = openings.shape[1]
        self.openings = openings.repeat(schedule.size, axis=0)
        is_move = self.openings != NO_MOVE
        self.sheet.lengths[:] = is_move.sum(axis=1)
        # One list for all games, since a row for each would be as long as an endless one needs.
        self.log = np.empty((len(rounds) * (plies + _FIRST_MOVES_A_GAME), 2), np.int64)
        self.logged = int(is_move.sum())
        self.log[: self.logged] = np.column_stack([is_move.nonzero()[0], self.openings[is_move]])
        self.openers = np.empty((len(rounds), plies), np.int64)
        runner.begin(runner.rows, runner.start)
        for ply in range(plies):
            self.openers[:, ply] = runner.games.turns
            rows = runner.rows[is_move[:, ply]]
            runner.take_turns(rows, self.openings[rows, ply, None], self.returns)

    def play(self) -> Played:
        rows = np.flatnonzero(self.together)
        entrants = np.unique(self.seats[rows]).tolist()
        # An agent's games fall into step, whichever seat it has, so one call serves them all.
        while sum([self._move(entrant, rows) for entrant in entrants]):
            pass
        for row in np.flatnonzero(~self.together).tolist():
            self._play_alone(row)
        sheet = self.sheet
        ends = sheet.lengths.cumsum()
        actions = np.empty(ends[-1], np.int64)
        sheet.sort(self.log[: self.logged], ends - sheet.lengths, ends, actions)
        moves, truncated = (actions, sheet.lengths), self.runner.games.statuses == TRUNCATED
        return Played(
            self.first_pair,
            sheet.seeds,
            *moves,
            self.returns,
            sheet.costs,
            truncated,
            self.offences,
        )

    def share_in_calls(self) -> float:
        """The part of the agents' time that went to batches for a network, or its like.

        A compiled agent is left out: it pays by the row, however the rows are grouped.
        """
        pays_by_call = np.array([not each.pays_by_row for each in self.agents])
        spent = self.sheet.costs[..., NANOSECONDS]
        in_calls = spent[pays_by_call[self.seats] & self.together[:, None]]
        return float(in_calls.sum() / max(spent.sum(), 1))

    def _play_alone(self, row: int) -> None:
        turns, movers = self.runner.games.turns, self.runner.movers
        entrants, rows = self.seats[row].tolist(), np.array([row])
        followers = [seat for seat, entrant in enumerate(entrants) if not self.is_batched[entrant]]
        heard = list(zip(self.openers[row].tolist(), self.openings[row].tolist(), strict=True))
        del heard[self.sheet.lengths[row] :]
        for seat in followers:
            self._tell(row, seat, heard, int(self.sheet.agent_seeds[row, seat]))
        while (mover := turns.item(row)) != NOBODY:
            self._move(entrants[mover], rows)
            # Moves that are made at once are reported together, when the last seat has chosen.
            if mover >= movers - 1 and row not in self.offences:
                actions = self.log[self.logged - movers : self.logged, 1].tolist()
                heard = list(enumerate(actions, mover - (movers - 1)))
                for seat in followers:
                    self._tell(row, seat, heard)

    def _tell(self, row: int, seat: int, moves: list[tuple[int, int]], seed: int = -1) -> None:
        """Report moves to an agent that follows the game. With a seed, the game is new."""
        agent = self.agents[self.seats.item(row, seat)]
        try:
            if seed >= 0:
                start_game(agent, seed)
            for player, action in moves:
                agent.observe(player, action)
        except AGENT_FAILURES as error:
            self._forfeit(row, seat, error)

    def _move(self, entrant: int, among: Words) -> int:
        """Have an agent move in those of these games that wait for it. Returns their number."""
        game, runner, sheet = self.game, self.runner, self.sheet
        rows, seeds = np.empty(len(among), np.int64), np.empty(len(among), np.int64)
        if not (count := sheet.list_turns(entrant, among, rows, seeds)):
            return 0
        rows, costs = rows[:count], np.zeros((count, 2), np.int64)
        actions = self._ask(entrant, rows, seeds[:count], costs)[:, None]
        if (offenders := runner.find_offenders(rows, actions)) is not None:
            for index in np.flatnonzero(offenders != NOBODY).tolist():
                action = int(actions[index, 0])
                move = game.format_action(action) if 0 <= action < game.action_count else action
                illegal = AgentError("illegal", f"played the illegal move {move}")
                self.failures.setdefault(int(rows[index]), illegal)
        if self.logged + count > len(self.log):
            self.log = np.concatenate([self.log, self.log])
        sheet.write(rows, actions, costs, self.log, self.logged)
        self.logged += count
        while self.failures:
            row, error = self.failures.popitem()
            # The step that failed is no part of the game.
            sheet.lengths[row] = (sheet.lengths[row] - 1) // runner.movers * runner.movers
            self._forfeit(row, int(runner.games.turns[row]), error)
        runner.take_turns(rows, actions, self.returns)
        return count

    def _ask(self, entrant: int, rows: Words, seeds: Words, costs: Words) -> Words:
        """An action for each row. A batch that fails is asked again one row at a time."""
        check_stop()
        if self.worker.cancelled:
            raise CancelledError
        agent, given = self.agents[entrant], seeds.copy() if self.is_seeded[entrant] else None
        turns = self.runner.turns(rows, given, agent.needs_states)
        try:
            actions = ask(agent, turns, costs)
            if self.move_time is not None and costs[0, NANOSECONDS] > self.move_time * 1e9:
                raise AgentError("timeout", "overran")
        except AGENT_FAILURES as error:
            if self.worker.cancelled:
                raise CancelledError from None
            if is_games_fault(error):
                raise
            actions, known = np.full(len(rows), _NO_ACTION), len(self.failures)
            for index in range(len(rows)) if len(rows) > 1 else ():
                one = slice(index, index + 1)
                actions[one] = self._ask(entrant, rows[one], seeds[one], costs[one])
            # A batch that fails though none of its rows does still costs a game: its last.
            if len(self.failures) == known:
                self.failures[int(rows[-1])] = error
        return actions

    def _forfeit(self, row: int, seat: int, error: BaseException) -> None:
        """Only a game's first offence counts."""
        failure, games = as_agent_error(error), self.runner.games
        if row in self.offences:
            return
        # One reason, whether the agent answered late or had to be stopped.
        if failure.fault == "timeout" and self.move_time is not None:
            failure = AgentError("timeout", f"took more than {self.move_time:g} s for a move")
        self.offences[row] = Offence(seat, failure.fault, failure.reason)
        games.statuses[row], games.turns[row] = TERMINATED, NOBODY
        # Failing to hear the last move still loses a game that was won on the board.
        earned = 0 if self.game.zero_sum else self.returns[row]
        self.returns[row] = earned + np.asarray(self.runner.forfeit_rewards(row, seat))
