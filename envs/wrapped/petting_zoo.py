"""`pettingzoo:id=ID`: an AEC or Parallel env in PettingZoo's registry."""

import contextlib
import math
from collections import OrderedDict
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np
import pettingzoo
from gymnasium import spaces
from pettingzoo.env_registry.exceptions import PettingZooRegistryError

from plyground.envs.state import State
from plyground.envs.wrapped.wrapped_game import SIT_OUT, WrappedGame
from plyground.envs.wrapped.zoo_tables import AecTable, ParallelTable, Table
from plyground.support.errors import PlygroundError, warn
from plyground.support.spec import read_loosely

_MOST_WAITING_ENVS, _MOST_FINISHED_ENVS = 4096, 16
# A forfeit must cost the most that play can, so a game that declares no bound is held to this one.
_LARGEST_RETURN = 1e6


def _board(opening_plies: int) -> dict[str, Any]:
    plain = {"zero_sum": True, "chance": False, "perfect_information": True, "pays_at_end": True}
    return plain | {"max_return": 1, "opening_plies": opening_plies}


def _poker(env: Any, stake: float) -> dict[str, Any]:
    return {"zero_sum": True, "pays_at_end": True, "max_return": stake * (env.max_num_agents - 1)}


# An env declares no traits. These follow from the rules of these versions of PettingZoo's own.
_DECLARED: dict[str, Callable[[Any], dict[str, Any]]] = {
    "classic/chess-v6": lambda env: _board(4),
    "classic/connect_four-v3": lambda env: _board(2),
    "classic/go-v6": lambda env: _board(4),
    "classic/tictactoe-v3": lambda env: _board(1),
    "classic/leduc_holdem-v4": lambda env: _poker(env, 7),
    "classic/texas_holdem-v4": lambda env: _poker(env, 25),
    "classic/texas_holdem_no_limit-v6": lambda env: _poker(env, 100),
    "classic/rps-v2": lambda env: {"zero_sum": True, "chance": False, "max_return": env.max_cycles},
}
# These draw only from their seed, and forget a game when they are reset, so an env plays many.
# Go keeps its size in a global, which only a new env sets.
_REUSABLE = _DECLARED.keys() - {"classic/go-v6"}


class _Moment(NamedTuple):
    """An env cannot be copied, so a state is a seed and the moves since. The rest follows."""

    seed: int
    moves: tuple[Any, ...]
    seat: int
    legal: tuple[Any, ...]  # each seat's, if they move at once
    returns: tuple[float, ...]
    is_truncated: bool


class PettingZooGame(WrappedGame):
    """The named options declare the game's traits, and further options go to the env.

    Args:
        parallel: Whether to take the Parallel env. By default, only if there is no AEC one.
        reusable: Whether the env draws only from its seed, and forgets a game when it is reset.
    """

    name = "pettingzoo"
    chance = True
    endless_after = 100_000

    def __init__(
        self,
        *,
        id: str,
        parallel: bool | None = None,
        zero_sum: bool | None = None,
        chance: bool | None = None,
        perfect_information: bool | None = None,
        pays_at_end: bool | None = None,
        max_return: float | None = None,
        reusable: bool | None = None,
        **options: object,
    ) -> None:
        self._id = id
        self._options = {
            key: read_loosely(key, str(value), None) if isinstance(value, str) else value
            for key, value in options.items()
        }
        # By seed and moves, the envs that stand at those moments, the oldest first.
        self._waiting: OrderedDict[tuple[Any, ...], Table] = OrderedDict()
        self._finished: OrderedDict[tuple[Any, ...], Table] = OrderedDict()
        self._spare_envs: list[Any] = []
        is_only_parallel = _is_registered("parallel", id) and not _is_registered("aec", id)
        self.simultaneous = is_only_parallel if parallel is None else parallel
        self._kind = "parallel" if self.simultaneous else "aec"
        try:
            env, full_id = self._make_env(), pettingzoo.spec(self._kind, id).id
        except Exception as error:
            cause = " ".join(str(error).split())
            raise PlygroundError(f"PettingZoo cannot make {id}: {cause}") from error
        self._read_spaces(env)
        self.reusable = full_id in _REUSABLE
        if full_id in _DECLARED:
            vars(self).update(_DECLARED[full_id](env.unwrapped))
        given = {
            "zero_sum": zero_sum,
            "chance": chance,
            "perfect_information": perfect_information,
            "pays_at_end": pays_at_end,
            "max_return": max_return,
            "reusable": reusable,
        }
        self._given = {trait: value for trait, value in given.items() if value is not None}
        vars(self).update(self._given)
        if self.max_return == math.inf:
            self.forfeit_advice = (
                f"a forfeit of {id} costs {_LARGEST_RETURN:,.0f}, which drowns every other reward: "
                "give the spec max_return=N, the most that a game can pay or cost"
            )
        if self.perfect_information and self.chance:
            raise PlygroundError(
                f"perfect_information needs chance=false: a state of {id} holds the env's seed, "
                "so a search would foresee every draw"
            )

    def twin(self) -> "PettingZooGame | None":
        """The same env without the declarations."""
        rest: Any = {key: value for key, value in self.options.items() if key not in self._given}
        return PettingZooGame(**rest) if self._given else None

    def start(self, rng: np.random.Generator) -> _Moment:
        seed = int(rng.integers(1 << 31)) if self.chance else 0
        return self._park(self._take(seed, ()), seed, (), (0.0,) * self.players)

    def player(self, state: _Moment) -> int:
        return state.seat

    def legal_actions(self, state: _Moment, player: int | None = None) -> Any:
        return state.legal[player] if state.legal and player is not None else state.legal

    def is_truncated(self, state: _Moment) -> bool:
        return state.is_truncated

    def play(self, state: _Moment, action: Any, rng: object) -> tuple[_Moment, list[float]]:
        table = self._take(state.seed, state.moves)
        rewards = table.step(action)
        returns = tuple(map(float.__add__, state.returns, rewards))
        child = self._park(table, state.seed, (*state.moves, action), returns)
        if not child.legal and (size := max(map(abs, returns))) > self._bound * (1 + 1e-9):
            raise PlygroundError(
                f"a game of {self._id} paid {size:g} in size: "
                f"give the spec a max_return= above {self._bound:g}"
            )
        return child, rewards

    def observe(self, state: _Moment, player: int) -> Any:
        table = self._take(state.seed, state.moves)
        if (seen := table.observe(player)) is None:
            seen = np.zeros(self.observation_shape).clip(
                self.observation_low, self.observation_high
            )
        else:
            seen = seen["observation"] if self._has_mask else seen
            seen = seen if self._is_box else spaces.flatten(self._space, seen)
        self._put_back(table, state)
        return seen

    def forfeit_rewards(self, words: Any, offender: int) -> Sequence[float]:
        if self.forfeit_advice:
            warn(self.forfeit_advice)
        return self._pay_forfeit(offender, -self._bound, words.returns[offender])

    def format_state(self, state: State) -> str:
        return self.format_observation(state.observation(), state.player)

    def format_observation(self, observation: Any, seat: int) -> str:
        """A board is shown plane by plane."""
        return str(np.moveaxis(observation, -1, 0) if observation.ndim == 3 else observation)

    def __getstate__(self) -> dict[str, object]:
        envs: Any = {"_waiting": OrderedDict(), "_finished": OrderedDict(), "_spare_envs": []}
        return {**super().__getstate__(), **envs}

    @property
    def _bound(self) -> float:
        return float(self.max_return) if math.isfinite(self.max_return) else _LARGEST_RETURN

    def _make_env(self) -> Any:
        with contextlib.suppress(IndexError):
            return self._spare_envs.pop()
        return pettingzoo.make(self._kind, self._id, **self._options)

    def _read_spaces(self, env: Any) -> None:
        agents = env.possible_agents
        actions, seen = env.action_space(agents[0]), env.observation_space(agents[0])
        if not isinstance(actions, spaces.Discrete) or actions.start:
            raise PlygroundError(f"{self._id} has the action space {actions}, and not Discrete(n)")
        for agent in agents:
            if (env.action_space(agent), env.observation_space(agent)) != (actions, seen):
                raise PlygroundError(f"the players of {self._id} have different spaces")
        self._has_mask = isinstance(seen, spaces.Dict) and "action_mask" in seen.spaces
        self._space = seen["observation"] if self._has_mask else seen
        self._is_box = isinstance(self._space, spaces.Box)
        box: Any = self._space if self._is_box else spaces.flatten_space(self._space)
        self.players, self.action_count = len(agents), int(actions.n)
        self.observation_shape = box.shape
        self.observation_dtype = np.int8 if box.dtype == bool else box.dtype.type
        self.observation_low, self.observation_high = float(box.low.min()), float(box.high.max())

    def _take(self, seed: int, moves: tuple[Any, ...]) -> Table:
        """An env at this moment, for one thread alone. If none stands there, one plays up to it."""
        table = self._waiting.pop((seed, moves), None) or self._finished.pop((seed, moves), None)
        if table is None:
            kind = ParallelTable if self.simultaneous else AecTable
            table = kind(self._make_env, seed, self.chance and not self.reusable)
            for move in moves:
                table.step(move)
        return table

    def _legal(self, table: Table) -> tuple[Any, ...]:
        if table.is_over:
            return ()
        if isinstance(table, AecTable):
            return self._allowed(table, table.seat)
        return tuple(
            (table.is_playing(seat) and self._allowed(table, seat)) or (SIT_OUT,)
            for seat in range(self.players)
        )

    def _allowed(self, table: Table, seat: int) -> tuple[int, ...]:
        source = table.observe(seat) if self._has_mask else table.info(seat)
        if "action_mask" not in source:
            return tuple(range(self.action_count))
        return tuple(np.asarray(source["action_mask"]).ravel().nonzero()[0].tolist())

    def _park(
        self, table: Table, seed: int, moves: tuple[Any, ...], returns: tuple[float, ...]
    ) -> _Moment:
        moment = _Moment(seed, moves, table.seat, self._legal(table), returns, table.is_truncated)
        self._put_back(table, moment)
        return moment

    def _put_back(self, table: Table, state: _Moment) -> None:
        tables = self._waiting if state.legal else self._finished
        if tables.setdefault((state.seed, state.moves), table) is not table:
            self._release(table)
        # Games that were left would otherwise keep their envs for good.
        if len(tables) > (_MOST_WAITING_ENVS if state.legal else _MOST_FINISHED_ENVS):
            with contextlib.suppress(KeyError):
                self._release(tables.popitem(last=False)[1])

    def _release(self, table: Table) -> None:
        table.close()
        if self.reusable:
            self._spare_envs.append(table.env)


def _is_registered(kind: str, id: str) -> bool:
    try:
        pettingzoo.spec(kind, id)
    except PettingZooRegistryError:
        return False
    return True
