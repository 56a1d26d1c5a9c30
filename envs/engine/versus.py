"""A learner against opponents: what stands behind the Gymnasium, vector and SB3 envs."""

import contextlib
from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple, cast

import numpy as np

from plyground.envs.arrays import Array, Bytes, Floats, Words
from plyground.envs.compiled.direct import direct
from plyground.envs.engine.episodes import ANY_SEAT, CUT_OFF, Episodes
from plyground.envs.engine.inputs import Seeds
from plyground.envs.engine.opponents import Opponent, OpponentFactory, Pool, Turns
from plyground.envs.engine.rows import NOBODY, REFUSED, STEPPED, Start
from plyground.envs.engine.runner import Runner
from plyground.support.errors import PlygroundError, check_integer
from plyground.support.threads import lock_of

_MAX_DEALS = 200
_UNLIMITED = np.iinfo(np.int64).max


class _NoMoveError(PlygroundError):
    """A start from which the learner never gets a turn."""


class Outcome(NamedTuple):
    """What a step did, in new arrays with one row an env."""

    rewards: Floats
    terminated: Array
    truncated: Array
    illegal_action: Array
    any_finished: bool


class Versus:
    """Between calls, every game is either over or waiting for the learner.

    Bad input is refused before anything changes. If an opponent fails, the games are left halfway
    through a step, so they must be reset.
    """

    def __init__(
        self,
        runner: Runner,
        factory: OpponentFactory,
        opponent: object,
        seat: int | str | None = None,
        max_episode_steps: int | None = None,
    ) -> None:
        game, games, count = runner.game, runner.games, runner.num_envs
        self.runner, self.game, self.num_envs = runner, game, count
        self._seat = _read_seat(seat, game.players)
        # -1 is Gymnasium's way to ask for no limit.
        self._is_limited = max_episode_steps is not None and max_episode_steps != -1
        limit = max_episode_steps if self._is_limited else _UNLIMITED
        episodes = Episodes(
            statuses=games.statuses,
            turns=games.turns,
            draws=games.draws,
            earned=np.zeros((count, game.players)),
            seats=np.zeros(count, np.int64),
            opponents=np.zeros(count, np.int64),
            returns=np.zeros(count),
            lengths=np.zeros(count, np.int64),
            max_length=check_integer("max_episode_steps", limit, 1, _UNLIMITED),
        )
        self.episodes = direct(episodes)
        self.pool, self._factory = Pool(factory, count), factory
        self.set_opponent(opponent)

    def set_opponent(self, opponent: object) -> None:
        playing = self.episodes.opponents[self.episodes.turns != NOBODY]
        self.pool.change(opponent, np.unique(playing).tolist())
        self.opponent = opponent

    def reset(
        self, seed: Seeds, options: Mapping[str, Any] | None, rows: Words | None = None
    ) -> None:
        """Start new games in `rows`; by default, everywhere."""
        runner = self.runner
        if rows is not None and len(rows) < self.num_envs:
            runner.require_ready()
        start = runner.read_start(options)
        with contextlib.nullcontext() if start is runner.start else self.trying_a_start():
            if seed is not None:
                runner.seed(seed, only=rows)
            runner.draw_missing_seeds()
            self.begin(runner.rows if rows is None else rows, start)

    @contextlib.contextmanager
    def trying_a_start(self) -> Iterator[None]:
        """Only play shows that a start leaves the learner no move. The old games then come back.

        An opponent with state has forgotten its game by then, so with one they cannot.
        """
        games, episodes = self.runner.games, self.episodes
        rows = games.states, games.statuses, games.turns, games.moves, games.steps
        streams = games.chance, games.draws, self.runner.seeds
        tallies = episodes.earned, episodes.returns, episodes.lengths
        arrays: tuple[Array, ...] = (*rows, *streams, *tallies, episodes.seats, episodes.opponents)
        can_return = self.runner.is_ready and not self.pool.has_state
        kept = [array.copy() for array in arrays] if can_return else []
        try:
            yield
        except _NoMoveError:
            for array, old in zip(arrays, kept, strict=False):
                array[:] = old
            self.runner.is_ready = can_return
            raise

    def begin(self, rows: Words, start: Start | None = None) -> None:
        """Start new games, and play them up to the learner's first turn."""
        start = start or self.runner.start
        self.runner.is_ready = False
        for _ in range(_MAX_DEALS):
            self._deal(rows, start)
            self._let_opponents_move(rows)
            # An episode cannot be over before its first step, so such a game is drawn again.
            if not len(rows := self._finished(rows)):
                self.runner.is_ready = True
                return
        raise _NoMoveError(
            "from this start the opponent ends the game before the learner moves: "
            "choose another seat or position"
        )

    def step(self, actions: Words, restarts: bool = False) -> Outcome:
        """Play `actions`, of shape (envs, 1), and the opponents' answers.

        With `restarts`, an env whose game was over ignores its action and starts a new game.
        """
        runner, episodes, count = self.runner, self.episodes, self.num_envs
        runner.require_ready()
        resting = episodes.turns == NOBODY
        over = resting.nonzero()[0]
        if len(over) and not restarts:
            where = f" in env {over[0]}" if count > 1 else ""
            raise PlygroundError(f"the game{where} is over: call reset() before the next step")
        offenders = runner.judge(runner.rows, actions)
        runner.is_ready = False
        if offenders is not None:
            self._forfeit(offenders)
        self._take_turns(runner.rows, actions)
        if len(over):
            self._deal(over, runner.start)
        self._let_opponents_move(runner.rows)
        if len(over) and len(over := self._finished(over)):
            self.begin(over)
        rewards = np.empty(count)
        terminated, truncated = np.empty(count, np.bool_), np.empty(count, np.bool_)
        finished = episodes.settle(resting, rewards, terminated, truncated)
        runner.is_ready = True
        illegal = np.zeros(count, np.bool_) if offenders is None else offenders != NOBODY
        return Outcome(rewards, terminated, truncated, illegal, finished > 0)

    def observe(self, rows: Words | None = None) -> tuple[Array, Bytes]:
        """The learner's observations and masks."""
        runner, episodes = self.runner, self.episodes
        runner.require_ready()
        rows = runner.rows if rows is None else rows
        if not self._is_limited:
            return runner.observe(rows, episodes.seats)
        # A value is bootstrapped from the moves that a game which was cut off still has.
        cut_off = episodes.statuses == CUT_OFF
        episodes.turns[cut_off] = episodes.seats[cut_off]
        try:
            return runner.observe(rows, episodes.seats)
        finally:
            episodes.turns[cut_off] = NOBODY

    def close(self) -> None:
        self.runner.is_ready = False
        self.pool.close()

    def _finished(self, rows: Words) -> Words:
        finished: Words = rows[self.episodes.turns[rows] == NOBODY]
        return finished

    def _forfeit(self, offenders: Bytes) -> None:
        earned = self.episodes.earned
        self.runner.forfeit(offenders, forfeits := np.zeros_like(earned))
        earned += forfeits

    def _deal(self, rows: Words, start: Start) -> None:
        self.runner.begin(rows, start)
        self.episodes.deal(rows, ANY_SEAT if self._seat is None else self._seat, *self.pool.draw)
        if self._seat is None and len(start.state):
            self.episodes.seats[rows] = self.episodes.turns[rows]
        for index, agent in self._followers(rows):
            row = rows[index : index + 1]
            self._factory.start_game(agent, int(self._seeds(row)[0]))
            for seat, action in start.moves_before(row[0]):
                agent.observe(seat, action)

    def _let_opponents_move(self, rows: Words) -> None:
        episodes, members = self.episodes, self.pool.members
        waiting = np.empty(len(rows), np.int64)
        while len(rows := waiting[: episodes.list_waiting(rows, waiting)]):
            if len(members) == 1:
                self._ask(next(iter(members)), rows)
                continue
            numbers = episodes.opponents[rows]
            for number in members:
                if len(facing := rows[numbers == number]):
                    self._ask(number, facing)

    def _ask(self, number: int, rows: Words) -> None:
        runner, member, ask = self.runner, self.pool.members[number], self._factory.ask
        seeds = self._seeds(rows)
        if member.agent.stateless:
            turns = runner.turns(rows, seeds, member.agent.needs_states)
            actions = ask(member.agent, turns)[:, None]
        else:
            observations, masks, *_ = runner.turns(rows, None)
            asked = zip(rows.tolist(), observations[:, None], masks[:, None], strict=True)
            actions = np.array(
                [ask(member.copies[row], Turns(seen, mask, None)) for row, seen, mask in asked]
            )
        runner.judge(rows, actions, self.pool.names[number])
        self._take_turns(rows, actions)

    def _take_turns(self, rows: Words, actions: Words) -> None:
        runner, games = self.runner, self.runner.games
        if not self.pool.has_state:
            runner.take_turns(rows, actions, self.episodes.earned)
            return
        # Moves that are made at once are reported together, when the last seat has chosen.
        movers = games.turns[rows]
        reported = movers >= runner.movers - 1
        runner.take_turns(rows, actions, self.episodes.earned)
        self._report_moves(rows[reported], movers[reported].tolist())

    def _report_moves(self, rows: Words, last_movers: list[int]) -> None:
        for index, agent in self._followers(rows):
            moves = self.runner.games.moves[rows[index]].tolist()
            for seat, action in enumerate(moves, last_movers[index] + 1 - len(moves)):
                agent.observe(seat, action)

    def _seeds(self, rows: Words) -> Words:
        seeds = np.empty(len(rows), np.int64)
        self.episodes.draw_seeds(rows, seeds)
        return seeds

    def _followers(self, rows: Words) -> Iterator[tuple[int, Opponent]]:
        """The opponents with state in these games, each with its place in `rows`."""
        if self.pool.has_state:
            pairs = zip(self.episodes.opponents[rows].tolist(), rows.tolist(), strict=True)
            for index, (number, row) in enumerate(pairs):
                if (agent := self.pool.follower(number, row)) is not None:
                    with lock_of(agent):
                        yield index, agent


class SingleVersus(Versus):
    """One env, whose moves are plain numbers: arrays of one row would cost more than the game."""

    def __init__(self, *arguments: Any) -> None:
        super().__init__(*arguments)
        self._turn, self._learner = self.episodes.turns, self.episodes.seats
        # What `settle` reads and writes: resting, the reward, terminated and truncated.
        self._settled = [np.zeros(1, kind) for kind in (bool, float, bool, bool)]

    def step_one(self, action: int) -> tuple[float, bool, bool, bool]:
        """`step` for an action in range: the reward, terminated, truncated and illegal."""
        runner = self.runner
        if (seat := self._turn.item()) == NOBODY:
            raise PlygroundError("the game is over: call reset() before the next step")
        runner.is_ready = False
        if is_illegal := not self._play(seat, action):
            # Nothing has changed, so an error leaves the game as it was.
            runner.is_ready = True
            self._forfeit(cast(Bytes, runner.judge(runner.rows, np.array([[action]], np.int64))))
        self._let_opponents_move(runner.rows)
        _, reward, terminated, truncated = settled = self._settled
        self.episodes.settle(*settled)
        runner.is_ready = True
        return reward.item(), terminated.item(), truncated.item(), is_illegal

    def observe_one(self) -> tuple[Array, Bytes]:
        may_move = self._turn.item() != NOBODY or self.episodes.statuses.item() == CUT_OFF
        return self.runner.observe_one(self._learner.item(), may_move)

    def _finished(self, rows: Words) -> Words:
        return rows if self._turn.item() == NOBODY else rows[:0]

    def _let_opponents_move(self, rows: Words) -> None:
        runner, learner = self.runner, self._learner.item()
        while (seat := self._turn.item()) != learner and seat != NOBODY:
            member = self.pool.members[number := self.episodes.opponents.item()]
            agent, seeds = member.agent, self._seeds(rows)
            observation, mask = runner.observe_one(seat, True)
            if agent.stateless:
                states = [runner.games.state(self.game, 0)] if agent.needs_states else None
                turns = Turns(observation[None], mask[None], seeds, states)
            else:
                agent, turns = member.copies[0], Turns(observation[None], mask[None], None)
            action = self._factory.ask(agent, turns).item()
            if not (0 <= action < len(mask) and self._play(seat, action)):
                runner.judge(rows, np.array([[action]], np.int64), self.pool.names[number])

    def _play(self, seat: int, action: int) -> bool:
        """Take the turn of the seat to move, if the action is legal."""
        games = self.runner.games
        if (progress := games.play_one(action)) == STEPPED:
            if paid := games.rewards.item(learner := self._learner.item()):
                self.episodes.earned[0, learner] += paid
            if self.pool.has_state:
                self._report_moves(self.runner.rows, [seat])
        return progress != REFUSED


def _read_seat(seat: int | str | None, players: int) -> int | None:
    if seat is None:
        return None
    if not isinstance(seat, str):
        return check_integer("seat", seat, 0, players - 1)
    if seat != "random":
        raise PlygroundError(f"seat must be 'random' or from 0 to {players - 1}, not {seat!r}")
    return ANY_SEAT
