"""Putting positions to an agent of any kind, and the grade that comes of it."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from plyground.agents.agent import Agent, check_action
from plyground.agents.calling import ask_or_refuse, start_game
from plyground.agents.evaluation.report.text import format_estimate
from plyground.agents.evaluation.results import plain
from plyground.agents.evaluation.stats.intervals import Interval
from plyground.envs.arrays import Array, Floats, Words
from plyground.envs.compiled.streams import derive_seed
from plyground.envs.engine.opponents import Turns
from plyground.envs.game import Game
from plyground.support.console import Progress, format_table
from plyground.support.errors import PlygroundError

History = tuple[int, ...]

# An agent that gives one answer under this many seeds, everywhere, counts as deterministic.
PROBES = 8
_BATCH = 50


@dataclass(frozen=True)
class Grade:
    """An agent's distance from perfect play, which has a `value` of 0.

    Attributes:
        measure: `exploitability`, `regret`, `blunder_rate`, `move_loss` or `gap`.
        interval: 95%; both ends are `value` where that is exact.
        samples: The games, tries of each position, or positions behind an estimate; 0 if exact.
        details: Further figures by name, which depend on the game.
    """

    game: str
    agent: str
    measure: str
    value: float
    interval: Interval
    samples: int
    seed: int
    details: dict[str, float]

    @property
    def exact(self) -> bool:
        return self.samples == 0

    def to_dict(self) -> dict[str, Any]:
        """The fields as JSON takes them: a number that is not finite becomes None."""
        return {**plain(self), "exact": self.exact}

    def __str__(self) -> str:
        style = {"blunder_rate": ".1%", "gap": ".2%"}.get(self.measure, ".4f")
        figure = f"{self.value:{style}} (exact)"
        if not self.exact:
            estimate = format_estimate(self.value, self.interval, style)
            figure = f"{estimate}, 95% interval from {self.samples:,} samples, seed {self.seed}"
        rows = [(name.replace("_", " "), f"{value:.6g}") for name, value in self.details.items()]
        headline = f"{self.agent} at {self.game}\n{self.measure.replace('_', ' ')}: {figure}"
        return f"{headline}\n\n{format_table(('detail', 'value'), rows)}"


class Probe:
    """Asks one agent for moves, each under a fresh seed, and refuses illegal ones."""

    def __init__(self, game: Game, agent: Agent, seed: int, progress: Progress) -> None:
        self.game, self.agent, self.seed, self.progress = game, agent, seed, progress
        self.rng = np.random.default_rng(derive_seed(seed))
        self._asked = 0

    def new_seeds(self, count: int) -> Words:
        return self.rng.integers(1 << 63, size=count)

    def ask(self, observations: Array, masks: Array, histories: Sequence[History]) -> Words:
        """One move a row. An agent with state is first led through the row's history."""
        agent, seeds = self.agent, self.new_seeds(len(masks))
        if agent.stateless:
            actions = ask_or_refuse(agent, Turns(observations.copy(), masks.copy(), seeds))
        else:
            actions = np.empty(len(masks), np.int64)
            for row, history in enumerate(histories):
                start_game(agent, int(seeds[row]))
                for ply, action in enumerate(history):
                    agent.observe(ply % self.game.players, action)
                actions[row] = self.act(observations[row], masks[row])
        is_legal = ((actions[:, None] == np.arange(masks.shape[1])) & (masks != 0)).any(axis=1)
        if not is_legal.all():
            row = int(is_legal.argmin())
            action = check_action(agent.name, actions[row], self.game.action_count)
            raise PlygroundError(
                f"{agent.name} played {self.game.format_action(action)}, which is illegal, "
                f"after {self.game.format_moves(histories[row])!r}"
            )
        self._count(len(masks) * agent.stateless)
        return actions

    def ask_in_batches(
        self, observations: Array, masks: Array, histories: Sequence[History]
    ) -> Words:
        """`ask`, a few rows at a time, so that the progress of a slow agent shows."""
        batches = (slice(start, start + _BATCH) for start in range(0, len(masks), _BATCH))
        return np.concatenate(
            [self.ask(observations[rows], masks[rows], histories[rows]) for rows in batches]
        )

    def act(self, observation: Array, mask: Array) -> int:
        self._count(1)
        turns = Turns(observation[None].copy(), mask[None].copy(), None)
        return int(ask_or_refuse(self.agent, turns)[0])

    def tally(
        self, observations: Array, masks: Array, histories: Sequence[History], tries: int
    ) -> Floats:
        """(rows, actions) how often each move came in `tries` askings."""
        counts = np.zeros(masks.shape)
        for _ in range(tries):
            counts[np.arange(len(masks)), self.ask(observations, masks, histories)] += 1
        return counts

    def declared_policy(self, observations: Array, masks: Array) -> Floats | None:
        """The probabilities that the agent states for itself, if it does."""
        given = self.agent.action_probabilities(observations.copy(), masks.copy())
        if given is None:
            return None
        chances = np.asarray(given, float)
        is_valid = chances.shape == masks.shape and (chances >= 0).all()
        if not is_valid or not np.allclose([chances.sum(1), (chances * masks).sum(1)], 1):
            raise PlygroundError(
                f"action_probabilities of {self.agent.name} must have shape {masks.shape}, "
                "and each row must sum to 1 over the legal actions"
            )
        chances = chances * masks
        return np.asarray(chances / chances.sum(axis=1, keepdims=True))

    def conclude(
        self,
        measure: str,
        value: float,
        details: dict[str, float],
        interval: Interval | None = None,
        samples: int = 0,
    ) -> Grade:
        low, high = interval or (value, value)
        return Grade(
            game=self.game.spec,
            agent=self.agent.name,
            measure=measure,
            value=float(value),
            interval=(float(low), float(high)),
            samples=samples,
            seed=self.seed,
            details={name: float(figure) for name, figure in details.items()},
        )

    def _count(self, moves: int) -> None:
        self._asked += moves
        self.progress.update(self._asked, f"{self._asked:,} moves asked")
