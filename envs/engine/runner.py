"""The checked way to the rows of games, which every env, batch and match shares."""

import contextlib
import functools
import math
from collections.abc import Callable, Mapping, Sequence
from typing import Any, NoReturn, cast

import numpy as np

from plyground.envs.arrays import Array, Bytes, Floats, Words
from plyground.envs.compiled.direct import direct
from plyground.envs.engine.inputs import (
    Seeds,
    StartPosition,
    read_position,
    read_positions,
    read_seeds,
)
from plyground.envs.engine.opponents import Turns
from plyground.envs.engine.python_rows import PythonRows, SimultaneousPythonRows
from plyground.envs.engine.rows import NOBODY, GameRows, Start, rows_class, seed_streams
from plyground.envs.game import Game
from plyground.envs.playthrough import Playthrough
from plyground.envs.python_game import PythonGame
from plyground.envs.rules import TERMINATED
from plyground.envs.state import State
from plyground.support.errors import PlygroundError, check_choice, check_integer, warn
from plyground.support.threads import count_workers, share_out

MAX_BATCH_BYTES = 8 << 30
MAX_OPENING_PLIES = 1000
# The options of a `reset` that give each env a start of its own.
OWN_STARTS = ("positions", "instances")

# With less than this to write, waking a thread costs more than it saves.
_BYTES_A_THREAD = 4 << 20
_BOOKKEEPING_BYTES = 100
_TRIAL_OPENINGS, _FEWEST_SURVIVORS = 400, 4


class Runner:
    """Starts games, judges actions before any is played, and spreads the work over threads."""

    def __init__(
        self,
        game: Game,
        num_envs: int = 1,
        *,
        illegal: str = "forfeit",
        position: StartPosition = None,
        opening_plies: int = 0,
        workers: int | None = None,
        records_openings: bool = False,
    ) -> None:
        check_choice("value of illegal", illegal, ("forfeit", "raise"))
        movers = game.players if game.simultaneous else 1
        cells = math.prod(game.observation_shape)
        view_bytes = cells * np.dtype(game.observation_dtype).itemsize + game.action_count
        game_bytes = movers * view_bytes + 8 * game.state_size + _BOOKKEEPING_BYTES
        self.num_envs = check_integer("num_envs", num_envs, 1, MAX_BATCH_BYTES // game_bytes)
        self.game, self.illegal, self.movers, self.cells = game, illegal, movers, cells
        self.workers = count_workers(workers)
        self._rows_a_thread = max(_BYTES_A_THREAD // game_bytes, 1) if game.compiled else num_envs
        self._records_openings = records_openings
        self._start_options: dict[str, Any] = {"position": position, "opening_plies": opening_plies}
        self.start = self.make_start(position, opening_plies)
        self.rows = np.arange(self.num_envs, dtype=np.int64)
        streams = np.random.default_rng().integers(1 << 63, size=(2, self.num_envs, 1))
        self.games = _make_rows(
            game,
            statuses=np.full(self.num_envs, TERMINATED, np.int8),
            turns=np.full(self.num_envs, NOBODY, np.int64),
            steps=np.zeros(self.num_envs, np.int64),
            final_seats=np.zeros(self.num_envs, np.int64),
            moves=np.zeros((self.num_envs, movers), np.int64),
            rewards=np.zeros((self.num_envs, game.players)),
            chance=streams[0],
            draws=streams[1],
        )
        # What each row was last seeded with.
        self.seeds = np.zeros(self.num_envs, np.int64)
        self._unseeded = self.rows
        self.is_ready = False

    def threads_for(self, count: int) -> int:
        return max(min(self.workers, count // self._rows_a_thread), 1)

    def run(self, method: Callable[..., Any], count: int, *arguments: object) -> Any:
        """Call a method of `games` on `count` rows, and total the counts that it returns."""
        if count < 2 * self._rows_a_thread or (parts := self.threads_for(count)) == 1:
            return method(*arguments, 0, count)
        counts = share_out(lambda _, *span: method(*arguments, *span), count, parts)
        return sum(filter(None, counts))

    def seed(self, seed: Seeds, stride: int = 1, only: Words | None = None) -> None:
        rows, seeds = read_seeds(seed, self.num_envs, stride)
        if only is not None:
            kept = np.isin(rows, only)
            rows, seeds = rows[kept], seeds[kept]
        self.seed_rows(rows, seeds)

    def seed_rows(self, rows: Words, seeds: Words) -> None:
        seed_streams(self.games.chance, self.games.draws, rows, seeds)
        self.seeds[rows] = seeds
        if self.lacks_seeds:
            self._unseeded = self._unseeded[~np.isin(self._unseeded, rows, kind="table")]

    @property
    def lacks_seeds(self) -> bool:
        return len(self._unseeded) > 0

    def draw_missing_seeds(self) -> None:
        """Left until the first reset, so that copies of a new env play different games."""
        if self.lacks_seeds:
            rows = self._unseeded
            self.seed_rows(rows, np.random.default_rng().integers(1 << 63, size=len(rows)))

    def set_opening_plies(self, plies: int) -> None:
        self.start = self.read_start({"opening_plies": plies})
        self._start_options["opening_plies"] = plies

    def read_start(self, options: Mapping[str, Any] | None) -> Start:
        """The start that the options of a `reset` ask for."""
        if options is None:
            return self.start
        if not isinstance(options, Mapping):
            raise PlygroundError(f"options must be a dict, not {type(options).__name__}")
        known = [*self._start_options, *OWN_STARTS]
        for key in options.keys() - known:
            # PettingZoo's own tests pass an unknown option, so it cannot be an error.
            warn(f"reset ignores the unknown option {key!r}; valid choices: {', '.join(known)}")
        chosen = {key: options[key] for key in self._start_options if key in options}
        own = [key for key in OWN_STARTS if options.get(key) is not None]
        if not own:
            return self.make_start(**self._start_options | chosen) if chosen else self.start
        if len(own) > 1 or chosen.get("position") is not None or chosen.get("opening_plies"):
            others = " or ".join([*own[1:], *chosen])
            raise PlygroundError(f"{own[0]} are used as given, and cannot go with {others}")
        return self._make_own_starts(own[0], options[own[0]])

    def _make_own_starts(self, option: str, given: Any) -> Start:
        positions: list[StartPosition] = []
        if option == "positions":
            positions, states = read_positions(self.game, given, self.num_envs)
        elif len(states := self.game.start_instances(given)) != self.num_envs:
            raise PlygroundError(
                f"{self.num_envs} envs need {self.num_envs} instances, not {len(states)}"
            )
        followed = positions if self._records_openings else []
        return Start(
            state=states.ravel(),
            plies=0,
            is_trial=False,
            transcript=_transcripts(self.game, followed or [None]),
            openings=np.zeros((self.num_envs, 0, 2), np.int32),
        )

    def reset(self, seed: Seeds, options: Mapping[str, Any] | None, stride: int = 1) -> None:
        start = self.read_start(options)
        if seed is not None:
            self.seed(seed, stride)
        self.draw_missing_seeds()
        self.begin(self.rows, start)
        self.is_ready = True

    def begin(self, rows: Words, start: Start) -> None:
        begin = self.games.begin_as_usual if start.is_usual else self.games.begin
        self.run(begin, len(rows), start, rows)

    def require_ready(self) -> None:
        if not self.is_ready:
            raise PlygroundError("no game is in progress: call reset() first")

    def find_offenders(self, rows: Words, actions: Words) -> Bytes | None:
        """For each row, the seat whose action is illegal or `NOBODY`. None if all are legal."""
        offenders = np.empty(len(rows), np.int8)
        found = self.run(self.games.find_offenders, len(rows), rows, actions, offenders)
        return offenders if found else None

    def judge(self, rows: Words, actions: Words, opponent: str | None = None) -> Bytes | None:
        """The seat that forfeits in each row, or None if none does. It changes nothing.

        Raises for an action outside the space, and for an illegal one that may not forfeit.
        """
        if (offenders := self.find_offenders(rows, actions)) is None:
            return None
        outside = (actions < 0) | (actions >= self.game.action_count)
        if outside.any():
            index, column = np.argwhere(outside)[0]
            problem = f"is outside the action space, 0 to {self.game.action_count - 1}"
            self._refuse(rows[index], actions[index, column], problem, opponent)
        if self.illegal == "raise" or opponent is not None:
            index = np.flatnonzero(offenders != NOBODY)[0]
            row, seat = int(rows[index]), int(offenders[index])
            legal = " ".join(map(str, self.games.state(self.game, row).legal_actions(seat)))
            action = actions[index, seat - self.games.turns[row]]
            self._refuse(row, action, f"is illegal; legal actions: {legal}", opponent)
        return offenders

    def forfeit(self, offenders: Bytes, rewards: Floats) -> None:
        """End each game that has an offender, and write what that pays."""
        game, games = self.game, self.games
        rows = np.flatnonzero(offenders != NOBODY)
        if type(game).forfeit_rewards is Game.forfeit_rewards:
            by_seat = [game.forfeit_rewards(games.states[0], seat) for seat in range(game.players)]
            rewards[rows] = np.array(by_seat)[offenders[rows]]
        else:
            pairs = zip(rows.tolist(), offenders[rows].tolist(), strict=True)
            rewards[rows] = [self.forfeit_rewards(row, seat) for row, seat in pairs]
        games.statuses[rows] = TERMINATED
        games.turns[rows] = NOBODY

    def forfeit_rewards(self, row: int, offender: int) -> Sequence[float]:
        game, games = self.game, self.games
        if isinstance(game, PythonGame):
            return game.calls.forfeit_rewards(games.state(game, row).value, offender)
        return game.forfeit_rewards(games.states[row], offender)

    def take_turns(self, rows: Words, actions: Words, earned: Floats) -> None:
        self.run(self.games.take_turns, len(rows), rows, actions, earned)

    def observe(self, rows: Words, seats: Words) -> tuple[Array, Bytes]:
        """New observations and masks for these rows. `seats` covers all the games."""
        game, count = self.game, len(rows)
        observations = np.empty((count, self.cells), game.observation_dtype)
        masks = np.empty((count, game.action_count), np.int8)
        self.run(self.games.observe, count, rows, seats, observations, masks)
        return observations.reshape(count, *game.observation_shape), masks

    def observe_one(self, seat: int, may_move: bool) -> tuple[Array, Bytes]:
        """A new observation and mask of the first game, with no axis for the row."""
        game = self.game
        observation = np.empty(game.observation_shape, game.observation_dtype)
        mask = np.zeros(game.action_count, np.int8)
        self.games.observe_one(seat, may_move, observation.ravel(), mask)
        return observation, mask

    def turns(self, rows: Words, seeds: Words | None, with_states: bool = False) -> Turns:
        """What to ask the players who are to move in these rows."""
        states = [self.games.state(self.game, row) for row in rows] if with_states else None
        return Turns(*self.observe(rows, self.games.turns), seeds, states)

    def game_state(self, index: int = 0) -> State:
        self.require_ready()
        row = check_integer("index", index, 0, self.num_envs - 1)
        return self.games.state(self.game, row)

    def _refuse(self, row: int, action: int, problem: str, opponent: str | None) -> NoReturn:
        whose = f" of the opponent {opponent}" if opponent else ""
        where = f" in env {row}" if self.num_envs > 1 else ""
        raise PlygroundError(f"action {action}{whose}{where} {problem}")

    def make_start(self, position: Any, opening_plies: Any, is_trial: bool = False) -> Start:
        state = read_position(self.game, position)
        plies = check_integer("opening_plies", opening_plies, 0, MAX_OPENING_PLIES)
        if plies and not is_trial:
            _check_opening(self.game, state, plies)
        recorded = self.num_envs if self._records_openings else 0
        return Start(
            state=np.zeros(0, np.int64) if state is None else state.words,
            plies=plies,
            is_trial=is_trial,
            transcript=_transcripts(self.game, [position]),
            openings=np.zeros((recorded, plies * self.movers, 2), np.int32),
        )


def _make_rows(game: Game, **arrays: Array) -> GameRows:
    if isinstance(game, PythonGame):
        kind = SimultaneousPythonRows if game.simultaneous else PythonRows
        return cast(GameRows, kind(game, **arrays))
    count = len(arrays["turns"])
    games = rows_class(game)(
        rules=game.rules,
        endless_after=game.endless_after,
        states=np.zeros((count, game.state_size), np.int64),
        spare_masks=np.zeros((count, game.action_count), np.int8),
        **arrays,
    )
    return direct(games)


def _transcripts(game: Game, positions: list[StartPosition]) -> Words:
    known = [_transcript(game, position) for position in positions]
    padded = np.full((len(known), max(map(len, known)), 2), NOBODY, np.int64)
    for row, moves in zip(padded, known, strict=True):
        row[: len(moves)] = moves
    return padded


def _transcript(game: Game, position: StartPosition) -> Words:
    """The seats and actions that a position was written as, for opponents that follow the moves."""
    actions: list[int] = []
    # The text has been read already, so what is no transcript is a diagram or the like.
    with contextlib.suppress(PlygroundError):
        actions = game.parse_moves(position) if isinstance(position, str) else []
    states = Playthrough(game, 0, actions).states if actions else []
    moves = [(state.player, action) for state, action in zip(states, actions, strict=False)]
    return np.array(moves, np.int64).reshape(-1, 2)


@functools.lru_cache(maxsize=256)
def _check_opening(game: Game, state: State | None, plies: int) -> None:
    """Refuse an opening so long that drawing again until a game survives it might never end."""
    trial = Runner(game, _TRIAL_OPENINGS, workers=1)
    trial.seed(0)
    trial.begin(trial.rows, trial.make_start(state, plies, is_trial=True))
    if np.count_nonzero(trial.games.turns != NOBODY) < _FEWEST_SURVIVORS:
        raise PlygroundError(
            f"opening_plies={plies} is too many: almost every game of {game.spec} is over by then"
        )
