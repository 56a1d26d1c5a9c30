"""A learner's opponents in self-play: its own past, and any fixed agents."""

from typing import Any, NamedTuple

from plyground.agents.agent import Agent
from plyground.agents.opponents import read_pool
from plyground.support.errors import PlygroundError, check_integer, check_number

MAX_SNAPSHOTS = 100


class Snapshot(NamedTuple):
    step: int
    agent: Agent


class SnapshotPool:
    """Half of the games against snapshots go to the latest. It serves any kind of learner.

    Args:
        fixed: Agents or specs that stay in the pool, in any form that `opponent=` takes.
        self_play: The share of games against snapshots: by default all, or half if there are
            fixed agents.
        size: The most snapshots to keep. Those kept lie ever further apart with age.
    """

    def __init__(self, fixed: Any = None, *, self_play: float | None = None, size: int = 8) -> None:
        self.fixed = [] if fixed is None or fixed in ((), [], {}) else read_pool(fixed)
        usual = 0.5 if self.fixed else 1.0
        self.self_play = check_number("self_play", usual if self_play is None else self_play, 0, 1)
        if self.self_play < 1 and not self.fixed:
            raise PlygroundError(f"a self-play share of {self_play} needs fixed opponents as well")
        self.size = check_integer("size", size, 1, MAX_SNAPSHOTS)
        self.snapshots: list[Snapshot] = []

    def add(self, agent: Agent, step: int) -> None:
        """`agent` must not change afterwards: give a copy of the learner."""
        if not isinstance(agent, Agent):
            raise PlygroundError(f"a snapshot is an instance of plyground.Agent, not {agent!r}")
        least = self.snapshots[-1].step + 1 if self.snapshots else 0
        self.snapshots.append(Snapshot(check_integer("step", step, least), agent))
        if len(self.snapshots) > self.size:
            del self.snapshots[min(range(len(self.snapshots) - 1), key=self._gap_without)]

    def _gap_without(self, index: int) -> float:
        """The steps that would lie between a snapshot's neighbours, for its age."""
        steps = [min(self.snapshots[0].step, 0), *(each.step for each in self.snapshots)]
        before, own, after = steps[index : index + 3]
        return (after - before) / (steps[-1] - own)

    def opponents(self) -> list[tuple[Any, float]]:
        """Each member with its share of the games, for an env's `set_opponent`."""
        agents = [each.agent for each in self.snapshots]
        older = [(agent, self.self_play / 2 / (len(agents) - 1)) for agent in agents[:-1]]
        latest = [(agent, self.self_play / (2 if older else 1)) for agent in agents[-1:]]
        scale = (1 - self.self_play if agents else 1) / (sum(each for _, each in self.fixed) or 1)
        return [*((agent, scale * weight) for agent, weight in self.fixed), *older, *latest]
