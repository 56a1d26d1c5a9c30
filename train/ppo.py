"""Learn any game from its raw observations, with PPO: `python -m train.ppo`."""

import contextlib
import itertools
import math
import time
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from plyground.agents.agent import Agent
from plyground.agents.fingerprint import of_spec
from plyground.agents.process_agent import ProcessAgent
from plyground.agents.registry import make_agent
from plyground.envs.arrays import Array
from plyground.envs.compiled.streams import derive_seed
from plyground.support.errors import PlygroundError
from plyground.support.spec import format_spec
from plyground.support.tensor_files import MODEL_FILE
from plyground.support.threads import count_workers
from plyground.train.measures import Measure, baselines, measure_against
from plyground.train.ppo_parts.league import League
from plyground.train.ppo_parts.options import PpoOptions
from plyground.train.trainer import Trainer

_MOST_ENGINES = 32


class Ppo(Trainer):
    """Each call of `train` is a round of the learner's, or the whole training of an exploiter."""

    Options = PpoOptions
    options: PpoOptions
    state = ("network", "optimiser", "learner", "league", "stages", "staged_at")

    def __init__(self, options: PpoOptions) -> None:
        from plyground.agents.ppo.learner import Learner

        super().__init__(options)
        self.learner = Learner(self.game, options.settings, count_workers(options.workers))
        self.network, self.optimiser = self.learner.network, self.learner.optimiser
        self._update = options.envs * options.rollout
        self.steps = math.ceil(options.steps / self._update) * self._update
        self._fixed = [[*map(self._open, options.opponents)] for _ in range(options.shards)]
        self.league = League(self._fixed, self._agent_with)
        # How often the league has grown, and the step at which it last did.
        self.stages = self.staged_at = 0
        # A faulty network is refused before the run starts.
        self.agent().prepare()

    def _open(self, spec: str) -> Agent:
        agent = self.exits.enter_context(contextlib.closing(make_agent(spec, self.game)))
        if isinstance(agent, ProcessAgent) and self.options.envs > _MOST_ENGINES:
            raise PlygroundError(
                f"{spec} runs a program for each env, so --envs must be at most {_MOST_ENGINES}"
            )
        return agent

    def inputs(self) -> dict[str, str | None]:
        opponents = {f"the opponent {each.name}": of_spec(each) for each in self._fixed[0]}
        return super().inputs() | opponents

    def agent(self) -> Agent:
        return self.learner.policy().agent(self.game)

    def _agent_with(self, weights: dict[str, Array]) -> Agent:
        return self.learner.policy()._replace(weights=weights).agent(self.game)

    @property
    def _is_growing(self) -> bool:
        """Whether the league is due to grow. Its last members still get a stage of play."""
        due = int(self.done * (self.options.league + 1))
        return self.stages < due and self.step > self.staged_at

    def stride(self) -> int:
        updates, share = self.learner.round_length, self.options.exploiter_share
        if self._is_growing and share:
            updates = math.ceil((self.step - self.staged_at) * share / (1 - share) / self._update)
        if self.done:
            left = round(self.step * (1 - self.done) / self.done / self._update)
            updates = min(updates, max(left, 1))
        elif not self.options.minutes:
            updates = min(updates, self.steps // self._update)
        return updates * self._update

    def train(self) -> dict[str, float]:
        steps, started = self.stride(), time.perf_counter()
        if is_growing := self._is_growing:
            self.league.add(self.learner.policy().weights)
        if is_growing and self.options.exploiter_share:
            figures = self._train_exploiter(steps // self._update)
        else:
            figures = self._train_learner(steps // self._update)
        if is_growing:
            self.stages, self.staged_at = self.stages + 1, self.step + steps
        return figures | {"speed/steps_per_second": steps / (time.perf_counter() - started)}

    def _train_learner(self, updates: int) -> dict[str, float]:
        options, learner, league = self.options, self.learner, self.league
        drawn: Sequence[Sequence[int]] = [range(len(options.opponents))] * options.shards
        if options.league and league.returns:
            rng = np.random.default_rng(derive_seed(self.seed, 0))
            # One member a shard, because a network plays many games nearly as fast as a few.
            chances = league.chances()
            drawn = rng.choice(len(chances), (options.shards, 1), p=chances).tolist()
        opponents = [[league.agent(each, shard) for each in row] for shard, row in enumerate(drawn)]
        # How much of the run an update takes.
        pace = self._update * (self.done / self.step if self.step else 0)
        figures = []
        with learner.round(self.seed, options.self_play, opponents) as tally:
            for update in range(updates):
                figures.append(learner.update(min(self.done + update * pace, 1)))
                self.show_progress((update + 1) * self._update)
        learner.lengthen_rounds(tally, updates * pace)
        self.truncated += tally.truncated
        for members, returns in zip(drawn, tally.returns, strict=True):
            for member, mean in zip(members, returns, strict=True):
                if not math.isnan(mean):
                    league.note(member, mean)
        figures = [each for each in figures if each] or [{}]
        means = {tag: float(np.mean([each[tag] for each in figures])) for tag in figures[0]}
        if known := [each for each in league.returns if not math.isnan(each)]:
            means["opponents/lowest_return"] = min(known)
        return means

    def _train_exploiter(self, updates: int) -> dict[str, float]:
        """It starts as a copy of the learner, and plays only the learner as it is now."""
        exploiter = self.learner.exploiter()
        targets = [[self.agent()] for _ in range(self.options.shards)]
        with exploiter.round(self.seed, 0, targets) as tally:
            for update in range(updates):
                exploiter.update(update / updates)
                self.show_progress((update + 1) * self._update)
        self.truncated += tally.truncated
        self.league.add(exploiter.policy().weights)
        return {"opponents/exploiter_return": float(np.mean(tally.returns))}

    def measure(self, closing: bool) -> Mapping[str, Any]:
        measures: dict[str, Measure] = dict(super().measure(closing))
        games = self.options.match_games * (self.closing_factor if closing else 1)
        for opponent in self._fixed[0] if games else ():
            if opponent.name not in baselines(self.game):
                # A copy, so that a match leaves no trace in the training.
                with contextlib.closing(opponent.clone()) as rival:
                    players = self.game, self.agent(), rival
                    measures |= measure_against(*players, games, self.seed, details=not closing)
        return measures

    def publish(self) -> None:
        self.learner.policy().save(self.folder / MODEL_FILE, self.game)

    def restore(self) -> None:
        """A table's kernels check no bounds, so each member must be built as the learner is."""
        own = self.learner.policy().weights
        super().restore()
        for member, (name, array) in itertools.product(self.league.networks, own.items()):
            stored = np.asarray(member.get(name))
            is_learnt = array.dtype.kind == "f"
            if stored.shape != array.shape or not (is_learnt or np.array_equal(stored, array)):
                raise PlygroundError(
                    f"the league in {self.folder} is damaged: it has another {name}"
                )

    def suggestions(self) -> list[list[str]]:
        game, design = self.options.game, self.options.settings.design
        named = {"network": design.network} if design.is_users else {}
        agent = format_spec("ppo", {"path": self.folder, **named})
        play = [["play", game, "--opponent", agent]] * (self.game.players > 1)
        return [*play, ["match", game, agent, "random"]]


main = Ppo.main

if __name__ == "__main__":
    main()
