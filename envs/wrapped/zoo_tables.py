"""One of PettingZoo's envs at play, behind the same few members for both of its interfaces."""

import contextlib
import copy
import random
import threading
from collections.abc import Callable, Iterator, Mapping
from typing import Any

import numpy as np
from pettingzoo.utils import wrappers

_GLOBAL_CHANCE = threading.RLock()
# Making one of these takes fifty times as long as seeding it.
_SPARE_GENERATORS: list[np.random.MT19937] = []
# The engine makes all of their checks itself, and they take longer than most games.
_CHECKS = (
    wrappers.OrderEnforcingWrapper,
    wrappers.AssertOutOfBoundsWrapper,
    wrappers.TerminateIllegalWrapper,
)


class _Table:
    """One env, which plays one game.

    If it `may_draw` from Python's and NumPy's global generators, as many do, it has its own.
    """

    def __init__(self, make_env: Callable[[], Any], seed: int, may_draw: bool) -> None:
        self._chance: Any = None
        if may_draw:
            try:
                self._chance = None, _SPARE_GENERATORS.pop()
            except IndexError:
                self._chance = None, np.random.MT19937(0)
        with self._own_chance():
            if may_draw:
                random.seed(seed)
                np.random.seed(seed)
            self.env = make_env()
            while type(self.env) in _CHECKS:
                self.env = self.env.env
            self._start = self.env.reset(seed=seed)
        self._agents = list(self.env.possible_agents)

    def close(self) -> None:
        if self._chance is not None:
            _SPARE_GENERATORS.append(self._chance[1])

    def _own_chance(self) -> contextlib.AbstractContextManager[None]:
        return contextlib.nullcontext() if self._chance is None else self._swapped_chance()

    @contextlib.contextmanager
    def _swapped_chance(self) -> Iterator[None]:
        with _GLOBAL_CHANCE:
            outer = _swap_global_chance(self._chance)
            try:
                yield
            finally:
                self._chance = _swap_global_chance(outer)


class AecTable(_Table):
    def __init__(self, make_env: Callable[[], Any], seed: int, may_draw: bool) -> None:
        super().__init__(make_env, seed, may_draw)
        self.seat = self._agents.index(self.env.agent_selection)
        self.is_over = self.is_truncated = False
        self._seen: tuple[int, Any] | None = None

    def step(self, action: int) -> list[float]:
        env, self._seen = self.env, None
        with self._own_chance():
            env.step(action)
            rewards = [float(env.rewards.get(agent, 0)) for agent in self._agents]
            # Each look at the env goes through all of its wrappers, so these are kept.
            self.is_over = all(map(self._has_left, env.agents))
            while not self.is_over and self._has_left(env.agent_selection):
                env.step(None)
        self.is_truncated = self.is_over and not all(env.terminations[each] for each in env.agents)
        self.seat = self._agents.index(env.agent_selection)
        return rewards

    def observe(self, seat: int) -> Any:
        """The mover is asked twice, for its mask and for its view."""
        if self._seen is None or self._seen[0] != seat:
            self._seen = seat, _kept(self.env.observe(self._agents[seat]))
        return self._seen[1]

    def info(self, seat: int) -> Any:
        return self.env.infos[self._agents[seat]]

    def _has_left(self, agent: str) -> bool:
        return bool(self.env.terminations[agent] or self.env.truncations[agent])


class ParallelTable(_Table):
    seat = 0

    def __init__(self, make_env: Callable[[], Any], seed: int, may_draw: bool) -> None:
        super().__init__(make_env, seed, may_draw)
        self._observations, self._infos = _kept(self._start[0]), dict(self._start[1])
        self._playing, self.is_truncated = list(self.env.agents), False

    @property
    def is_over(self) -> bool:
        return not self._playing

    def is_playing(self, seat: int) -> bool:
        return self._agents[seat] in self._playing

    def step(self, actions: tuple[int, ...]) -> list[float]:
        chosen = {agent: actions[self._agents.index(agent)] for agent in self._playing}
        with self._own_chance():
            observations, rewards, terminations, truncations, infos = self.env.step(chosen)
        self._observations.update(_kept(observations))
        self._infos.update(infos)
        self._playing = [
            agent
            for agent in self.env.agents
            if not (terminations.get(agent) or truncations.get(agent))
        ]
        is_cut = any(truncations.get(agent) and not terminations.get(agent) for agent in chosen)
        self.is_truncated = self.is_over and is_cut
        return [float(rewards.get(agent, 0)) for agent in self._agents]

    def observe(self, seat: int) -> Any:
        """A player who has left keeps its last observation, and one who is yet to join has None."""
        return self._observations.get(self._agents[seat])

    def info(self, seat: int) -> Any:
        return self._infos.get(self._agents[seat], {})


Table = AecTable | ParallelTable


def _kept(seen: Any) -> Any:
    """A copy, since this env or another may write its next observation into the same place."""
    if isinstance(seen, np.ndarray):
        return seen.copy()
    if isinstance(seen, Mapping):
        return {key: _kept(each) for key, each in seen.items()}
    return copy.deepcopy(seen)


def _swap_global_chance(states: Any) -> Any:
    """Takes and returns Python's state and NumPy's bit generator, which is quick to swap."""
    before = random.getstate(), np.random.get_bit_generator()  # type: ignore[attr-defined]
    if states[0] is not None:
        random.setstate(states[0])
    np.random.set_bit_generator(states[1])  # type: ignore[attr-defined]
    return before
