"""The opponents of a learner: a weighted pool, which may change while games are running."""

import weakref
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any, ClassVar, NamedTuple, Protocol, Self

import numpy as np

from plyground.envs.arrays import Array, Bytes, Words
from plyground.envs.state import State
from plyground.support.threads import lock_of


class Turns(NamedTuple):
    """The moves that one agent is asked for, one a row. It may keep or change the arrays.

    Without `seeds` there is one row, of the game that the agent has been following. Only an
    agent that `needs_states` gets `states`.
    """

    observations: Array
    masks: Bytes
    seeds: Words | None
    states: Sequence[State] | None = None


class Opponent(Protocol):
    """The part of `plyground.Agent` that an env needs."""

    stateless: ClassVar[bool]
    needs_states: bool

    @property
    def name(self) -> str: ...
    def observe(self, player: int, action: int) -> None: ...
    def clone(self) -> Self: ...
    def close(self) -> None: ...


class OpponentFactory(Protocol):
    """Turns what users write for `opponent` into agents and calls them: this layer cannot."""

    def weigh(self, opponent: Any) -> Sequence[tuple[object, float]]:
        """The members of a pool, with their weights."""

    def make_opponent(self, member: Any) -> Opponent: ...
    def start_game(self, agent: Any, seed: int) -> None: ...
    def ask(self, agent: Any, turns: Turns) -> Words: ...


@dataclass(eq=False)
class Member:
    """One opponent. If it has state, each env plays against a copy of its own."""

    source: object
    agent: Opponent
    copies: dict[int, Opponent] = field(default_factory=dict)

    def close(self) -> None:
        """An agent that the user passed in stays open: it is theirs."""
        for agent in {id(each): each for each in (self.agent, *self.copies.values())}.values():
            if agent is not self.source:
                agent.close()
        self.copies.clear()
        if _BORROWERS.get(id(self.agent)) is self:
            del _BORROWERS[id(self.agent)]


# A single env plays the very agent that it was given, unless another env has that agent already.
_BORROWERS: weakref.WeakValueDictionary[int, Member] = weakref.WeakValueDictionary()


class Pool:
    """Members are numbered in the order in which they first joined, and keep their numbers."""

    def __init__(self, factory: OpponentFactory, num_envs: int) -> None:
        self.names: list[str] = []
        self.members: dict[int, Member] = {}
        # The members that new games draw from, and their cumulative shares.
        self.draw = np.zeros(1, np.int64), np.ones(1)
        self.has_state = False
        self._factory = factory
        self._is_single = num_envs == 1

    def change(self, opponent: object, playing: Iterable[int]) -> None:
        """Draw from `opponent` from now on. The members that are `playing` stay for their games."""
        weighted = self._factory.weigh(opponent)
        members, names, numbers = dict(self.members), list(self.names), []
        for source, _ in weighted:
            known = (number for number, each in members.items() if _is_same(each.source, source))
            numbers.append(next(known, len(names)))
            if numbers[-1] == len(names):
                agent = self._factory.make_opponent(source)
                members[len(names)] = Member(source, agent)
                names.append(agent.name)
        for number in members.keys() - {*numbers, *playing}:
            members.pop(number).close()
        self.members, self.names = members, names
        self.has_state = any(not member.agent.stateless for member in members.values())
        if weighted:
            weights = np.array([weight for _, weight in weighted])
            shares = np.cumsum(weights / weights.max())
            self.draw = np.array(numbers, np.int64), shares / shares[-1]

    def follower(self, number: int, row: int) -> Opponent | None:
        """The agent with state that plays this member's games in this env; None if it has none."""
        member = self.members[number]
        agent = member.agent
        if agent.stateless:
            return None
        if row not in member.copies:
            # An env on another thread may be playing with the agent, or asking for it too.
            with lock_of(agent):
                is_free = self._is_single and _BORROWERS.setdefault(id(agent), member) is member
                member.copies[row] = agent if is_free else agent.clone()
        return member.copies[row]

    def close(self) -> None:
        for member in self.members.values():
            member.close()


def _is_same(source: object, other: object) -> bool:
    return source is other or (isinstance(source, str) and source == other)
