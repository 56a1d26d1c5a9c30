"""Putting positions to an agent of any kind, and the grade that comes of it."""

import contextlib
import functools
import json
import math
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from plyground.agents.agent import Agent, check_action
from plyground.agents.calling import ask_or_refuse, start_game, takes_batches
from plyground.agents.evaluation.journal import Journal
from plyground.agents.evaluation.report.text import format_estimate
from plyground.agents.evaluation.results import count_reason, describe_reasons, plain
from plyground.agents.evaluation.stats.intervals import Interval
from plyground.agents.process_agent import AGENT_FAILURES, AgentError, as_agent_error
from plyground.envs.arrays import Array, Floats, Words
from plyground.envs.compiled.streams import derive_seed
from plyground.envs.engine.opponents import Turns
from plyground.envs.game import Game
from plyground.support.console import Progress, format_table
from plyground.support.errors import PlygroundError, is_games_fault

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
        bad_replies: How many replies were no legal move, and so counted as the worst one.
    """

    game: str
    agent: str
    measure: str
    value: float
    interval: Interval
    samples: int
    seed: int
    details: dict[str, float]
    bad_replies: int = 0
    warnings: tuple[str, ...] = ()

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
        warnings = [f"warning: {warning}" for warning in self.warnings]
        return "\n\n".join([headline, format_table(("detail", "value"), rows), *warnings])


class Probe:
    """Asks one agent for moves, each under a fresh seed, and keeps them in any journal.

    Attributes:
        values_of: Gives each action's value from an observation and a mask. Where values are
            known, a bad reply counts as the worst move. Otherwise it is an error.
    """

    def __init__(
        self,
        game: Game,
        agent: Agent,
        seed: int,
        progress: Progress,
        journal: Journal | None = None,
    ) -> None:
        self.game, self.agent, self.seed, self.progress = game, agent, seed, progress
        self.rng = np.random.default_rng(derive_seed(seed))
        self.values_of: Callable[[Array, Array], Floats] | None = None
        self._journal = journal
        self._asked = 0
        self._bad_replies: Counter[str] = Counter()

    def new_seeds(self, count: int) -> Words:
        return self.rng.integers(1 << 63, size=count)

    def ask(
        self,
        observations: Array,
        masks: Array,
        histories: Sequence[History],
        values: Floats | None = None,
    ) -> Words:
        """One move a row. An agent with state is first led through the row's history."""
        agent, seeds = self.agent, self.new_seeds(len(masks))
        actions = self._recall(masks, histories)
        rest, answers = np.arange(len(actions), len(masks)), None
        if agent.stateless and takes_batches(agent) and len(rest):
            # A batch that fails is asked again, one row at a time.
            with contextlib.suppress(*AGENT_FAILURES):
                answers = ask_or_refuse(agent, Turns(observations[rest], masks[rest], seeds[rest]))
        if answers is not None and self._journal is None:
            chosen = answers[:, None] == np.arange(masks.shape[1])
            if (chosen & (masks != 0)).any(axis=1).all():
                self._count(len(answers))
                return answers

        def reply(row: int) -> int:
            if answers is not None:
                return int(answers[row - rest[0]])
            if agent.stateless:
                return self._answer(observations[row], masks[row], seeds[row : row + 1])
            start_game(agent, int(seeds[row]))
            for ply, action in enumerate(histories[row]):
                agent.observe(ply % self.game.players, action)
            return self._answer(observations[row], masks[row])

        for row in rest.tolist():
            position = observations[row], masks[row], histories[row]
            known = None if values is None else values[row]
            actions.append(self._settle(functools.partial(reply, row), *position, known))
        return np.array(actions, np.int64)

    def ask_in_batches(
        self, observations: Array, masks: Array, histories: Sequence[History], values: Floats
    ) -> Words:
        """`ask`, a few rows at a time, so that the progress of a slow agent shows."""
        batches = (slice(start, start + _BATCH) for start in range(0, len(masks), _BATCH))
        return np.concatenate(
            [self.ask(observations[at], masks[at], histories[at], values[at]) for at in batches]
        )

    def act(self, observation: Array, mask: Array, history: History = ()) -> int:
        """A move in a game that the caller has started, and keeps the agent told of."""
        if recalled := self._recall(mask[None], [history]):
            return recalled[0]
        reply = functools.partial(self._answer, observation, mask)
        return self._settle(reply, observation, mask, history, None)

    def _answer(self, observation: Array, mask: Array, seeds: Words | None = None) -> int:
        turns = Turns(observation[None].copy(), mask[None].copy(), seeds)
        return int(ask_or_refuse(self.agent, turns)[0])

    def _settle(
        self,
        reply: Callable[[], int],
        observation: Array,
        mask: Array,
        history: History,
        values: Floats | None,
    ) -> int:
        """The move that counts for this reply."""
        game, reason = self.game, None
        is_strict = values is None and self.values_of is None
        try:
            action = check_action(self.agent.name, reply(), game.action_count)
            if not mask[action]:
                move = game.format_action(action)
                if is_strict:
                    raise PlygroundError(
                        f"{self.agent.name} played {move}, which is illegal, "
                        f"after {game.format_moves(history)!r}"
                    )
                reason = f"played the illegal move {move}"
        except AGENT_FAILURES as error:
            if is_strict or is_games_fault(error):
                raise
            cause = error.__cause__ if isinstance(error.__cause__, AgentError) else error
            reason = as_agent_error(cause).reason
        self._count(1)
        if reason is None and self._journal is None:
            return action
        if values is None and self.values_of is not None:
            values = self.values_of(observation, mask)
        values = np.where(mask, np.nan if values is None else values, np.nan)
        if reason is not None:
            action = int(np.nanargmin(values))
            count_reason(self._bad_replies, reason)
        if self._journal is not None:
            line = {
                "position": game.format_moves(history),
                "observation": observation.tolist(),
                "action": action,
                "values": [None if math.isnan(each) else each for each in values.tolist()],
            }
            self._journal.append([json.dumps(line | ({"bad": reason} if reason else {})), "\n"])
        return action

    def _recall(self, masks: Array, histories: Sequence[History]) -> list[int]:
        """The moves for as many of these rows as the journal holds already."""
        if self._journal is None:
            return []
        actions = []
        lines = self._journal.take(len(masks))
        for (number, line), mask, history in zip(lines, masks, histories, strict=False):
            action, position = line.get("action"), self.game.format_moves(history)
            is_legal = type(action) is int and action in np.flatnonzero(mask)
            if not is_legal or line.get("position") != position:
                raise PlygroundError(f"line {number} of {self._journal.path} is not the next reply")
            if "bad" in line:
                count_reason(self._bad_replies, AgentError("error", str(line["bad"])).reason)
            actions.append(line["action"])
        self._count(len(actions))
        return actions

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
        bad, warnings = self._bad_replies.total(), []
        if bad:
            warnings.append(
                f"{bad:,} of {self._asked:,} replies were bad, and each counted as the worst move: "
                f"{describe_reasons(self._bad_replies)}"
            )
        return Grade(
            game=self.game.spec,
            agent=self.agent.name,
            measure=measure,
            value=float(value),
            interval=(float(low), float(high)),
            samples=samples,
            seed=self.seed,
            details={name: float(figure) for name, figure in details.items()},
            bad_replies=bad,
            warnings=tuple(warnings),
        )

    def _count(self, moves: int) -> None:
        self._asked += moves
        self.progress.update(self._asked, f"{self._asked:,} moves asked")
