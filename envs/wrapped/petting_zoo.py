"""`pettingzoo:id=ID`: an AEC env in PettingZoo's registry."""

import contextlib
import copy
import random
from collections import OrderedDict
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import pettingzoo
from gymnasium import spaces

from plyground.envs.python_game import PythonGame
from plyground.envs.state import State
from plyground.support.errors import PlygroundError
from plyground.support.spec import read_loosely

_TRIALS, _TRIAL_STEPS, _MOST_OPENING_PLIES = 8, 200, 4
_MOST_IDLE_ENVS = 4096


class _Moment(NamedTuple):
    """An env cannot be copied, so a state is a seed and the actions since. The rest follows."""

    seed: int
    actions: tuple[int, ...]
    seat: int
    legal: tuple[int, ...]


class PettingZooGame(PythonGame):
    """Further options go to the env. PettingZoo declares few traits, so trial games show them."""

    name = "pettingzoo"
    # An env does not say what it hides.
    perfect_information = False
    endless_after = 100_000

    def __init__(self, *, id: str, **options: object) -> None:
        self._id = id
        self._options = {
            key: read_loosely(key, str(value), None) if isinstance(value, str) else value
            for key, value in options.items()
        }
        # By seed and actions, the envs that stand at those moments, the oldest first.
        self._envs: OrderedDict[tuple[int, tuple[int, ...]], Any] = OrderedDict()
        self._finished: list[Any] = []
        try:
            env = self._new_env()
        except Exception as error:
            cause = " ".join(str(error).split())
            raise PlygroundError(f"PettingZoo cannot make {id}: {cause}") from error
        self._agents = list(env.possible_agents)
        self.players = len(self._agents)
        self._read_spaces(env)
        self._finished.append(env)
        self._try_out()

    def start(self, rng: np.random.Generator) -> _Moment:
        return self._start(int(rng.integers(1 << 31)) if self.chance else 0)

    def player(self, state: _Moment) -> int:
        return state.seat

    def legal_actions(self, state: _Moment) -> Sequence[int]:
        return state.legal

    def play(self, state: _Moment, action: int, rng: object) -> tuple[_Moment, list[float]]:
        env = self._take(state.seed, state.actions)
        rewards = self._step(env, action)
        return self._park(env, state.seed, (*state.actions, action)), rewards

    def observe(self, state: _Moment, player: int) -> Any:
        env = self._take(state.seed, state.actions)
        # The env may write its next observation into the same array.
        seen = copy.deepcopy(env.observe(self._agents[player]))
        self._put_back(env, state)
        seen = seen["observation"] if self._has_mask else seen
        return seen if isinstance(self._space, spaces.Box) else spaces.flatten(self._space, seen)

    def forfeit_rewards(self, words: Any, offender: int) -> Sequence[float]:
        others = self._worst_loss / (self.players - 1) if self.zero_sum else 0.0
        return [-self._worst_loss if seat == offender else others for seat in range(self.players)]

    def format_state(self, state: State) -> str:
        return self.format_observation(state.observation(), state.player)

    def format_observation(self, observation: Any, seat: int) -> str:
        """A board is shown plane by plane."""
        return str(np.moveaxis(observation, -1, 0) if observation.ndim == 3 else observation)

    def __getstate__(self) -> dict[str, object]:
        return super().__getstate__() | {"_envs": OrderedDict(), "_finished": []}

    def _new_env(self) -> Any:
        return pettingzoo.make("aec", self._id, **self._options)

    def _read_spaces(self, env: Any) -> None:
        first = self._agents[0]
        actions, seen = env.action_space(first), env.observation_space(first)
        if not isinstance(actions, spaces.Discrete) or actions.start:
            raise PlygroundError(f"{self._id} has the action space {actions}, and not Discrete(n)")
        for agent in self._agents:
            if (env.action_space(agent), env.observation_space(agent)) != (actions, seen):
                raise PlygroundError(f"the players of {self._id} have different spaces")
        self._has_mask = isinstance(seen, spaces.Dict) and "action_mask" in seen.spaces
        self._space = seen["observation"] if self._has_mask else seen
        is_box = isinstance(self._space, spaces.Box)
        box: Any = self._space if is_box else spaces.flatten_space(self._space)
        self.action_count, self.observation_shape = int(actions.n), box.shape
        self.observation_dtype = np.int8 if box.dtype == bool else box.dtype.type
        self.observation_low, self.observation_high = float(box.low.min()), float(box.high.max())

    def _try_out(self) -> None:
        """Play each trial's actions under two seeds: a game of chance then differs."""
        rng, lengths = random.Random(0), []
        paid: list[list[float]] = []
        self._worst_loss = 1.0
        for trial in range(1, _TRIALS + 1):
            state, twin, earned = self._start(0), self._start(trial), np.zeros(self.players)
            while state.legal and len(state.actions) < _TRIAL_STEPS:
                action = rng.choice(state.legal)
                self.chance = self.chance or not self._look_alike(state, twin)
                state, rewards = self.play(state, action, None)
                if not self.chance:
                    twin, twins_rewards = self.play(twin, action, None)
                    self.chance = twins_rewards != rewards or twin.legal != state.legal
                paid.append(rewards)
                earned += rewards
            lengths.append(len(state.actions))
            self._worst_loss = max(self._worst_loss, -float(earned.min()))
        self.zero_sum = bool(np.any(paid) and np.allclose(np.sum(paid, axis=1), 0))
        if self.players == 2 and not self.chance:
            self.opening_plies = min(min(lengths) // 3, _MOST_OPENING_PLIES)

    def _look_alike(self, state: _Moment, twin: _Moment) -> bool:
        views = ((self.observe(state, s), self.observe(twin, s)) for s in range(self.players))
        return state[1:] == twin[1:] and all(np.array_equal(*pair) for pair in views)

    def _start(self, seed: int) -> _Moment:
        return self._park(self._take(seed, ()), seed, ())

    def _take(self, seed: int, actions: tuple[int, ...]) -> Any:
        """An env at this moment, for one thread alone. If none stands there, one plays up to it."""
        if (env := self._envs.pop((seed, actions), None)) is not None:
            return env
        try:
            env = self._finished.pop()
        except IndexError:
            env = self._new_env()
        env.reset(seed=seed)
        for action in actions:
            self._step(env, action)
        return env

    def _step(self, env: Any, action: int) -> list[float]:
        env.step(action)
        rewards = [float(env.rewards.get(agent, 0)) for agent in self._agents]
        while not _is_over(env) and _has_left(env, env.agent_selection):
            env.step(None)
        return rewards

    def _park(self, env: Any, seed: int, actions: tuple[int, ...]) -> _Moment:
        moment = _Moment(seed, actions, 0, ())
        if not _is_over(env):
            agent = env.agent_selection
            source = env.observe(agent) if self._has_mask else env.infos[agent]
            legal = np.flatnonzero(source.get("action_mask", np.ones(self.action_count)))
            moment = _Moment(seed, actions, self._agents.index(agent), tuple(legal.tolist()))
        self._put_back(env, moment)
        return moment

    def _put_back(self, env: Any, state: _Moment) -> None:
        if not state.legal or self._envs.setdefault(state[:2], env) is not env:
            self._finished.append(env)
        # Games that were left unfinished would otherwise keep their envs for good.
        if len(self._envs) > _MOST_IDLE_ENVS:
            with contextlib.suppress(KeyError):
                self._finished.append(self._envs.popitem(last=False)[1])


def _has_left(env: Any, agent: str) -> bool:
    return bool(env.terminations[agent] or env.truncations[agent])


def _is_over(env: Any) -> bool:
    return all(_has_left(env, agent) for agent in env.agents)
